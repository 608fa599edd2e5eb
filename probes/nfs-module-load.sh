#!/bin/bash
# Loads the NFS modules, says how that went, and removes what its own loads added. It always exits 0.
trap '' TERM

loaded_modules() {
  local name
  lsmod | while read -r name _; do echo -n " $name "; done
}

before=$(loaded_modules)
# The modules that were tried and what they need, each before what it needs.
ours=()
for module in nfsd nfs nfsv4; do
  if [[ $(loaded_modules) == *" $module "* ]]; then
    echo "$module: already loaded"
    continue
  fi
  while read -r verb path _; do
    name=${path##*/}
    name=${name%%.ko*}
    [[ $verb == insmod ]] && ours=("${name//-/_}" "${ours[@]}")
  done < <(modprobe --show-depends "$module" 2>/dev/null)
  if message=$(modprobe "$module" 2>&1); then
    echo "$module: loaded"
  else
    echo "$module: FAILED: ${message//$'\n'/ }"
  fi
done

for filesystem in nfs4 nfsd; do
  if grep -qw "$filesystem" /proc/filesystems; then
    echo "filesystem $filesystem: registered"
  else
    echo "filesystem $filesystem: not registered"
  fi
done

is_added() {
  [[ $before != *" $1 "* && $(loaded_modules) == *" $1 "* ]]
}

# A module that two others need is listed twice, and goes at its second turn.
for module in "${ours[@]}"; do
  is_added "$module" && rmmod "$module" 2>/dev/null && echo "removed $module"
done
left=
for module in "${ours[@]}"; do
  is_added "$module" && [[ "$left " != *" $module "* ]] && left+=" $module"
done
if [[ $left ]]; then
  echo "still loaded:$left"
else
  echo "module list as before"
fi
