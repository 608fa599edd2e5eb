"""The runner's memory over a soak's history that is fed at speed.

Two pods on a sandbox print the probe lines of a guest with a clock that races, while a plan of
faults that do nothing is played. A 12-hour history is compared with one of an hour.
Usage: soak_memory.py LABRIG   (as root)
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import Cost, cost_of, output_of, sandbox

LINES_AN_HOUR = 36_000
FAULTS_AN_HOUR = 33
LINES_A_SECOND = 2_000
LIMIT_MIB = 100

GUEST = f"""
$| = 1; my $line = 0;
while (1) {{
    for (1..{LINES_A_SECOND // 20}) {{ $line++; print "probe $line ${{line}}00 7 ok 200\\n" }}
    select(undef, undef, undef, 0.05);
}}"""

CATALOGUE = """
import "lib/soak" as soak;
soak::fault("nothing", #{ recovery: "60s" }, |plan| disturb("nothing", || (), || true));
soak::declare(#{}, || [
    probe_log(objects("Pod", #{ namespace: "bench" })),
    signal("pods", || ready(""), millis(50)),
]);
"""


@dataclass
class Measured:
    samples: int
    faults: int
    cost: Cost
    report_kb: float


def guests() -> str:
    labels = {"app": "guest"}
    container = {
        "name": "guest",
        "image": "localhost/labrig/tools:1",
        "command": ["perl", "-e", GUEST],
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    items = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "bench"}},
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": "guest", "namespace": "bench"},
            "spec": {
                "replicas": 2,
                "selector": {"matchLabels": labels},
                "template": template,
            },
        },
    ]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": items})


def plan(hours: int) -> str:
    # Half as long again, for a busy machine and for lines that log rotation loses.
    seconds = hours * LINES_AN_HOUR * 3 // 2 // LINES_A_SECOND
    count = hours * FAULTS_AN_HOUR
    fault = {"name": "nothing", "target": 0, "delay": 0, "hold": 0, "recovery": 60}
    step = {"faults": [fault], "length": 0, "pause": 0}
    steps = [
        {"index": number + 1, "offset": number * seconds // count, **step}
        for number in range(count)
    ]
    head = {"version": 1, "seed": 0, "catalogue": "catalogue.rhai"}
    # Settling takes real time, whatever the guests' clocks say.
    head["settings"] = {"SOAK_SETTLE": "200ms"}
    return json.dumps({**head, "duration": seconds, "tail": 1, "steps": steps})


def measure(labrig: str, hours: int) -> Measured:
    Path("plan.json").write_text(plan(hours))
    out = Path(f"{hours}h")
    # A lost line leaves a fault unjudged, which takes nothing from the load.
    cost = cost_of([labrig, "soak", "--replay", "plan.json", "--out", out], (0, 3))
    with (out / "events.jsonl").open() as events:
        samples = sum('"event":"sampled"' in line for line in events)
    if samples < 2 * hours * LINES_AN_HOUR:
        sys.exit(f"only {samples} samples arrived for {hours} h: too slow a machine")
    faults = len(json.loads((out / "verdict.json").read_text())["faults"])
    return Measured(samples, faults, cost, (out / "report.html").stat().st_size / 1000)


def main() -> None:
    labrig = str(Path(sys.argv[1]).resolve())
    with sandbox(labrig, "--nodes", "1"):
        Path("catalogue.rhai").write_text(CATALOGUE)
        output_of([labrig, "apply", "-f", "-", "--wait"], guests())
        results = {hours: measure(labrig, hours) for hours in (1, 12)}
    for hours, each in results.items():
        print(
            f"{hours} h in {each.cost.seconds:.0f} s: {each.samples} samples, "
            f"{each.faults} faults, peak {each.cost.mib:.1f} MiB, "
            f"report.html {each.report_kb:.0f} kB"
        )
    print(f"12 h over 1 h: {results[12].cost.mib / results[1].cost.mib:.2f}")
    if results[12].cost.mib >= LIMIT_MIB:
        sys.exit(f"the peak is not under {LIMIT_MIB} MiB")


if __name__ == "__main__":
    main()
