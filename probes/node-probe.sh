#!/bin/bash
# Prints a node's facts under thirteen headers, from its root at /host. It only reads, and always exits 0.
shopt -s nullglob
export LC_ALL=C
kernel=$(uname -r)

# The first line of a file, or the second argument.
value_of() {
  head -n 1 "$1" 2>/dev/null | grep . || echo "$2"
}

cpu_field() {
  sed -n "s/^$1[[:space:]]*: *//p" /proc/cpuinfo
}

echo "== kvm device"
if [[ -c /dev/kvm ]]; then
  echo "/dev/kvm: present, $(stat -c '%A %u:%g' /dev/kvm)"
else
  echo "/dev/kvm: absent"
fi

echo "== cpu"
echo "model: $(cpu_field 'model name' | head -n 1 | grep . || echo none)"
echo "cpus: $(cpu_field processor | wc -l)"
echo "sockets: $(cpu_field 'physical id' | sort -u | wc -l)"
echo "cores per socket: $(cpu_field 'cpu cores' | head -n 1 | grep . || echo none)"
echo "virtualization: $(cpu_field flags | grep -owE 'vmx|svm' | head -n 1 | grep . || echo none)"
echo "cpus with vmx or svm: $(cpu_field flags | grep -cwE 'vmx|svm')"

echo "== loaded modules"
of_interest='kvm.*|vhost.*|openvswitch|geneve|vxlan|bridge|br_netfilter|nbd|dm_multipath|nvme_tcp'
of_interest+='|nfsd|nfs|nfsv4|lockd|sunrpc|ip_set.*|xt_set|sch_netem|sch_tbf'
cut -d ' ' -f 1 /proc/modules 2>/dev/null | grep -xE "$of_interest" | sort | grep . || echo none

echo "== module files for $kernel"
tree=/host/lib/modules/$kernel
# Where /lib is an absolute link, it leads out of /host.
[[ -d /host/usr/lib/modules/$kernel ]] && tree=/host/usr/lib/modules/$kernel
files=$(find "$tree/" -name '*.ko*' -printf '%P\n' 2>/dev/null | sort)
for module in kvm kvm_intel kvm_amd vhost_net openvswitch geneve vxlan bridge nbd dm_multipath nvme_tcp \
  nfsd nfs nfsv4 lockd sunrpc ip_set ip_set_hash_ip ip_set_hash_net xt_set sch_netem sch_tbf; do
  # A file's name may have a hyphen where the module's has an underscore.
  pattern="(^|/)${module//_/[-_]}\.ko(\.(gz|xz|zst))?\$"
  if file=$(echo "$files" | grep -m 1 -E "$pattern"); then
    echo "$module: /lib/modules/$kernel/$file"
  elif grep -qE "$pattern" "$tree/modules.builtin" 2>/dev/null; then
    echo "$module: builtin"
  else
    echo "$module: NOT FOUND"
  fi
done

echo "== filesystems"
for filesystem in nfs4 nfsd; do
  if grep -qw "$filesystem" /proc/filesystems; then
    echo "$filesystem: registered"
  else
    echo "$filesystem: not registered"
  fi
done

echo "== nested / iommu"
for module in kvm_intel kvm_amd; do
  echo "$module nested: $(value_of "/host/sys/module/$module/parameters/nested" absent)"
done
groups=(/host/sys/kernel/iommu_groups/*)
echo "iommu groups: ${#groups[@]}"

echo "== memory"
grep -E '^(MemTotal|HugePages_Total|HugePages_Free|Hugepagesize):' /proc/meminfo | tr -s ' '

echo "== disks"
for disk in /host/sys/block/*; do
  sectors=$(value_of "$disk/size" 0)
  ((sectors == 0)) || echo "${disk##*/}: $((sectors * 512)) bytes"
done
df -h --output=source,fstype,size,used /host/var/lib 2>/dev/null |
  awk 'NR == 2 { print "/var/lib: " $1 " (" $2 "), " $3; print "/var/lib used: " $4 }' | grep . || echo "/var/lib: absent"

echo "== cgroup"
echo "type: $(stat -f -c %T /host/sys/fs/cgroup 2>/dev/null || echo absent)"

echo "== host os / binaries"
release=/host/etc/os-release
[[ -L $release || ! -f $release ]] && release=/host/usr/lib/os-release
echo "os: $(sed -n 's/^PRETTY_NAME=//p' "$release" 2>/dev/null | head -n 1 | tr -d '"' | grep . || echo none)"
for program in libvirtd qemu-system-x86_64 ovs-vswitchd rpc.nfsd; do
  found=absent
  for path in {/usr/local,,/usr}/{bin,sbin}/"$program"; do
    [[ -e /host$path || -L /host$path ]] && found=$path
  done
  echo "$program: $found"
done

echo "== containerd socket"
for socket in run/containerd/containerd.sock run/k3s/containerd/containerd.sock; do
  if [[ -S /host/$socket ]]; then
    echo "$socket: socket"
  elif [[ -e /host/$socket ]]; then
    echo "$socket: present, not a socket"
  else
    echo "$socket: absent"
  fi
done
address=$(awk '
  /^[ \t]*\[/ { in_grpc = /^[ \t]*\[grpc\]/ }
  in_grpc && sub(/^[ \t]*address[ \t]*=[ \t]*/, "") { sub(/[ \t]*(#[^"]*)?$/, ""); print; exit }
' /host/etc/containerd/config.toml 2>/dev/null)
echo "grpc address: ${address:-not set}"

echo "== nics"
for nic in /host/sys/class/net/*/; do
  # A pod's interface can go between the listing and the read.
  mtu=$(value_of "$nic/mtu" "")
  [[ $mtu ]] && echo "$(basename "$nic"): mtu $mtu, $(value_of "$nic/operstate" unknown)"
done

echo "== rook"
if [[ -e /host/var/lib/rook ]]; then
  echo "/var/lib/rook: present"
  # -b keeps a name with a line break on its line.
  # shellcheck disable=SC2012
  ls -Ab /host/var/lib/rook 2>/dev/null | sed 's/^/entry: /'
  df -h /host/var/lib/rook 2>/dev/null | sed 's/^/df: /'
else
  echo "/var/lib/rook: absent"
fi
exit 0
