"""One call of a host tool: its state, its record, and strict parsing of its flags."""

import os
import sys
from dataclasses import dataclass, field
from typing import Any

Obj = dict[str, Any]


class Failure(Exception):
    """The real tool would fail in this state."""


class Rejected(Failure):
    """The real tool has no such subcommand, flag or field, or the stand-in does not play it."""


@dataclass
class Call:
    state: Obj
    record: Obj
    output: list[str] = field(default_factory=list)

    def say(self, *lines: str) -> None:
        self.output += [f"{line}\n" for line in lines]

    def stdin(self) -> str:
        self.record["stdin"] = sys.stdin.read()
        return str(self.record["stdin"])


@dataclass
class Arguments:
    flags: dict[str, list[str]]
    words: list[str]

    def one(self, flag: str, default: str = "") -> str:
        return self.flags.get(flag, [default])[-1]

    def every(self, flag: str) -> list[str]:
        return self.flags.get(flag, [])


def parse(argv: list[str], known: str, interspersed: bool = True) -> Arguments:
    """Known flags read like `name,n= retain`: long name, aliases, and = if it takes a value."""
    spellings = {}
    for entry in known.split():
        names = entry.rstrip("=").split(",")
        for name in names:
            spellings[f"--{name}" if len(name) > 1 else f"-{name}"] = (
                names[0],
                entry.endswith("="),
            )
    result, rest = Arguments({}, []), list(argv)
    while rest:
        word = rest.pop(0)
        if word == "--" or (not interspersed and not word.startswith("-")):
            result.words += rest if word == "--" else [word, *rest]
            break
        if not word.startswith("-") or word == "-":
            result.words.append(word)
            continue
        flag, _, value = word.partition("=")
        if not word.startswith("--") and len(flag) > 2:
            flag, value = word[:2], word[2:]
            if flag in spellings and not spellings[flag][1]:
                rest.insert(0, f"-{value}")
                value = ""
        if flag not in spellings:
            raise Rejected(f"unknown flag: {flag}")
        name, takes_value = spellings[flag]
        if takes_value and word == flag:
            if not rest:
                raise Rejected(f"flag needs an argument: {flag}")
            value = rest.pop(0)
        result.flags.setdefault(name, []).append(value)
    return result


def setting(name: str) -> list[str]:
    """The comma-separated entries of STANDIN_<name>."""
    entries = os.environ.get(f"STANDIN_{name}", "").split(",")
    return [entry.strip() for entry in entries if entry.strip()]
