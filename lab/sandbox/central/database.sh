#!/bin/sh
# Serves one OVN database from a file that outlives the pod: standalone, or where its clients use TLS as a Raft member.
# Usage: database.sh nb|sb PORT
set -eu
kind=$1 port=$2
file=/var/lib/ovn/ovn${kind}_db.db
protocol=${OVN_SB_CONNECTION%%:*}

raft_address() {
  echo "ssl:controlplane-ovn-$kind-$1.controlplane-ovn-$kind.openstack.svc.cluster.local:$((port + 2))"
}

# After a forced delete, the old pod's server lives on for a moment.
exec 9>"$file.owner"
flock 9
if [ ! -e "$file" ]; then
  rm -f "$file.new" "$file.raft"
  ovsdb-tool create "$file.new" "/usr/share/ovn/ovn-$kind.ovsschema"
  # ovn-controller crashes if it connects before northd has made this row.
  [ "$kind" != sb ] ||
    ovsdb-tool transact "$file.new" '["OVN_Southbound", {"op": "insert", "table": "SB_Global", "row": {}}]'
  member=$(sed 's/.*-//' /etc/hostname)
  if [ "$protocol" = ssl ]; then
    if [ "$member" = 0 ]; then
      # With the default of 1 s, a busy machine would hold elections of its own.
      ovsdb-tool --election-timer=3000 create-cluster "$file.raft" "$file.new" "$(raft_address 0)"
    else
      ovsdb-tool join-cluster "$file.raft" "$(ovsdb-tool db-name "$file.new")" \
        "$(raft_address "$member")" "$(raft_address 0)"
    fi
    mv "$file.raft" "$file.new"
  fi
  mv "$file.new" "$file"
fi
mkdir -p /run/ovn
exec ovsdb-server "$file" -vsyslog:off --remote="p$protocol:$port" --remote="punix:/run/ovn/ovn${kind}_db.sock" \
  --unixctl="/run/ovn/ovn${kind}_db.ctl" -p /etc/ovn/tls/tls.key -c /etc/ovn/tls/tls.crt -C /etc/ovn/tls/ca.crt
