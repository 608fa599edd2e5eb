#!/bin/sh
# Holds the agent back until this node's chassis is in the Southbound database. The agent reads the
# chassis's name once, and under a stale one it would be Ready and serve nobody.
set -u

if [ -z "${OVN_SB_CONNECTION:-}" ]; then
  echo "OVN_SB_CONNECTION is not set" >&2
  exit 1
fi

# Usage: query SERVER DATABASE TABLE CONDITIONS COLUMN
query() {
  ovsdb-client --timeout=5 --no-leader-only \
    -p /etc/ovn/tls/tls.key -c /etc/ovn/tls/tls.crt -C /etc/ovn/tls/ca.crt query "$1" \
    "[\"$2\", {\"op\": \"select\", \"table\": \"$3\", \"where\": $4, \"columns\": [\"$5\"]}]" 2>/dev/null
}

local_system_id() {
  query unix:/run/openvswitch/db.sock Open_vSwitch Open_vSwitch '[]' external_ids |
    sed -nE 's/.*\["system-id","([[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12})"\].*/\1/p'
}

is_registered() {
  query "$OVN_SB_CONNECTION" OVN_Southbound Chassis_Private "[[\"name\", \"==\", \"$1\"]]" name |
    grep -qF "\"name\":\"$1\""
}

last=
say_once() {
  [ "$1" = "$last" ] || echo "$1"
  last=$1
}

while :; do
  id=$(local_system_id)
  if [ -z "$id" ]; then
    say_once "waiting for the chassis to write its system-id into the local Open vSwitch database"
  elif is_registered "$id"; then
    echo "chassis $id is registered in the Southbound database"
    exit 0
  else
    say_once "waiting for chassis $id to register in the Southbound database"
  fi
  sleep 2
done
