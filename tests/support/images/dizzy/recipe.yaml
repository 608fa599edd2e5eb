# Stands in for dizzy's image and for the runner's, and carries the real VictoriaMetrics.
name: localhost/labrig/test-dizzy:1
suite: trixie
packages: [curl, jq, kubectl, python3, victoria-metrics]
