#!/bin/sh
# Installs OpenStack apart from Debian's Python packages, and migrates its databases.
set -eu

python3 -m venv /opt/openstack
/opt/openstack/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
cd /opt/openstack/bin
ln -s "$PWD"/*-manage "$PWD"/neutron-ovn-* "$PWD"/neutron-periodic-workers "$PWD"/privsep-helper "$PWD"/uwsgi \
  "$PWD"/nova-compute "$PWD"/nova-conductor "$PWD"/nova-scheduler /usr/local/bin/
cd -
# Through a link, Python would not find its environment.
printf '#!/bin/sh\nexec /opt/openstack/bin/python "$@"\n' >/usr/local/bin/python
chmod +x /usr/local/bin/python
# pip would compile these bindings.
ln -s /usr/lib/python3/dist-packages/libvirt*.py /usr/lib/python3/dist-packages/libvirtmod*.so \
  /opt/openstack/lib/python3*/site-packages/

# What the packages made for a server of their own.
rm -rf /var/lib/mysql /var/lib/rabbitmq/.erlang.cookie
sh migrate.sh /opt/openstack/databases.tar.gz
