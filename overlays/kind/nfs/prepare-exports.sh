#!/bin/sh
# Lays out the claim mounted at $1: the shares under exports/, Ganesha's client records under ganesha/.
set -eu
claim=$1
cd "$claim"
mkdir -p exports ganesha
chmod 0700 ganesha

# An older server exported the claim's root. Keep what it wrote, and overwrite nothing.
for name in * .[!.]* ..?*; do
  case $name in exports | ganesha | lost+found) continue ;; esac
  [ -e "$name" ] || [ -L "$name" ] || continue
  if [ ! -e "exports/$name" ]; then
    mv -- "$name" exports/
    echo "prepare-exports: moved $name into exports/"
  elif ! rmdir -- "$name" 2>/dev/null; then
    echo "prepare-exports: $claim/$name and $claim/exports/$name both exist; move one of them away" >&2
    exit 1
  fi
done

# 42424 is the user of the Cinder pods.
for share in exports/volumes exports/backups; do
  mkdir -p "$share"
  chown 42424:42424 "$share"
  chmod 0770 "$share"
done
echo "prepare-exports: exports/volumes and exports/backups are 42424:42424 0770"
