# The root file system of every node, and also the image of pause containers and probes.
name: localhost/labrig/tools:1
suite: bookworm
packages:
  - busybox
  - containerd
  - containernetworking-plugins
  - iproute2
  - iptables
  - nftables
  - runc
