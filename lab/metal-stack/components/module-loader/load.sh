#!/bin/bash
# Loads each module named in the arguments into the node's kernel. $0 is the prefix of the log line.
set -euo pipefail
loaded=
while (($#)); do
  if ! modprobe "$1"; then
    echo "$0: cannot load $1 from /lib/modules/$(uname -r)" >&2
    exit 1
  fi
  loaded+=$1
  shift
  case $# in
    0) ;;
    1) loaded+=" and " ;;
    *) loaded+=", " ;;
  esac
done
echo "$0: $loaded are loaded"
