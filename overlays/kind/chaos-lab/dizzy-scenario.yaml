# Input for `dizzy mix chaos`, not a manifest: the lab's load, with the image and the flavor of seed.py.
name: chaos-lab
seed: 42
image: chaos-lab
flavor: chaos-lab
resources: {servers: 6}
chaos: {duration: 6h, parallel: {max: 4}}
personas:
  ci:
    share: 0.5
    interval: {min: 100ms, max: 1s}
    churn_ratio: 0.5
    target_fill: 0.6
    networks: 2
    volumes_per_server: {min: 0, max: 1}
    volume_gib: {min: 1, max: 2}
  gardener:
    share: 0.3
    interval: {min: 10s, max: 1m}
    clusters: 1
    policy: soft-anti-affinity
    volume_gib: {min: 1, max: 2}
  legacy:
    share: 0.2
    interval: {min: 10s, max: 1m}
    networks: 1
    ports_per_server: {min: 0, max: 1}
    volumes_per_server: {min: 1, max: 2}
    volume_gib: {min: 1, max: 2}
    # There is one host and one flavor.
    resize_flavor: ""
    cold_migration: false
