"""Opens an issue for each failure of a nightly run, or comments on the one that is open."""

import json
import math
import os
import re
import sys
from collections import defaultdict
from datetime import datetime
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

AUTHOR = "github-actions[bot]"
BODY_BYTES = 60_000
PAGE = 100
LEG = re.compile(r"soak \((\w+)\)")
REQUIRED = ["RUN_ID", "RUN_URL", "REPORTS_DIR", "GH_TOKEN", "GH_REPO"]
API_ERRORS = (OSError, HTTPException, ValueError, KeyError)

Json = dict[str, Any]
# The paragraphs of each issue, by its title. The title is the key from night to night.
Findings = dict[str, list[str]]


def api(path: str, body: Json | None = None) -> Any:
    root = os.environ.get("GITHUB_API_URL", "https://api.github.com")
    headers = {
        "Authorization": f"Bearer {os.environ['GH_TOKEN']}",
        "Accept": "application/vnd.github+json",
        "Content-Type": "application/json",
    }
    data = json.dumps(body).encode() if body else None
    request = Request(f"{root}/repos/{os.environ['GH_REPO']}/{path}", data, headers)
    with urlopen(request, timeout=60) as response:
        return json.load(response)


def listing(path: str, key: str = "") -> list[Json]:
    items: list[Json] = []
    for number in count(1):
        answer = api(f"{path}&per_page={PAGE}&page={number}")
        page = answer[key] if key else answer
        items += page
        if len(page) < PAGE:
            break
    return items


def fenced(text: str) -> str:
    """Indenting keeps every line of the text from closing the fence."""
    return "\n".join(["```text", *(f"    {line}" for line in text.splitlines()), "```"])


def cut(body: str) -> str:
    if len(body.encode()) <= BODY_BYTES:
        return body
    note = "\nThe rest is in the run's artifacts."
    lines = body.encode()[: BODY_BYTES - len(note) - 4].rpartition(b"\n")[0].decode()
    is_in_fence = len(re.findall("^```", lines, re.MULTILINE)) % 2
    return lines + ("\n```" if is_in_fence else "") + note


def title_word(name: str) -> str:
    """A name comes from a report, and goes into a title and a table."""
    return " ".join(re.sub(r"[^\w./:,'-]", " ", name).split())[:200]


def read_leg(directory: Path) -> tuple[Findings, list[str]]:
    """The messages of each failed check or fault, and why else the leg may be red."""
    failed: Findings = defaultdict(list)
    runs = sorted(path for path in directory.glob("*") if path.is_dir())
    remarks = [] if runs else ["The leg left no report."]
    for run in runs:
        try:
            verdict = json.loads((run / "verdict.json").read_bytes())
            for result in verdict["checks"] + verdict["faults"]:
                message = f"{run.name}: {result['name']}: {result.get('detail', '')}"
                if result["verdict"] == "fail":
                    failed[title_word(result["name"])].append(message)
                elif result["verdict"] == "inconclusive":
                    remarks.append(f"Inconclusive: {message}")
        except (OSError, ValueError, KeyError, TypeError) as error:
            remarks.append(f"Unreadable: {run.name}/verdict.json: {error!r}")
    return failed, remarks


def replay(leg: str, directory: Path) -> list[str]:
    command = directory / "replay.txt"
    if not (command.is_file() and (directory / "soak/plan.json").is_file()):
        return []
    steps = [
        f"gh run download {os.environ['RUN_ID']} --name runs-{leg}",
        f".github/leg.sh {leg} deploy",
        command.read_text(errors="replace"),
    ]
    return ["Replay, in a checkout of that commit:", fenced("\n".join(steps))]


