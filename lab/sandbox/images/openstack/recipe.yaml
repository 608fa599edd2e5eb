# Keystone, Neutron, Placement, Glance and Nova, with MariaDB, RabbitMQ and the migrated databases.
name: localhost/labrig/openstack:1
suite: bookworm
packages:
  - mariadb-server
  - netbase
  # For ovsdb-client, which Neutron runs.
  - openvswitch-common
  - procps
  - python3-venv
  - rabbitmq-server
  # For Nova's libvirt driver.
  - genisoimage
  - iproute2
  - python3-libvirt
  - qemu-utils
