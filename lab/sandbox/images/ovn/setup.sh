#!/bin/sh
# Installs Neutron apart from Debian's Python packages, some of which it needs in newer versions.
set -eu

python3 -m venv /opt/neutron
/opt/neutron/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
ln -s /opt/neutron/bin/neutron-ovn-metadata-agent /opt/neutron/bin/privsep-helper /usr/local/bin/
