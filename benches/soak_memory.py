"""The runner's memory over a soak's history that is fed at speed.

Two pods on a sandbox print the probe lines of a guest with a clock that races, while a plan of
faults that do nothing is played. A 12-hour history is compared with one of an hour.
Usage: soak_memory.py LABRIG   (as root)
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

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
    signal("pods", || ready("")),
]);
"""


@dataclass
class Measured:
    samples: int
    faults: int
    peak_mib: float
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
    # A tenth more, for the lines that the kubelet's log rotation loses.
    seconds = hours * LINES_AN_HOUR * 11 // 10 // LINES_A_SECOND
    count = hours * FAULTS_AN_HOUR
    fault = {"name": "nothing", "target": 0, "delay": 0, "hold": 0, "recovery": 60}
    step = {"faults": [fault], "length": 0, "pause": 0}
    steps = [
        {"index": number + 1, "offset": number * seconds // count, **step}
        for number in range(count)
    ]
    head = {"version": 1, "seed": 0, "catalogue": "catalogue.rhai", "settings": {}}
    return json.dumps({**head, "duration": seconds, "tail": 1, "steps": steps})


def measure(labrig: str, directory: Path, hours: int) -> Measured:
    (directory / "plan.json").write_text(plan(hours))
    out = directory / f"{hours}h"
    command = [labrig, "soak", "--replay", "plan.json", "--target", "sandbox"]
    with (directory / f"{hours}h.log").open("w") as log:
        soak = subprocess.Popen(
            [*command, "--out", out], cwd=directory, stdout=log, stderr=log
        )
        _, _, usage = os.wait4(soak.pid, 0)
    with (out / "events.jsonl").open() as events:
        samples = sum('"event":"sampled"' in line for line in events)
    if samples < 2 * hours * LINES_AN_HOUR:
        sys.exit(f"only {samples} samples arrived for {hours} h: too slow a machine")
    faults = len(json.loads((out / "verdict.json").read_text())["faults"])
    report = (out / "report.html").stat().st_size
    return Measured(samples, faults, usage.ru_maxrss / 1024, report / 1000)


def main() -> None:
    labrig = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.environ["LABRIG_SANDBOX"] = str(directory / "sandbox")
        (directory / "catalogue.rhai").write_text(CATALOGUE)
        (directory / "guests.json").write_text(guests())
        up = ["sandbox", "up", "--nodes", "1", "--owner", str(os.getpid())]
        apply = ["apply", "-f", "guests.json", "--wait", "--target", "sandbox"]
        try:
            for arguments in (up, apply):
                subprocess.run(
                    [labrig, *arguments], cwd=directory, check=True, stdout=sys.stderr
                )
            began = time.monotonic()
            results = {hours: measure(labrig, directory, hours) for hours in (1, 12)}
        finally:
            subprocess.run([labrig, "sandbox", "down"], check=True)
    for hours, each in results.items():
        print(
            f"{hours:2} h: {each.samples} samples, {each.faults} faults, "
            f"peak {each.peak_mib:.1f} MiB, report.html {each.report_kb:.0f} kB"
        )
    ratio = results[12].peak_mib / results[1].peak_mib
    print(f"12 h over 1 h: {ratio:.2f}, fed in {time.monotonic() - began:.0f} s")
    if results[12].peak_mib >= LIMIT_MIB:
        sys.exit(f"the peak is not under {LIMIT_MIB} MiB")


if __name__ == "__main__":
    main()
