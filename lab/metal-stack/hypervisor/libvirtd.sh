#!/bin/bash
# Runs libvirtd in a scope of the host's systemd, so that guests outlive the pod,
# and lends the host the two units that kvm-node-agent expects of a libvirt package.
set -euo pipefail

# systemctl would take this container for a chroot and ignore every request.
export SYSTEMD_IGNORE_CHROOT=1
scope=cobaltcore-libvirtd.scope
socket=/run/libvirt/libvirt-sock
daemon_unit=/run/systemd/system/libvirtd.service
tls_unit=/run/systemd/system/virt-admin-server-update-tls.service

# Unlike a plain sleep, this lets a trap run at once.
pause() {
  sleep "$1" &
  wait $!
}

# Undoes what this script, or a killed run of it, did to the host. One failed step must not skip the next.
release_host() {
  if [[ -e $daemon_unit || -e $tls_unit ]]; then
    systemctl stop libvirtd.service || true
    rm -f "$daemon_unit" "$tls_unit" || true
    systemctl daemon-reload || true
  fi
  systemctl stop "$scope" 2>/dev/null || true
  # A failed scope keeps its name.
  systemctl reset-failed "$scope" 2>/dev/null || true
}

write_unit() {
  local file=$1
  shift
  printf '%s\n' \
    "# Written by the cobaltcore lab libvirt DaemonSet (openstack/libvirt); removed when its pod stops." \
    "[Service]" "$@" >"$file"
}

trap release_host EXIT
trap 'exit 0' TERM

until [[ -s /etc/pki/CA/cacert.pem && -s /etc/pki/libvirt/servercert.pem && -s /etc/pki/libvirt/private/serverkey.pem ]]; do
  echo "libvirtd: waiting for the TLS files kvm-node-agent installs under /etc/pki"
  pause 10
done

mkdir -p /etc/libvirt
cp /etc/libvirt-lab/{libvirtd,qemu}.conf /etc/libvirt/
echo "listen_addr = \"$HOST_IP\"" >>/etc/libvirt/libvirtd.conf

release_host
# A killed daemon's socket would pass for the new one's.
rm -f "$socket"
# In a scope, systemd-run becomes the command, so this is libvirtd's PID on the host.
systemd-run --collect --scope --slice=system --unit="${scope%.scope}" libvirtd --listen &
pid=$!

deadline=$((SECONDS + 60))
until [[ -S $socket ]]; do
  if ! kill -0 "$pid" 2>/dev/null; then
    wait "$pid"
    exit
  fi
  if ((SECONDS >= deadline)); then
    echo "libvirtd: $socket did not appear within 60s" >&2
    exit 1
  fi
  pause 1
done

write_unit "$daemon_unit" "Type=simple" "ExecStart=/usr/bin/tail --pid=$pid -f /dev/null"
# The check stops a leftover unit from entering, as root, whichever process has the PID by then.
write_unit "$tls_unit" "Type=oneshot" \
  "ExecStartPre=/usr/bin/grep -q /$scope /proc/$pid/cgroup" \
  "ExecStart=/usr/bin/nsenter --target $pid --mount -- /usr/bin/virt-admin server-update-tls libvirtd"
systemctl daemon-reload
systemctl start libvirtd.service

wait "$pid"
