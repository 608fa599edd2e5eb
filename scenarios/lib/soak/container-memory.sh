#!/bin/sh
# Prints "POD_UID/CONTAINER KIB" for each process on this machine that belongs to one of the containers in $CONTAINERS:
# its proportional set size. A sandbox has no cgroup to ask. The path of a container's termination log names it.
grep -Hsom1 'pods/[^/]*/containers/[^/]*/[^ ]* /dev/termination-log' /proc/[0-9]*/mountinfo |
  while IFS=/ read -r _ _ pid _ uid _ container _; do
    case " $CONTAINERS " in
      *" $uid/$container "*) sed -n "s|^Pss: *\([0-9]*\) kB|$uid/$container \1|p" "/proc/$pid/smaps_rollup" ;;
    esac
  done 2>/dev/null
exit 0
