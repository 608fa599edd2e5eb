#!/bin/bash
# Keeps the libvirt secret that QEMU opens RBD volumes with in step with the mounted Ceph key.
# The key goes through pipes only: the pod's command lines are visible to the whole node.
set -uo pipefail

# Every attachment records this UUID, and the ControlPlane's backend ceph1 names it too.
uuid=090e4a3c-6c20-4e74-82dc-1a70382babe8
origin=openstack/ceph-client-cinder
key_file=/etc/ceph-client-cinder/userKey
socket=/run/libvirt/libvirt-sock
# The digest of the key that libvirtd holds, "none" once its absence is logged, or empty when unknown.
held=

log() { echo "ceph-secret: $*"; }

pause() {
  sleep "$1" &
  wait $!
}

libvirt() {
  virsh -c qemu:///system "$@" >/dev/null && return
  log "virsh $1 failed; retrying in 10s"
  return 1
}

is_defined() { virsh -c qemu:///system secret-dumpxml "$uuid" &>/dev/null; }

install_key() {
  local digest
  digest=$(printf %s "$1" | sha256sum)
  if ! is_defined; then
    held=
    # Ephemeral keeps the key off the disk; private stops libvirtd from handing it back.
    libvirt secret-define /dev/stdin <<XML || return
<secret ephemeral='yes' private='yes'>
  <uuid>$uuid</uuid>
  <usage type='ceph'><name>client.cinder</name></usage>
</secret>
XML
    log "defined libvirt secret $uuid for client.cinder"
  fi
  [[ $digest != "$held" ]] || return 0
  libvirt secret-set-value "$uuid" --file /dev/stdin < <(printf %s "$1") || return
  held=$digest
  log "set the value of libvirt secret $uuid from $origin (sha256 ${digest:0:12})"
}

remove_key() {
  if is_defined; then
    libvirt secret-undefine "$uuid" || return
    log "undefined libvirt secret $uuid because $origin is gone"
  fi
  [[ $held == none ]] || log "waiting for the Secret $origin (deployed by WITH_CEPH=true); no libvirt secret is defined"
  held=none
}

trap 'exit 0' TERM
log "libvirt secret $uuid for client.cinder follows the Secret $origin"
[[ -S $socket ]] || log "waiting for $socket"
until [[ -S $socket ]]; do pause 1; done

while true; do
  key=$(tr -d '[:space:]' 2>/dev/null <"$key_file")
  if [[ $key ]]; then install_key "$key"; else remove_key; fi
  pause 10
done
