# Runs in a node's root and PID namespace, from a helper pod. Everything it acts on comes in variables.
# It holds one fault until it is told to lift it or its time is over, and lifts it on every way out.
# shellcheck shell=sh
# shellcheck disable=SC2317,SC2329 # The functions are called by composed names.
set -u

# A container's processes are those that have its termination log mounted.
processes() {
  grep -lF "/$POD_UID/containers/$CONTAINER/" /proc/[0-9]*/mountinfo 2>/dev/null | cut -d / -f 3 |
    while read -r pid; do
      tr '\0' ' ' <"/proc/$pid/cmdline" 2>/dev/null | grep -qF -- "$PROCESS" && echo "$pid"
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

drop_inject() {
  if [ "$(inside net readlink /proc/self/ns/net)" = "$(readlink /proc/1/ns/net)" ]; then
    echo "the pod is on the node's own network"
    return 1
  fi
  inside net nft "table inet $TABLE { chain input { type filter hook input priority -10; iif != lo tcp dport { $PORTS } drop; }; }"
}
drop_stands() { inside net nft list table inet "$TABLE" >/dev/null 2>&1; }
drop_lift() { ! drop_stands || inside net nft delete table inet "$TABLE"; }

set_id() { inside mount ovs-vsctl --no-wait --timeout=5 set Open_vSwitch . "external_ids:system-id=$1"; }
system_id_inject() { set_id "$INJECTED"; }
system_id_stands() { inside mount ovs-vsctl --no-wait --timeout=5 get Open_vSwitch . external_ids:system-id | grep -qF -- "$INJECTED"; }
system_id_lift() { ! system_id_stands || set_id "$PRIOR"; }

finish() {
  "${ACTION}_lift" || exit 1
  echo "$1"
  exit 0
}

anchor=$(oldest)
[ "$MODE" != lift ] || finish lifted
victims=$(processes)
[ -n "$victims" ] || finish "missed: the container has no process that matches '$PROCESS'"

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
