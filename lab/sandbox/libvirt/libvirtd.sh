#!/bin/sh
# Runs libvirtd outside the pod's cgroups, so that guests and their console logs outlive the pod.
set -eu

leave_the_pod() {
  top=/proc/1/root/sys/fs/cgroup
  if [ -e "$top/cgroup.procs" ]; then
    mkdir -p "$top/libvirt"
    echo 0 >"$top/libvirt/cgroup.procs"
  else
    for members in "$top"/*/cgroup.procs; do
      [ "$members" = "$top/memory/cgroup.procs" ] || echo 0 >"$members"
    done
  fi
}

mkdir -p /etc/libvirt
cp /config/libvirtd.conf /config/qemu.conf /etc/libvirt/
# The nodes share the machine's own id, and libvirt migrates to no host that has the same.
python3 -c 'import socket, uuid; print(f"host_uuid = \"{uuid.uuid5(uuid.NAMESPACE_DNS, socket.gethostname())}\"")' \
  >>/etc/libvirt/libvirtd.conf

# The daemon of a killed pod lives on. This /proc has only the node's processes.
while pkill --exact libvirtd; do sleep 0.2; done
pgrep --exact virtlogd >/dev/null || (leave_the_pod && exec virtlogd --daemon)
(leave_the_pod && exec libvirtd --listen) &
trap 'kill $!' TERM
wait
