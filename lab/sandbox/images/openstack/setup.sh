#!/bin/sh
# Installs OpenStack apart from Debian's Python packages, and migrates its databases.
set -eu

python3 -m venv /opt/openstack
/opt/openstack/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
ln -s /opt/openstack/bin/*-manage /opt/openstack/bin/uwsgi /usr/local/bin/
for program in compute conductor scheduler; do
  ln -s "/opt/openstack/bin/nova-$program" /usr/local/bin/
done

# What the packages made for a server of their own.
rm -rf /var/lib/mysql /var/lib/rabbitmq/.erlang.cookie
sh migrate.sh /opt/openstack/databases.tar.gz
