# Runs in a node's root and PID namespace, from a helper pod. Everything it acts on comes in variables.
# It holds one fault until it is told to lift it or its time is over, and lifts it on every way out.
# shellcheck shell=sh
# shellcheck disable=SC2317,SC2329 # The functions are called by composed names.
set -u

# A container's processes are those that have its termination log mounted. No name means every container.
processes() {
  grep -lF "/$POD_UID/containers/${CONTAINER:+$CONTAINER/}" /proc/[0-9]*/mountinfo 2>/dev/null | cut -d / -f 3 |
    while read -r pid; do
      { tr '\0' ' ' <"/proc/$pid/cmdline" && sed -n 's/^NSpid:.*\s\(.*\)/(pid \1)/p' "/proc/$pid/status"; } 2>/dev/null |
        grep -qF -- "$PROCESS" && echo "$pid"
    done
}

state() {
  sed -n 's/^State:\s*\(.\).*/\1/p' "/proc/$1/status" 2>/dev/null
}

signal() {
  for pid in $2; do kill "-$1" "$pid" 2>/dev/null; done
}

all_in_state() {
  for pid in $victims; do
    case $(state "$pid") in "$1" | "${2-$1}") ;; *) return 1 ;; esac
  done
}

# The container's first process. Any other may be a probe or an exec that is about to end.
oldest() {
  for pid in $(processes); do
    sed 's/.*) //' "/proc/$pid/stat" 2>/dev/null | awk -v pid="$pid" '{ print $20, pid }'
  done | sort -n | head -n 1 | cut -d ' ' -f 2
}

# A process in the pod's own network, such as its pause container, which is there while the others are down.
network_holder() {
  grep -lsE "pod$(echo "$POD_UID" | sed 's/-/[-_]/g')" /proc/[0-9]*/cgroup | cut -d / -f 3 |
    while read -r pid; do
      network=$(readlink "/proc/$pid/ns/net") && [ "$network" != "$(readlink /proc/1/ns/net)" ] && echo "$pid"
    done | head -n 1
}

inside() {
  namespace=$1
  shift
  nsenter --target "$anchor" "--$namespace" -- "$@"
}

kill_inject() { signal KILL "$victims"; }
kill_stands() { all_in_state "" Z; }
kill_lift() { :; }

freeze_inject() { signal STOP "$victims"; }
freeze_stands() { all_in_state T; }
freeze_lift() { signal CONT "$(processes)"; }

nft_inject() {
  inside net nft "table inet $TABLE { chain input { type filter hook input priority -10; iif != lo tcp dport { $PORTS } drop; }; }"
}
nft_stands() { inside net nft list table inet "$TABLE" >/dev/null 2>&1; }
nft_lift() { ! nft_stands || inside net nft delete table inet "$TABLE"; }

# iptables has a program for each family of addresses. A link-local address is none that clients use.
iptables_programs() {
  echo iptables
  if grep -qsE '^\S+ \S+ \S+ 00 ' "/proc/$anchor/net/if_inet6"; then echo ip6tables; fi
}

each_rule() {
  for program in $(iptables_programs); do
    for port in $(echo "$PORTS" | tr -d ,); do "$@" || return 1; done
  done
}

rule() { inside net "$program" -w "$1" INPUT ! -i lo -p tcp --dport "$port" -m comment --comment "$TABLE" -j DROP; }
has_rule() { rule -C 2>/dev/null; }
remove_rule() { ! has_rule || rule -D; }

iptables_inject() { each_rule rule -I; }
iptables_stands() { each_rule has_rule; }
iptables_lift() { each_rule remove_rule; }

# A program is tried and not only looked for: the kernel may lack its part.
choose_filter() {
  filter=nft
  inside net nft list tables >/dev/null 2>&1 && return
  filter=iptables
  for program in $(iptables_programs); do
    inside net "$program" -w -S INPUT >/dev/null 2>&1 || refuse "it has neither a working nft nor $program"
  done
}

drop_inject() {
  if [ "$(inside net readlink /proc/self/ns/net)" = "$(readlink /proc/1/ns/net)" ]; then
    echo "the pod is on the node's own network"
    return 1
  fi
  "${filter}_inject"
}
drop_stands() { "${filter}_stands"; }
# The rules outlive a restart of the container. The record does not say which of the two made them.
drop_lift() {
  anchor=$(oldest)
  [ -n "$anchor" ] || anchor=$(network_holder)
  nft_lift && iptables_lift
}

set_id() { inside mount ovs-vsctl --no-wait --timeout=5 set Open_vSwitch . "external_ids:system-id=$1"; }
system_id_inject() { set_id "$INJECTED"; }
system_id_stands() { inside mount ovs-vsctl --no-wait --timeout=5 get Open_vSwitch . external_ids:system-id | grep -qF -- "$INJECTED"; }
system_id_lift() { ! system_id_stands || set_id "$PRIOR"; }

finish() {
  "${ACTION}_lift" || exit 1
  echo "$1"
  exit 0
}

refuse() {
  echo "unable: $1"
  exit 0
}

# For a pod that is about to be deleted: says when its processes have ended.
witness() {
  echo seen
  end=$(($(date +%s) + SECONDS_HELD))
  while [ -n "$(processes)" ]; do
    [ "$(date +%s)" -lt "$end" ] || finish "missed: its processes live on"
    sleep 0.2
  done
  finish landed
}

anchor=$(oldest)
[ "$MODE" != lift ] || finish lifted
victims=$(processes)
[ -n "$victims" ] || finish "missed: the container has no process${PROCESS:+ that matches \"$PROCESS\"}"
[ "$MODE" != witness ] || witness
[ "$ACTION" != drop ] || choose_filter
[ "$MODE" != check ] || { echo able && exit; }

trap 'finish lifted' TERM INT
[ "$MODE" != inject ] || "${ACTION}_inject" || finish "missed: it could not be injected"
tries=0
until "${ACTION}_stands"; do
  tries=$((tries + 1))
  [ "$tries" -lt 25 ] || finish "missed: it shows no effect"
  sleep 0.2
done
echo landed

end=$(($(date +%s) + SECONDS_HELD))
while [ "$(date +%s)" -lt "$end" ]; do
  sleep 0.5 &
  wait $!
  "${ACTION}_stands" || finish reverted
done
finish expired
