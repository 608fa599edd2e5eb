# Two soaks a night, and an issue for each first cause. See docs/cobaltcore/nightly.md.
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
  actions: read
  contents: read
  issues: write

# Two runs at once would each open the same issue.
concurrency: nightly

env:
  SOAK_SEED: ${{ inputs.seed || github.run_id }}
  FILES_ISSUES: ${{ github.event_name == 'schedule' }}

jobs:
  sandbox:
    runs-on: ubuntu-24.04
    # Above the sum of the steps' own, so that the last one always gets its turn.
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: ./
      # If this fails, so does the deploy, which files the issue.
      - run: sudo --set-home "$(command -v labrig)" sandbox up --nodes 2
        timeout-minutes: 20
        continue-on-error: true
      - uses: ./
        with:
          name: sandbox-deploy
          run: run sandbox-lab OPENSTACK=true
          timeout: 60m
          sudo: true
          issues: ${{ env.FILES_ISSUES }}
      - uses: ./
        with:
          name: sandbox-soak
          run: soak --catalogue metadata --duration 30m
          lab: --target sandbox
          timeout: 70m
          shrink: 60m
          sudo: true
          issues: ${{ env.FILES_ISSUES }}
      - if: always()
        run: sudo --set-home "$(command -v labrig)" sandbox down

  size:
    runs-on: ${{ vars.KIND_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 5
    outputs:
      fits: ${{ steps.memory.outputs.fits }}
    steps:
      - id: memory
        run: |
          has=$(awk '/^MemTotal:/ {print int($2 / 1048576)}' /proc/meminfo)
          if ((has >= NEEDS)); then
            echo fits=true >>"$GITHUB_OUTPUT"
          else
            why="The kind leg is skipped: it needs $NEEDS GiB of memory, and this runner has $has. Set KIND_RUNNER to a larger one."
            echo "::notice::$why"
            echo "$why" >>"$GITHUB_STEP_SUMMARY"
          fi
        env:
          NEEDS: 22

  kind:
    needs: size
    if: needs.size.outputs.fits == 'true'
    runs-on: ${{ vars.KIND_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 350
    env:
      KORC_COMMIT: ${{ vars.KORC_COMMIT }}
      KORC_IMAGE_DIGEST: ${{ vars.KORC_IMAGE_DIGEST }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - uses: helm/kind-action@1544676c07bb3570fcb70166beaa07c4528fd4aa # v1.15.1
        with: {version: v0.33.0, install_only: true, cluster_name: cobaltcore, ignore_failed_clean: true}
      - uses: ./
        with:
          name: kind-deploy
          run: >-
            up WITH_CONTROLPLANE=true WITH_MESSAGING=true WITH_NFS=true WITH_OVN_KERNEL_MODULES=true
            WITH_CHAOS_MESH=true WITH_DIZZY=true WITH_METRICS_SERVER=true
          lab: --target kind
          timeout: 45m
          issues: ${{ env.FILES_ISSUES }}
      - uses: ./
        with:
          name: kind-chaos-lab
          run: run chaos-lab
          lab: --target kind
          timeout: 50m
          issues: ${{ env.FILES_ISSUES }}
      - uses: ./
        with:
          name: kind-soak
          run: >-
            soak --catalogue control-plane --duration 42m --load dizzy --set CHAOS_RANDOM_ENV=ci
            --set DIZZY_SCENARIO=overlays/kind/chaos-lab/dizzy-scenario.yaml
          lab: --target kind
          timeout: 70m
          shrink: 60m
          issues: ${{ env.FILES_ISSUES }}
      - if: always()
        uses: ./
        with:
          name: kind-teardown
          run: down
          lab: --target kind
          timeout: 10m
          issues: ${{ env.FILES_ISSUES }}
