#!/bin/sh
# The control plane of guest.sh in a lab without OpenStack: it writes what Neutron would into OVN.
#
#   create-network NETWORK SUBNET METADATA_PORT_ADDRESS
#   delete-network NETWORK
#   create-guest GUEST NETWORK MAC ADDRESS      prints the UUIDs of the instance and of its port
#   delete-guest GUEST
set -eu

# Ids are derived from names, so that no command has to look one up.
uuid() {
  printf '%s' "$*" | md5sum | sed -E 's/(.{8})(.{4})(.{4})(.{4})(.{12}).*/\1-\2-\3-\4-\5/'
}

# Waits for a database that is not served yet.
nbctl() {
  export OVN_NBCTL_OPTIONS='-p /etc/ovn/tls/tls.key -c /etc/ovn/tls/tls.crt -C /etc/ovn/tls/ca.crt'
  tries=0
  until ovn-nbctl --db="$OVN_NB_CONNECTION" --timeout=5 list NB_Global >/dev/null 2>&1; do
    [ $((tries += 1)) -lt 600 ] || break
    sleep 0.5
  done
  ovn-nbctl --db="$OVN_NB_CONNECTION" --timeout=60 "$@"
}

create_network() {
  network=$(uuid network "$1") port=$(uuid metadata-port "$1") prefix=${2#*/} address=$3
  mac=$(echo "$port" | sed -E 's/(..)(..)(..).*/fa:16:3e:\1:\2:\3/')
  nbctl --may-exist ls-add "neutron-$network" \
    -- --may-exist lsp-add "neutron-$network" "$port" \
    -- lsp-set-type "$port" localport \
    -- lsp-set-addresses "$port" "$mac $address" \
    -- set Logical_Switch_Port "$port" \
    'external_ids:"neutron:device_owner"="network:distributed"' \
    "external_ids:\"neutron:device_id\"=ovnmeta-$network" \
    "external_ids:\"neutron:network_name\"=neutron-$network" \
    "external_ids:\"neutron:cidrs\"=$address/$prefix" \
    'external_ids:"neutron:mtu"=1500'
}

create_guest() {
  instance=$(uuid instance "$1") port=$(uuid port "$1") switch=neutron-$(uuid network "$2") mac=$3 address=$4
  nbctl --may-exist lsp-add "$switch" "$port" \
    -- lsp-set-addresses "$port" "$mac ${address%/*}" \
    -- set Logical_Switch_Port "$port" \
    "external_ids:\"neutron:device_id\"=$instance" \
    "external_ids:\"neutron:project_id\"=$(uuid project | tr -d -)" \
    "external_ids:\"neutron:network_name\"=$switch" \
    "external_ids:\"neutron:cidrs\"=$address"
  echo "$instance $port"
}

case $1 in
create-network) create_network "$2" "$3" "$4" ;;
delete-network) nbctl --if-exists ls-del "neutron-$(uuid network "$2")" ;;
create-guest) create_guest "$2" "$3" "$4" "$5" ;;
delete-guest) nbctl --if-exists lsp-del "$(uuid port "$2")" ;;
*) exit 2 ;;
esac
