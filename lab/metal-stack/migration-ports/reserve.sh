#!/bin/bash
# Takes QEMU's migration ports out of the ephemeral range, and names whoever holds one already.
set -euo pipefail
shopt -s nullglob
first=49152
last=49215
setting=/proc/sys/net/ipv4/ip_local_reserved_ports

owner_of() {
  local link pid name
  # A closing socket has inode 0 and no owner.
  if (($1)); then
    link=$(find /proc/[0-9]*/fd -lname "socket:?$1]" -print -quit 2>/dev/null) || true
    IFS=/ read -r _ _ pid _ <<<"$link"
    if [[ $pid ]] && name=$(cat "/proc/$pid/comm" 2>/dev/null); then
      echo "$name (pid $pid)"
      return
    fi
  fi
  echo "an unknown owner"
}

# The kernel merges overlapping ranges, so writing this one again changes nothing.
before=$(cat "$setting")
echo "$first-$last${before:+,$before}" >"$setting"
echo "reserved: $(cat "$setting") (before: ${before:-none})"

held=false
while read -r slot address _ _ _ _ _ _ _ inode _; do
  [[ $slot != sl ]] || continue
  port=$((16#${address#*:}))
  if ((first <= port && port <= last)); then
    held=true
    echo "in use: port $port by $(owner_of "$inode")"
  fi
done < <(cat /proc/net/tcp*)
$held || echo "in use: none"
