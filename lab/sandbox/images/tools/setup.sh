#!/bin/sh
# Lets busybox provide every command that no package does: nc, wget, httpd, ps and others.
set -eu

for applet in $(busybox --list); do
  command -v "$applet" >/dev/null || ln -s /bin/busybox "/usr/local/bin/$applet"
done
