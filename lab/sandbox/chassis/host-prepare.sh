#!/bin/sh
# Prepares the node's run directories and its Open vSwitch database. It loads no kernel module: the
# sandbox shares the machine's kernel, and uses the userspace datapath.
set -eu

# The metadata agent's gate is not root, and reaches the sockets through this group.
install -d -o 42424 -g 42424 -m 2775 /run/openvswitch /run/ovn
[ -e /run/openvswitch/conf.db ] ||
  ovsdb-tool create /run/openvswitch/conf.db /usr/share/openvswitch/vswitch.ovsschema
