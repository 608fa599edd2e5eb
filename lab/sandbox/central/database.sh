#!/bin/sh
# Serves one OVN database, standalone, from a file that outlives the pod.
# Usage: database.sh nb|sb PORT
set -eu
kind=$1 port=$2
file=/var/lib/ovn/ovn${kind}_db.db

# After a forced delete, the old pod's server lives on for a moment.
exec 9>"$file.owner"
flock 9
[ -e "$file" ] || ovsdb-tool create "$file" "/usr/share/ovn/ovn-$kind.ovsschema"
mkdir -p /run/ovn
exec ovsdb-server "$file" -vsyslog:off --remote="ptcp:$port" --remote="punix:/run/ovn/ovn${kind}_db.sock" \
  --unixctl="/run/ovn/ovn${kind}_db.ctl"
