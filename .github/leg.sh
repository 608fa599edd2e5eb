#!/usr/bin/env bash
# One stage of one leg of the nightly workflow. Each labrig run gets a directory below RUNS_DIR/LEG.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ ! "$*" =~ ^(sandbox|kind)\ (deploy|soak|clean)$ ]]; then
  echo "usage: $0 sandbox|kind deploy|soak|clean" >&2
  exit 2
fi
leg=$1 stage=$2
runs=${RUNS_DIR:-_output/runs}/$leg
mkdir -p "$runs"

labrig=$(command -v labrig)
as_root=()
if [[ $leg == sandbox ]] && ((EUID != 0)); then
  as_root=(sudo --preserve-env=GITHUB_STEP_SUMMARY)
fi

# SIGTERM comes before the workflow's own timeout, which would leave no time to lift the faults and report.
within() {
  "${as_root[@]}" timeout --foreground --kill-after 12m "$1" "$labrig" "${@:2}"
}

deploy_sandbox() {
  within 20m sandbox up --nodes 2
  within 60m run sandbox-lab --set OPENSTACK=true --out "$runs/deploy"
}

deploy_kind() {
  local flag
  for flag in CONTROLPLANE MESSAGING NFS OVN_KERNEL_MODULES CHAOS_MESH DIZZY METRICS_SERVER; do
    export "WITH_$flag=true"
  done
  within 45m up --target kind --out "$runs/deploy"
  within 50m run chaos-lab --target kind --out "$runs/chaos-lab"
}

soak() {
  local duration=${DURATION:-$1} arguments=(--target "$leg" soak "${@:2}")
  # The issue of a red night quotes this.
  echo "labrig ${arguments[*]} --replay $leg/soak/plan.json" >"$runs/replay.txt"
  within 70m "${arguments[@]}" --duration "$duration" ${SEED:+--seed "$SEED"} --out "$runs/soak"
}

# Goes on after a failure, and then fails.
clean() {
  local status=0 events
  # Only a soak leaves faults, and without one there may be no cluster to ask.
  if [[ -d $runs/soak ]]; then
    within 5m --target "$leg" recover || status=1
  fi
  within 10m "$@" || status=1
  for events in "$runs"/*/events.jsonl; do
    # A killed run has no reports yet. The exit code is that run's verdict.
    if [[ -f $events && ! -f ${events%/*}/report.html ]]; then
      within 2m report "${events%/*}" || true
    fi
  done
  "${as_root[@]}" chown -R "$EUID" "$runs" || status=1
  return "$status"
}

case $leg-$stage in
  sandbox-deploy) deploy_sandbox ;;
  sandbox-soak) soak 30m --catalogue metadata ;;
  sandbox-clean) clean sandbox down ;;
  kind-deploy) deploy_kind ;;
  kind-soak)
    soak 42m --catalogue control-plane --load dizzy --set CHAOS_RANDOM_ENV=ci \
      --set DIZZY_SCENARIO=overlays/kind/chaos-lab/dizzy-scenario.yaml
    ;;
  kind-clean) clean down --target kind --out "$runs/teardown" ;;
esac
