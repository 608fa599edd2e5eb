#!/bin/sh
# Prints "POD_UID/CONTAINER KIB" for each process of a container on this machine: its proportional set size.
# A sandbox has no cgroup to ask. The kubelet mounts a termination log into each container, whose path names it.
grep -Hsom1 'pods/[^/]*/containers/[^/]*/[^ ]* /dev/termination-log' /proc/[0-9]*/mountinfo |
  while IFS=/ read -r _ _ pid _ uid _ container _; do
    while read -r field kib _; do
      [ "$field" = Pss: ] && echo "$uid/$container $kib"
    done <"/proc/$pid/smaps_rollup"
  done 2>/dev/null
exit 0
