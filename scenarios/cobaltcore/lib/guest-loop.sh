#!/bin/sh
# Runs in a guest: tries COMMAND again and again, and writes a line for each try as guest-probe.sh does. COMMAND has
# the count of its tries as $1, and one that has not ended after the pause is reported as stalled until it has.
# Usage: guest-loop.sh WORD PAUSE COMMAND

uptime_ms() {
  read -r seconds _ </proc/uptime
  echo "${seconds%.*}${seconds#*.}0"
}

# The times go on across a reboot.
booted=$(($(date +%s) * 1000 - $(uptime_ms)))
state=/tmp/$1.state number=0 tries=0 previous='' result=''
echo $$ >"/tmp/$1.pid"
while :; do
  number=$((number + 1)) start=$((booted + $(uptime_ms)))
  if [ "$result" != "fail stalled" ]; then
    tries=$((tries + 1))
    : >"$state"
    if sh -c "$3" sh "$tries" >/dev/null 2>&1; then echo "ok $tries"; else echo "fail error"; fi >>"$state" &
  fi
  sleep "$2"
  read -r result <"$state" || result="fail stalled"
  line="$number $start 0 $result"
  printf '%s%s' "$previous" "$1 $line #${#line}
"
  previous="$1 $line #${#line}
"
done
