#!/bin/bash
# Fails the pod on a node that cannot run KVM guests.
set -euo pipefail

fail() {
  echo "host-prepare: $1" >&2
  exit 1
}

modprobe vhost_net || fail "cannot load vhost_net from /lib/modules/$(uname -r)"
[[ -c /dev/kvm ]] || fail "/dev/kvm is missing on this node"
