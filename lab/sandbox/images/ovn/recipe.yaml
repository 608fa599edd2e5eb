# OVN, Open vSwitch and neutron-ovn-metadata-agent.
name: localhost/labrig/ovn:1
suite: bookworm
packages:
  - curl
  - ethtool
  - haproxy
  - iproute2
  # On the userspace datapath the agent adds a checksum rule, and starts no proxy if it cannot.
  - iptables
  - openvswitch-switch
  - ovn-central
  - ovn-host
  - procps
  - python3-venv
