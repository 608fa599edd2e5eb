#!/bin/sh
# Runs in a guest, with nothing but the applets of CirrOS's BusyBox. Each second it asks for its metadata,
# and writes a numbered line to the console with the UUID that it got. ADDRESS takes the place of the usual one.
# A console's log can cut a line, so each has its length and is written REPEAT times.

uptime_ms() {
  read -r seconds _ </proc/uptime
  echo "${seconds%.*}${seconds#*.}0"
}

# CirrOS has no `timeout`, and wget's own limit is on each silence and not on the request.
ask() {
  wget -q -O - "http://${ADDRESS:-169.254.169.254}/openstack/latest/meta_data.json" 2>&1 &
  request=$!
  { sleep 2 && kill "$request"; } >/dev/null &
  wait "$request"
  kill $!
}

probe() {
  number=0 lines=
  while :; do
    number=$((number + 1))
    start=$(uptime_ms)
    answer=$(ask 2>/dev/null)
    uuid=$(echo "$answer" | sed -n 's/.*"uuid": *"\([0-9a-f-]*\)".*/\1/p')
    if [ -n "$uuid" ]; then result="ok $uuid"; else result="fail $(echo "${answer:-timeout}" | head -n 1 | cut -c 1-80)"; fi
    line="$number $start $(($(uptime_ms) - start)) $result"
    lines=$(printf '%s\n' "$lines" "probe $line #${#line}" | tail -n "${REPEAT:-2}" | grep .)
    echo "$lines"
    sleep 1
  done
}

# In the background, or the boot would never finish.
probe >"${CONSOLE:-/dev/ttyS0}" 2>&1 &
