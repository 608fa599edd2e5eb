#!/bin/sh
# Serves one OVN database, standalone, from a file that outlives the pod.
# Usage: database.sh nb|sb PORT
set -eu
kind=$1 port=$2
file=/var/lib/ovn/ovn${kind}_db.db

# After a forced delete, the old pod's server lives on for a moment.
exec 9>"$file.owner"
flock 9
if [ ! -e "$file" ]; then
  rm -f "$file.new"
  ovsdb-tool create "$file.new" "/usr/share/ovn/ovn-$kind.ovsschema"
  # ovn-controller crashes if it connects before northd has made this row.
  [ "$kind" != sb ] ||
    ovsdb-tool transact "$file.new" '["OVN_Southbound", {"op": "insert", "table": "SB_Global", "row": {}}]'
  mv "$file.new" "$file"
fi
mkdir -p /run/ovn
exec ovsdb-server "$file" -vsyslog:off --remote="ptcp:$port" --remote="punix:/run/ovn/ovn${kind}_db.sock" \
  --unixctl="/run/ovn/ovn${kind}_db.ctl"
