# Input for `dizzy mix chaos`, not a manifest: six servers, which fit a project's default quotas.
name: lab-soak
seed: 42
image: cirros-kvm
flavor: hvo-smoke-test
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
    # Both need ssh between the hosts, and the compute image has no client.
    resize_flavor: ""
    cold_migration: false
