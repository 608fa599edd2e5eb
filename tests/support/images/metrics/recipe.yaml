# A real Prometheus, and Python for the stand-ins that run in pods.
name: localhost/labrig/test-metrics:1
suite: bookworm
packages:
  - prometheus
  - python3
  - python3-yaml
