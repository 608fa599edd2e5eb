#!/bin/sh
# Writes the node's identity into its Open vSwitch database, as soon as that is served.
set -eu

# The same on every start, so that a new pod is the same chassis.
system_id=$(python3 -c 'import sys, uuid; print(uuid.uuid5(uuid.NAMESPACE_DNS, sys.argv[1]))' "$NODE_NAME")

until ovs-vsctl --no-wait --timeout=5 init 2>/dev/null; do
  sleep 0.2
done

# The userspace datapath tunnels only from an address that is on one of its bridges.
tunnel_address=198.19.0.${NODE_IP##*.}
ip link set eth1 arp off up
ovs-vsctl --may-exist add-br br-phy -- set Bridge br-phy datapath_type=netdev -- --may-exist add-port br-phy eth1
ip address replace "$tunnel_address/24" dev br-phy
ip link set br-phy up

ovs-vsctl --no-wait set Open_vSwitch . \
  external_ids:system-id="$system_id" \
  external_ids:hostname="$NODE_NAME" \
  external_ids:ovn-encap-type=geneve \
  external_ids:ovn-encap-ip="$tunnel_address" \
  external_ids:ovn-remote="$OVN_SB_CONNECTION" \
  external_ids:ovn-remote-probe-interval=60000 \
  external_ids:ovn-bridge-datapath-type=netdev
