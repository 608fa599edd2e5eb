#!/usr/bin/env bash
# The soak's pod: runs dizzy, samples the platform beside it, and leaves files in /reports/$RUN. It judges nothing.
# The ConfigMap dizzy-soak-config sets its variables. It exits as dizzy does.
set -uo pipefail

dizzy_pid='' stopped=false

# Once only: a second signal would kill dizzy in the middle of its clean-up.
# shellcheck disable=SC2317,SC2329 # the trap calls it
forward_stop() {
  if [[ $stopped == false && $dizzy_pid ]]; then kill -TERM "$dizzy_pid"; fi
  stopped=true
}
trap forward_stop TERM INT

now() { date -u +%Y-%m-%dT%H:%M:%SZ; }
get() { timeout 30 kubectl get "$@"; }

note_in_meta() {
  META=$(jq ". + $1" <<<"$META")
  echo "$META" >meta.new && mv meta.new meta.json
}

# Appends the rows that a jq program makes of its input to platform/NAME.tsv.
tabulate() {
  local name=$1 moment=$2 program=$3
  jq -r --arg moment "$moment" --argjson wanted "$NAMESPACES" "
    def watched: .metadata.namespace as \$here | if \$wanted == [] then
      [\"kube-system\", \"kube-public\", \"kube-node-lease\", \"default\", \"dizzy\"] | all(. != \$here)
      else \$wanted | any(. == \$here) end;
    .items[] | $program | [\$moment] + . | @tsv" >>"platform/$name.tsv"
}

# shellcheck disable=SC2016 # jq's variables
readonly CONTAINERS='select(watched) | .metadata as $pod
  | (.status.initContainerStatuses // [])[], (.status.containerStatuses // [])[]
  | ([.state.terminated, .lastState.terminated | select(.reason == "OOMKilled") | .finishedAt] | max) as $oom
  | [$pod.namespace, $pod.name, .name, $pod.uid, $pod.ownerReferences[0].kind, .restartCount, $oom]' \
  USAGE='select(watched) | .metadata as $pod | .containers[]
  | [$pod.namespace, $pod.name, .name, .usage.cpu, .usage.memory]' \
  CONDITIONS='. as $object | (.status.conditions // [{}])[]
  | (if (.observedGeneration // infinite) < $object.metadata.generation then "Stale" else .status end) as $status
  | [$object.kind, $object.metadata.namespace, $object.metadata.name, .type, $status, .reason, .message]' \
  OPERATOR_PODS='.items[] | select(.status.phase | . == "Running" or . == "Pending")
  | select("\(.metadata.namespace)/\(.metadata.labels["app.kubernetes.io/name"])" as $id | $operators | any(. == $id))
  | ((.status.podIP // "") | if contains(":") then "[\(.)]" else . end) as $host
  | ([.spec.containers[].ports[]? | select(.name == "metrics") | "\($host):\(.containerPort)"] | first) as $address
  | [.metadata.namespace, .metadata.name, if $host == "" then null else $address end] | @tsv'

scrape_operators() {
  local namespace pod address gauges
  jq -r --argjson operators "$OPERATORS" "$OPERATOR_PODS" | while read -r namespace pod address; do
    gauges=$([[ $address ]] && curl -fsS --noproxy '*' --max-time 5 "http://$address/metrics" |
      grep -E '^(go_goroutines|go_memstats_heap_inuse_bytes|leader_election_master_status)[ {]' | tr '\n' '\t')
    printf '%s\t%s\t%s\t%s\n' "$1" "$namespace" "$pod" "$gauges"
  done >>platform/operators.tsv
}

sample() {
  local pods
  printf '%s\t%s\n' "$1" "$(now)" >>platform/rounds.tsv
  if pods=$(get --raw /api/v1/pods); then
    tabulate containers "$1" "$CONTAINERS" <<<"$pods"
    scrape_operators "$1" <<<"$pods"
  fi
  get --raw /apis/metrics.k8s.io/v1beta1/pods | tabulate usage "$1" "$USAGE"
} 2>>platform/errors.log

# Until its input closes, and then once more.
keep_sampling() {
  local round=1
  while read -r -t "$SAMPLE_INTERVAL" _; (($? > 128)); do sample $((round++)); done
  sample "$round"
}

read_conditions() {
  local kind
  for kind in $KINDS; do
    get "$kind" --all-namespaces --output json | tabulate conditions "$1" "$CONDITIONS"
  done
} 2>>platform/errors.log

run_dizzy() {
  local arguments
  mapfile -t arguments <<<"$DIZZY_ARGUMENTS"
  /tools/dizzy "$SERVICE" chaos "${arguments[@]}" >>dizzy.log 2>&1 3>&- &
  dizzy_pid=$!
  if [[ $stopped == true ]]; then kill -TERM "$dizzy_pid"; fi
  echo "runner: dizzy started"
  # A signal interrupts the wait, and dizzy goes on to clean up.
  while kill -0 "$dizzy_pid" 2>/dev/null; do wait "$dizzy_pid"; done
  wait "$dizzy_pid"
}

render_reports() {
  local records=(run-*.json) form
  [[ -f ${records[0]} ]] || return
  for form in json:json html:html table:txt; do
    /tools/dizzy "$SERVICE" report --run "${records[0]}" --format "${form%:*}" >"dizzy-report.${form#*:}"
  done
} 2>>platform/errors.log

free_kib=$(df -Pk /reports | awk 'NR == 2 { print $4 }')
if ((free_kib < 512 * 1024)); then
  echo "runner: /reports has $((free_kib / 1024)) MiB free, and a run needs 512: remove old runs"
  exit 1
fi
mkdir "/reports/$RUN" "/reports/$RUN/platform" && cd "/reports/$RUN" && mkfifo /tmp/dizzy-runs || exit 1
cp /scenario/scenario.yaml .
note_in_meta "{startedAt: \"$(now)\"}"
: >dizzy.log
tail -n +1 -f dizzy.log &

read_conditions start
sample 0
keep_sampling </tmp/dizzy-runs &
sampler=$!
exec 3>/tmp/dizzy-runs

run_dizzy
code=$?
dizzy_pid=''
note_in_meta "{exitCode: $code, stopped: $stopped}"
exec 3>&-
render_reports
while kill -0 "$sampler" 2>/dev/null; do wait "$sampler"; done
read_conditions end
note_in_meta "{finishedAt: \"$(now)\"}"
echo "runner: dizzy exited with $code; the files are in /reports/$RUN"
exit "$code"
