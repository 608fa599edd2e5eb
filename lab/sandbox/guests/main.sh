#!/bin/sh
# Gives this node a network with one guest, which then asks for its metadata for ever.
set -eu
trap 'exit 0' TERM

sh /scripts/guest.sh create-network "$NODE_NAME"
sh /scripts/guest.sh plug "$NODE_NAME" "$NODE_NAME" 10
id=$(sh /scripts/guest.sh id "$NODE_NAME")
echo "guest $id"
# As a child, so that `kubectl exec` lands on the node's network and can add more guests.
sh /scripts/guest.sh probe "$NODE_NAME" --mark /tmp/answered &
wait $!
