#!/bin/bash
# Keeps /etc/ceph in step with the monitors and the admin key that Rook publishes.
set -euo pipefail
trap 'exit 0' TERM

# By rename, so that a command never reads half a file.
publish() {
  cat >"/etc/ceph/.$1"
  mv "/etc/ceph/.$1" "/etc/ceph/$1"
}

while true; do
  # Rook lists the monitors as NAME=ADDRESS, joined by commas.
  monitors=$(sed -E 's/[^,=]+=//g' /etc/rook/monitors)
  printf '[%s]\nkey = %s\n' "$(</etc/rook/user)" "$(</etc/rook/key)" | publish keyring
  printf '[global]\nmon_host = %s\nkeyring = /etc/ceph/keyring\n' "$monitors" | publish ceph.conf
  sleep 10 &
  wait $!
done
