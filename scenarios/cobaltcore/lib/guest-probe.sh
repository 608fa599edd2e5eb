#!/bin/sh
# Runs in a guest, with nothing but the applets of CirrOS's BusyBox. Each second it asks for its metadata,
# and writes a numbered line to the console with the UUID that it got. ADDRESS takes the place of the usual one,
# and each of the latest REPEAT lines is written again, for a console that is about to be cut.

uptime_ms() {
  awk '{ printf "%d\n", $1 * 1000 }' /proc/uptime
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
    lines=$(printf '%s\n' "$lines" "probe $number $start $(($(uptime_ms) - start)) $result" | tail -n "${REPEAT:-1}")
    echo "$lines"
    sleep 1
  done
}

# In the background, or the boot would never finish.
probe >"${CONSOLE:-/dev/ttyS0}" 2>&1 &
