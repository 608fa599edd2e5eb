#!/bin/sh
# Is called in place of haproxy, in a network's namespace. The userspace datapath forwards a checksum that the sender
# left to the device, and the agent makes up for that only over IPv4.
set -eu

for link in /sys/class/net/tap*; do
  [ ! -e "$link" ] || ethtool -K "${link##*/}" tx off >/dev/null
done
exec /usr/sbin/haproxy "$@"
