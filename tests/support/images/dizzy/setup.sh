#!/bin/sh
# Puts the stand-in where dizzy's image has the binary.
set -eu

install -m 0755 dizzy.py /usr/local/bin/dizzy
