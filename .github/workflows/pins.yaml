# Finds a chart or an image that has gone before a user does. See docs/cobaltcore/deploy.md#pins.
name: Pins

on:
  schedule:
    - cron: "43 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  pins:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      REGISTRY_TIMEOUT: 2m
      WITH_CONTROLPLANE: "true"
      WITH_CHAOS_MESH: "true"
      WITH_DIZZY: "true"
      WITH_MESSAGING: "true"
      WITH_NFS: "true"
      WITH_PROMETHEUS: "true"
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - id: build
        run: |
          cargo build --locked
          target/debug/labrig sandbox tools >>"$GITHUB_PATH"
      - name: kind
        run: target/debug/labrig doctor --pins --target kind
        env:
          WITH_FRR_K8S: "true"
          WITH_METRICS_SERVER: "true"
          WITH_VPA: "true"
      - name: The lab
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: target/debug/labrig doctor --pins --target external
        env:
          WITH_CEPH: "true"
