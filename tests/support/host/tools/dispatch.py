"""Runs one call under the state's lock, and appends it to calls.jsonl."""

import fcntl
import json
import os
import sys
from pathlib import Path

from . import engine, kind, modules
from .call import Call, Failure, Obj, Rejected, parse, setting


def empty_state() -> Obj:
    shelves = ("containers", "volumes", "networks")
    engines: Obj = {
        name: {shelf: {} for shelf in shelves} for name in ("docker", "podman")
    }
    return {**engines, "modules": [], "packages": []}


def sudo(call: Call, argv: list[str]) -> None:
    given = parse(
        argv, "non-interactive,n validate,v preserve-env,E", interspersed=False
    )
    if "non-interactive" not in given.flags:
        raise Rejected("sudo: without -n it may wait for a password")
    command = given.words
    while command and (command[0] == "env" or "=" in command[0]):
        command = command[1:]
    if command not in ([], ["true"]):
        run(call, command)


def run(call: Call, argv: list[str]) -> None:
    tool, rest = argv[0], argv[1:]
    for prefix in map(str.split, setting("FAIL")):
        if argv[: len(prefix)] == prefix:
            raise Failure(f"{' '.join(prefix)}: made to fail by STANDIN_FAIL")
    if tool in ("docker", "podman"):
        engine.Engine(call, tool).run(rest)
        return
    tools = {
        "kind": kind.run,
        "sudo": sudo,
        "modprobe": modules.modprobe,
        "apt-get": modules.apt_get,
    }
    if tool not in tools:
        raise Rejected(f"{tool}: command not found")
    tools[tool](call, rest)


def main(argv: list[str]) -> int:
    folder = Path(os.environ["STANDIN_STATE"])
    folder.mkdir(parents=True, exist_ok=True)
    stored = folder / "host.json"
    with (folder / "calls.jsonl").open("a") as calls:
        fcntl.flock(calls, fcntl.LOCK_EX)
        state = json.loads(stored.read_text()) if stored.exists() else empty_state()
        provider = os.environ.get("KIND_EXPERIMENTAL_PROVIDER")
        call = Call(state, {"argv": argv, "provider": provider, "exit": 0})
        try:
            run(call, argv)
        except Failure as failure:
            call.record |= {"exit": 1, "error": str(failure)}
            print(failure, file=sys.stderr)
            if isinstance(failure, Rejected):
                with (folder / "violations.log").open("a") as violations:
                    print(f"{json.dumps(argv)}: {failure}", file=violations)
        stored.write_text(json.dumps(state, indent=1))
        print(json.dumps(call.record), file=calls)
    sys.stdout.write("".join(call.output))
    return int(call.record["exit"])
