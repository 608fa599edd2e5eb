#!/bin/sh
# Does for networks and guests what Neutron and a hypervisor would. Every command can be repeated.
#
#   guest.sh create-network NETWORK      a switch for 192.168.0.0/24, with its metadata port
#   guest.sh delete-network NETWORK
#   guest.sh plug GUEST NETWORK HOST     a guest on this node, at 192.168.0.HOST (3 to 254)
#   guest.sh unplug GUEST
#   guest.sh probe GUEST [OPTION...]     probe.py inside the guest
#   guest.sh id GUEST                    its instance UUID
set -eu

SUBNET=192.168.0
METADATA_PORT_ADDRESS=$SUBNET.2

# Ids are derived from names, so that no command has to look one up.
uuid() {
  printf '%s' "$*" | md5sum | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/'
}

mac() {
  printf '%s' "$*" | md5sum | sed -E 's/(..)(..)(..).*/fa:16:3e:\1:\2:\3/'
}

link_of() {
  echo "tap$(uuid port "$1" | cut -c 1-11)"
}

# Both wait for a database that is not served yet.
nbctl() {
  tries=0
  until ovn-nbctl --db="$OVN_NB_CONNECTION" --timeout=5 list NB_Global >/dev/null 2>&1; do
    [ $((tries += 1)) -lt 600 ] || break
    sleep 0.5
  done
  ovn-nbctl --db="$OVN_NB_CONNECTION" --timeout=60 "$@"
}

vsctl() {
  ovs-vsctl --retry --timeout=300 "$@"
}

create_network() {
  network=$(uuid network "$1") port=$(uuid metadata-port "$1")
  nbctl --may-exist ls-add "neutron-$network" \
    -- --may-exist lsp-add "neutron-$network" "$port" \
    -- lsp-set-type "$port" localport \
    -- lsp-set-addresses "$port" "$(mac metadata-port "$1") $METADATA_PORT_ADDRESS" \
    -- set Logical_Switch_Port "$port" \
    'external_ids:"neutron:device_owner"="network:distributed"' \
    "external_ids:\"neutron:device_id\"=ovnmeta-$network" \
    "external_ids:\"neutron:network_name\"=neutron-$network" \
    "external_ids:\"neutron:cidrs\"=$METADATA_PORT_ADDRESS/24" \
    'external_ids:"neutron:mtu"=1500'
}

plug() {
  namespace=guest-$1 switch=neutron-$(uuid network "$2") address=$SUBNET.$3
  port=$(uuid port "$1") link=$(link_of "$1") mac=$(mac port "$1")
  nbctl --may-exist lsp-add "$switch" "$port" \
    -- lsp-set-addresses "$port" "$mac $address" \
    -- set Logical_Switch_Port "$port" \
    "external_ids:\"neutron:device_id\"=$(uuid instance "$1")" \
    "external_ids:\"neutron:project_id\"=$(uuid project | tr -d -)" \
    "external_ids:\"neutron:network_name\"=$switch" \
    "external_ids:\"neutron:cidrs\"=$address/24"

  [ -e "/run/netns/$namespace" ] || ip netns add "$namespace"
  ip link show "$link" >/dev/null 2>&1 ||
    ip link add "$link" type veth peer name guest0 address "$mac" netns "$namespace"
  # The userspace datapath forwards a checksum that the sender left to the device.
  ip netns exec "$namespace" ethtool -K guest0 tx off >/dev/null
  ip -netns "$namespace" address replace "$address/24" dev guest0
  ip -netns "$namespace" link set guest0 up
  ip link set "$link" up
  ip -netns "$namespace" route replace 169.254.169.254 via "$METADATA_PORT_ADDRESS"

  vsctl wait-until Bridge br-int
  vsctl --may-exist add-port br-int "$link" -- set Interface "$link" "external_ids:iface-id=$port"
}

unplug() {
  vsctl --if-exists del-port "$(link_of "$1")"
  ! ip link show "$(link_of "$1")" >/dev/null 2>&1 || ip link delete "$(link_of "$1")"
  [ ! -e "/run/netns/guest-$1" ] || ip netns delete "guest-$1"
  nbctl --if-exists lsp-del "$(uuid port "$1")"
}

probe() {
  guest=$1
  shift
  exec ip netns exec "guest-$guest" python3 "$(dirname "$0")/probe.py" "$(uuid instance "$guest")" "$@"
}

case "${1:-} $#" in
"create-network 2") create_network "$2" ;;
"delete-network 2") nbctl --if-exists ls-del "neutron-$(uuid network "$2")" ;;
"plug 4") plug "$2" "$3" "$4" ;;
"unplug 2") unplug "$2" ;;
"probe "[2-9]) shift && probe "$@" ;;
"id 2") uuid instance "$2" ;;
*)
  sed -n 's/^#   //p' "$0" >&2
  exit 2
  ;;
esac
