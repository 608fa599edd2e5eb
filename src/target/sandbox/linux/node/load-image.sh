#!/bin/sh
# Runs on a node: imports an image's placeholder, and points its snapshot at the unpacked image.
set -eu
store=$1 key=$2 name=$3
export CONTAINERD_NAMESPACE=k8s.io

exec 9>/run/load-image.lock
flock 9
ctr images import "$store/$key/placeholder.tar"
for marker in /var/lib/containerd/*.overlayfs/snapshots/*/fs/"labrig-$key"; do
  # An image that was loaded before has no marker left.
  [ -e "$marker" ] || continue
  rm "$marker"
  rmdir "${marker%/*}"
  ln -s "$store/$key/rootfs" "${marker%/*}"
done
# The name comes last, so that no pod starts from the empty layer.
ctr images tag --force "localhost/labrig/placeholder:$key" "$name"