def judge_leg(leg: str, job: Json, findings: Findings) -> list[str]:
    """Adds the findings of a leg that did not succeed, and returns what failed."""
    directory = Path(os.environ["REPORTS_DIR"], leg)
    failed, remarks = read_leg(directory)
    # The messages go last, where a cut loses the least.
    head = [describe(job), *replay(leg, directory)]
    for name, messages in failed.items():
        findings[f"Nightly chaos suite {name} is red"] += [
            *head,
            fenced("\n".join(messages)),
        ]
    if not failed or any(remark.startswith("Unreadable") for remark in remarks):
        why = "\n".join(remarks) or "Its reports hold no failure: see the job's log."
        findings[f"Nightly chaos leg {leg} is red"] += [*head, fenced(why)]
    return list(failed)


def describe(job: Json) -> str:
    return f"Job: [{job['name']}]({job['html_url']})\nResult: {job['conclusion']}"


def seconds(job: Json) -> float:
    if not (job.get("started_at") and job.get("completed_at")):
        return 0
    start, end = (
        datetime.fromisoformat(job[f]) for f in ("started_at", "completed_at")
    )
    return max(0, (end - start).total_seconds())


def judge(jobs: list[Json], budget: int) -> tuple[Findings, str]:
    """The findings, and the table of the legs."""
    findings: Findings = defaultdict(list)
    rows = []
    for job in jobs:
        if (match := LEG.fullmatch(job["name"])) and job["conclusion"] != "skipped":
            is_green = job["conclusion"] == "success"
            failed = [] if is_green else judge_leg(match[1], job, findings)
            minutes = math.ceil(seconds(job) / 60)
            cells = [match[1], job["conclusion"], minutes, ", ".join(failed)]
            rows.append("| " + " | ".join(map(str, cells)) + " |")
    if not rows:
        builds = [
            j for j in jobs if j["name"] == "build" and j["conclusion"] != "success"
        ]
        blame = describe(builds[0]) if builds else "Result: skipped"
        findings["Nightly chaos run is red"] += ["No leg ran.", blame]
    own = math.ceil(sum(seconds(j) for j in jobs if "self-hosted" in j["labels"]) / 60)
    total = f"Self-hosted runners: {own} of {budget} minutes."
    if own > budget:
        findings["Nightly chaos run is over its runner budget"].append(total)
    head = ["| Leg | Conclusion | Minutes | Failed |", "|---|---|---|---|"]
    return findings, "\n".join([*head, *rows, "", total])


def file_issues(findings: Findings) -> bool:
    """Tries each, and returns whether all were filed."""
    issues = listing("issues?state=open") if findings else []
    ours = [
        i for i in issues if i["user"]["login"] == AUTHOR and "pull_request" not in i
    ]
    origin = f"Run: {os.environ['RUN_URL']}\nCommit: {os.environ.get('REPORT_SHA', 'unknown')}"
    all_filed = True
    for title, paragraphs in findings.items():
        body = cut("\n\n".join([origin, *paragraphs]))
        numbers = [issue["number"] for issue in ours if issue["title"] == title]
        try:
            if numbers:
                api(f"issues/{min(numbers)}/comments", {"body": body})
            else:
                api("issues", {"title": title, "body": body})
            print(f"{'Commented on' if numbers else 'Opened'}: {title}")
        except API_ERRORS as error:
            print(f"Not filed: {title}: {error}", file=sys.stderr)
            all_filed = False
    return all_filed


def main() -> None:
    if missing := [name for name in REQUIRED if not os.environ.get(name)]:
        sys.exit(f"Not set: {', '.join(missing)}")
    run, budget = os.environ["RUN_ID"], os.environ.get("BUDGET_MINUTES") or "600"
    if not (run.isdecimal() and budget.isdecimal()):
        sys.exit("RUN_ID and BUDGET_MINUTES must be whole numbers")
    try:
        jobs = listing(f"actions/runs/{run}/jobs?filter=latest", "jobs")
        findings, table = judge(jobs, int(budget))
        print(table)
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "a") as out:
                print(table, file=out)
        sys.exit(0 if file_issues(findings) else 1)
    except API_ERRORS as error:
        sys.exit(f"Nothing was filed: {error!r}")


if __name__ == "__main__":
    main()
