#!/bin/sh
# Runs one of the chassis's daemons, once the one before it on this node has ended: after a forced
# delete, the old pod's processes live on for a moment.
# Usage: daemon.sh PROGRAM [ARGUMENT...]
set -eu

umask 007
exec flock --no-fork "/run/openvswitch/$1.owner" "$@" -vsyslog:off --pidfile
