#!/bin/sh
# Makes networks and guests, and plugs the guests as a hypervisor would. Every command can be repeated.
#
#   guest.sh create-network NETWORK         192.168.0.0/24, with its metadata port
#   guest.sh delete-network NETWORK
#   guest.sh plug GUEST NETWORK HOST        a guest on this node, at 192.168.0.HOST (3 to 254)
#   guest.sh unplug GUEST
#   guest.sh purge                          removes all that was made on this node, but the pod's own
#   guest.sh probe GUEST [OPTION...]        probe.py inside the guest
#   guest.sh ask GUEST [--within SECONDS]   exits 0 as soon as the guest gets its own UUID, else 1
#   guest.sh id GUEST                       its instance UUID
set -eu

SCRIPTS=$(dirname "$0")
SUBNET=192.168.0
METADATA_PORT_ADDRESS=$SUBNET.2
# On the node, a file for each network and guest. It is made first and removed last, so that `purge`
# also finds what an interrupted command left. A guest's file holds its instance UUID.
STATE=/run/lab-guests

refuse() {
  echo "guest.sh: $*" >&2
  exit 2
}

check_name() {
  case $1 in
  "" | -* | *[!A-Za-z0-9_-]*) refuse "\"$1\" is not a name: use letters, digits, _ and -" ;;
  esac
}

check_host() {
  case $1 in
  [3-9] | [1-9][0-9] | 1[0-9][0-9] | 2[0-4][0-9] | 25[0-4]) ;;
  *) refuse "HOST must be from 3 to 254, not \"$1\"" ;;
  esac
}

# Usage: claim network|guest NAME
# Sets `record`, and waits for any other command that is changing the same thing.
claim() {
  check_name "$2"
  record=$STATE/$1.$2
  exec 9>"$STATE/lock.$1.$2"
  flock 9
  touch "$record"
}

control_plane() {
  case $LAB_FORM in
  openstack) python3 "$SCRIPTS/servers.py" "$@" ;;
  *) sh "$SCRIPTS/northbound.sh" "$@" ;;
  esac
}

digest() {
  printf '%s' "$1" | md5sum
}

link_of() {
  echo "tap$(digest "$1" | cut -c 1-11)"
}

# Waits for a database that is not served yet.
vsctl() {
  ovs-vsctl --retry --timeout=300 "$@"
}

create_network() {
  claim network "$1"
  control_plane create-network "$1" "$SUBNET.0/24" "$METADATA_PORT_ADDRESS"
}

delete_network() {
  claim network "$1"
  control_plane delete-network "$1"
  rm "$record"
}

plug() {
  check_name "$2"
  check_host "$3"
  claim guest "$1"
  namespace=guest-$1 link=$(link_of "$1") address=$SUBNET.$3/24
  mac=$(digest "$1" | sed -E 's/(..)(..)(..).*/fa:16:3e:\1:\2:\3/')
  ids=$(control_plane create-guest "$1" "$2" "$mac" "$address")
  instance=${ids% *} port=${ids#* }

  [ -e "/run/netns/$namespace" ] || ip netns add "$namespace"
  ip link show "$link" >/dev/null 2>&1 ||
    ip link add "$link" type veth peer name guest0 address "$mac" netns "$namespace"
  # The userspace datapath forwards a checksum that the sender left to the device.
  ip netns exec "$namespace" ethtool -K guest0 tx off >/dev/null
  ip -netns "$namespace" address replace "$address" dev guest0
  ip -netns "$namespace" link set guest0 up
  ip link set "$link" up
  ip -netns "$namespace" route replace 169.254.169.254 via "$METADATA_PORT_ADDRESS"

  vsctl wait-until Bridge br-int
  vsctl --may-exist add-port br-int "$link" -- set Interface "$link" "external_ids:iface-id=$port"
  [ "$(cat "$record")" = "$instance" ] || echo "$instance" >"$record"
}

unplug() {
  claim guest "$1"
  link=$(link_of "$1")
  vsctl --if-exists del-port "$link"
  ! ip link show "$link" >/dev/null 2>&1 || ip link delete "$link"
  [ ! -e "/run/netns/guest-$1" ] || ip netns delete "guest-$1"
  control_plane delete-guest "$1"
  rm "$record"
}

# Usage: for_each_added network|guest COMMAND
for_each_added() {
  find "$STATE" -name "$1.*" ! -name "$1.$NODE_NAME" -printf '%f\n' | cut -d . -f 2 |
    xargs --no-run-if-empty --max-args=1 --max-procs=8 sh "$0" "$2"
}

purge() {
  for_each_added guest unplug
  for_each_added network delete-network
}

instance_of() {
  check_name "$1"
  [ -s "$STATE/guest.$1" ] || refuse "no guest \"$1\" is plugged on $NODE_NAME"
  cat "$STATE/guest.$1"
}

probe() {
  guest=$1
  instance=$(instance_of "$guest")
  shift
  exec ip netns exec "guest-$guest" python3 "$SCRIPTS/probe.py" "$instance" "$@"
}

case "${1:-} $#" in
"create-network 2") create_network "$2" ;;
"delete-network 2") delete_network "$2" ;;
"plug 4") plug "$2" "$3" "$4" ;;
"unplug 2") unplug "$2" ;;
"purge 1") purge ;;
"probe "[2-9]) shift && probe "$@" ;;
"ask 2") probe "$2" --within 0 ;;
"ask 4") probe "$2" --within 0 "$3" "$4" ;;
"id 2") instance_of "$2" ;;
*)
  sed -n 's/^#   //p' "$0" >&2
  exit 2
  ;;
esac
