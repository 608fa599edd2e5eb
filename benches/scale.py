"""How labrig's cost grows with a script's waits and a history's runs, as ratios.

Usage: scale.py LABRIG
"""

import json
import os
import sys
from pathlib import Path

from harness import cost_of, in_turn, output_of, sandbox
from speed import config_maps

ROUNDS = 5


def script(name: str, text: str) -> Path:
    path = Path(f"{name}.rhai")
    path.write_text(text)
    return path


def met_waits(labrig: str) -> None:
    def repeated(call: str) -> list[str | Path]:
        act = f'object("cm", "maps-1000/map-1").{call}()'
        body = f'task("t", || {{ for i in 0..500 {{ {act}; }} }});'
        return [labrig, "run", script(call, body)]

    wait, get = in_turn([repeated("wait_ready"), repeated("get")], ROUNDS)
    print(
        f"500 waits that are met: {wait.seconds / get.seconds:.2f} times 500 gets"
        f" ({wait.seconds:.2f} s, {get.seconds:.2f} s)"
    )


def staggered_waits(labrig: str) -> None:
    costs = []
    for count in (100, 1000):
        name, last = f"go-{count}", count * 5 + 500
        metadata = f'#{{ name: "{name}", namespace: "maps-1000" }}'
        go = f'#{{ apiVersion: "v1", kind: "ConfigMap", metadata: {metadata} }}'
        wait = f'object("cm", "maps-1000/{name}").wait_exists()'
        text = f"""
            for i in 0..{count} {{
                let n = i;
                task(`t${{n}}`, || {{ sleep(millis(n * 5)); {wait}; }});
            }}
            task("go", || {{ sleep(millis({last})); apply({go}); }});"""
        costs.append(cost_of([labrig, "run", script(name, text)]))
    print(
        f"1,000 waits, one each 5 ms: {costs[1].seconds / costs[0].seconds:.1f} times"
        f" the time of 100 ({costs[1].seconds:.1f} s), and {costs[1].mib:.0f} MiB"
        f" against {costs[0].mib:.0f}"
    )


def history(labrig: str) -> None:
    """Each run has the samples of a 30-minute soak with two guests."""
    output_of([labrig, "run", script("one", 'task("t", || 1);'), "--out", "one"])
    first, *rest = Path("one/events.jsonl").read_text().splitlines()
    sample = {
        "at": "2026-01-01T00:00:00.123456789Z",
        "elapsed_ms": 0,
        "task": "soak",
        "watch": 1,
        "event": "sampled",
        "observer": "lab-guest-ncs8l",
        "sequence": 12345,
        "started_ms": 1767225600123,
        "latency_ms": 12,
        "ok": True,
        "detail": "200",
    }
    samples = [json.dumps(sample, separators=(",", ":"))] * 36_000
    Path("soak.jsonl").write_text("\n".join([first, *samples, *rest, ""]))
    runs = [Path(f"runs/{number}") for number in range(1000)]
    for run in runs:
        run.mkdir(parents=True)
        os.link("soak.jsonl", run / "events.jsonl")
    grep = ["grep", "-vc", '"event":"sampled"']
    own = cost_of([labrig, "history", "--out", "page", *runs])
    peer = cost_of([*grep, *(run / "events.jsonl" for run in runs)])
    few = cost_of([labrig, "history", *runs[:10]])
    print(
        f"a history of 1,000 soaks: {own.seconds / peer.seconds:.2f} of grep's time"
        f" ({own.seconds:.1f} s, {peer.seconds:.1f} s), and {own.mib:.0f} MiB against"
        f" {few.mib:.0f} for 10"
    )


def main() -> None:
    labrig = str(Path(sys.argv[1]).resolve())
    with sandbox(labrig, "--nodes", "0"):
        output_of([labrig, "apply", "-f", config_maps(1000)])
        met_waits(labrig)
        staggered_waits(labrig)
        history(labrig)


if __name__ == "__main__":
    main()
