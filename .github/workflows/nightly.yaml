# Two soaks a night, and an issue for each failure. See docs/nightly.md.
name: Nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      seed:
        description: The seed of both soaks. By default the run's id
        type: string

permissions:
  contents: read

# Two runs at once would each open the same issue.
concurrency: nightly

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - run: cargo build --locked --release
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: labrig, path: target/release/labrig, if-no-files-found: error, overwrite: true, retention-days: 14}

  soak:
    # red_night.py finds the legs by this name.
    name: soak (${{ matrix.leg }})
    needs: build
    strategy:
      fail-fast: false
      matrix:
        leg: [sandbox, kind]
    runs-on: ${{ matrix.leg == 'kind' && vars.KIND_RUNNER || 'ubuntu-24.04' }}
    # Above the sum of the steps' own, so that the last ones always get their turn.
    timeout-minutes: 240
    env:
      LEG: ${{ matrix.leg }}
      SEED: ${{ inputs.seed || github.run_id }}
      KORC_COMMIT: ${{ vars.KORC_COMMIT }}
      KORC_IMAGE_DIGEST: ${{ vars.KORC_IMAGE_DIGEST }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with: {name: labrig, path: _output/bin}
      - run: chmod +x _output/bin/labrig && echo "$PWD/_output/bin" >>"$GITHUB_PATH"
      - if: matrix.leg == 'kind'
        uses: helm/kind-action@1544676c07bb3570fcb70166beaa07c4528fd4aa # v1.15.1
        with: {version: v0.33.0, install_only: true, cluster_name: cobaltcore, ignore_failed_clean: true}
      - name: Deploy
        timeout-minutes: 110
        run: .github/leg.sh "$LEG" deploy
      - name: Soak
        timeout-minutes: 85
        run: .github/leg.sh "$LEG" soak
      - name: Recover and tear down
        if: always()
        timeout-minutes: 30
        run: .github/leg.sh "$LEG" clean
      - if: always()
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with: {name: "runs-${{ matrix.leg }}", path: _output/runs, overwrite: true, retention-days: 14}

  issues:
    needs: [build, soak]
    if: ${{ !cancelled() && github.event_name == 'schedule' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      actions: read
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      # A report that is missing is a finding of the next step.
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        continue-on-error: true
        with: {pattern: runs-*, merge-multiple: true, path: _output/runs}
      - run: python3 .github/red_night.py
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          RUN_ID: ${{ github.run_id }}
          RUN_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
          REPORT_SHA: ${{ github.sha }}
          REPORTS_DIR: _output/runs
