"""The whole deploy against its critical path, and against its tasks one at a time.

The controllers are the stand-ins of tests/support/stack, and a release takes a fixed
time. The critical path is the longest chain through the task graph, with the times
that the tasks took in that run.

Usage: deploy.py LABRIG CORPUS
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from harness import cost_of, output_of, sandbox

RELEASE_SECONDS = 3
SUPPORT = Path(__file__).resolve().parent.parent / "tests/support"


@contextlib.contextmanager
def stand_ins(corpus: Path) -> Iterator[None]:
    command: list[str | Path] = [sys.executable, "-B", "-m", "stack", "--platform"]
    command += ["--kubeconfig", os.environ["KUBECONFIG"], "--corpus", corpus]
    command += ["--state", Path("stand-ins").resolve(), f"--delay={RELEASE_SECONDS}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=SUPPORT, stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        os.environ.update(json.loads(process.stdout.readline())["env"])
        try:
            yield
        finally:
            process.stdin.close()


def critical_seconds(run: Path) -> float:
    with (run / "events.jsonl").open() as events:
        follows: dict[str, list[str]] = json.loads(events.readline())["tasks"]
    tasks = json.loads((run / "verdict.json").read_text())["tasks"]
    took: dict[str, int] = {task["name"]: task["duration_ms"] for task in tasks}

    @cache
    def chain(task: str) -> int:
        return took[task] + max(map(chain, follows[task]), default=0)

    return max(map(chain, follows)) / 1000


def deploy(labrig: str, corpus: Path, *options: str) -> tuple[float, float]:
    """Its time and its critical path, on a new cluster."""
    with sandbox(labrig, "--nodes", "0") as here, stand_ins(corpus):
        up = ["env", f"LABRIG_STATE={here}/state", "OPERATOR_REGISTRY_URL=", labrig]
        up += ["up", "--target", "external", "--yes", "--out", "run", *options]
        return cost_of(up).seconds, critical_seconds(Path("run"))


def main() -> None:
    labrig, corpus = (Path(argument).resolve() for argument in sys.argv[1:])
    os.environ["LABRIG_TEST_VAULT"] = output_of([SUPPORT.parent / "vault", labrig])
    seconds, critical = deploy(str(labrig), corpus)
    serial, _ = deploy(str(labrig), corpus, "--jobs", "1")
    print(
        f"the whole deploy: {seconds:.1f} s, {seconds - critical:.2f} s over its"
        f" critical path, where {critical * 0.05 + 2:.1f} s are allowed;"
        f" {seconds / serial:.2f} of one task at a time ({serial:.1f} s)"
    )


if __name__ == "__main__":
    main()
