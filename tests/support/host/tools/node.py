"""What `exec` can do inside a kind node: a few file commands, systemctl, crictl, and simple `sh -c`."""

import re
import shlex
from pathlib import PurePosixPath

from .call import Failure, Obj, Rejected, parse

UNIT_FOLDER = "/etc/systemd/system/containerd.service.d"
UNLIMITED = "infinity"


def boot(containerd_patches: list[str]) -> Obj:
    return {
        "files": {
            "/etc/containerd/config.toml": "\n".join(
                ["version = 2", *containerd_patches]
            )
        },
        "folders": ["/", "/tmp", "/etc", "/etc/containerd", "/etc/systemd/system"],
        "loaded_nofile": UNLIMITED,
        "running_nofile": UNLIMITED,
        "restarts": 0,
        "images": [],
    }


def write(node: Obj, path: str, text: str) -> None:
    if str(PurePosixPath(path).parent) not in node["folders"]:
        raise Failure(f"{path}: No such file or directory")
    node["files"][path] = text


def read(node: Obj, path: str) -> str:
    if path not in node["files"]:
        raise Failure(f"{path}: No such file or directory")
    return str(node["files"][path])


def systemctl(node: Obj, argv: list[str]) -> str:
    given = parse(argv, "property,p= value")
    match [word.removesuffix(".service") for word in given.words]:
        case ["daemon-reload"]:
            units = [
                t
                for path, t in node["files"].items()
                if re.fullmatch(rf"{UNIT_FOLDER}/.*\.conf", path)
            ]
            limits = re.findall(
                r"(?ms)^\[Service\]$.*?^LimitNOFILE=(\w+)$", "\n".join(units)
            )
            node["loaded_nofile"] = limits[-1] if limits else UNLIMITED
        case ["restart", "containerd"]:
            node["running_nofile"] = node["loaded_nofile"]
            node["restarts"] += 1
        case ["show", "containerd"] if given.one("property") == "LimitNOFILE":
            return f"{'' if 'value' in given.flags else 'LimitNOFILE='}{node['loaded_nofile']}\n"
        case _:
            raise Rejected(f"the stand-in does not play systemctl {' '.join(argv)}")
    return ""


def shell(node: Obj, script: str, parameters: list[str], stdin: str) -> str:
    """Plays commands joined by &&, each with at most one > redirection."""
    words = [
        re.sub(r"\$(\d)", lambda found: parameters[int(found[1])], word)
        for word in shlex.split(script)
    ]
    if any(
        re.fullmatch(r"[|;&]+|\d*[<>].+|.*(\$\(|`).*", w) for w in words if w != "&&"
    ):
        raise Rejected(f"the stand-in's shell knows only && and >: {script}")
    output = ""
    while words:
        end = words.index("&&") if "&&" in words else len(words)
        command, words = words[:end], words[end + 1 :]
        if command[-2:-1] == [">"]:
            write(node, command[-1], execute(node, command[:-2], stdin))
        else:
            output += execute(node, command, stdin)
    return output


def execute(node: Obj, argv: list[str], stdin: str) -> str:
    match argv:
        case ["sh" | "bash", "-c", script, *parameters]:
            return shell(node, script, parameters, stdin)
        case ["systemctl", *rest]:
            return systemctl(node, rest)
        case ["mkdir", "-p", *paths]:
            made = [
                folder for p in map(PurePosixPath, paths) for folder in (p, *p.parents)
            ]
            node["folders"] = sorted({*node["folders"], *map(str, made)})
        case ["crictl", "pull", image]:
            node["images"] = sorted({*node["images"], image})
        case ["cat"]:
            return stdin
        case ["cat", path]:
            return read(node, path)
        case ["tee", path]:
            write(node, path, stdin)
            return stdin
        case ["cp", "/dev/stdin", path]:
            write(node, path, stdin)
        case ["test", "-f" | "-e", path]:
            read(node, path)
        case ["grep", *rest]:
            given = parse(rest, "quiet,q fixed-strings,F")
            pattern, path = given.words
            pattern = re.escape(pattern) if "fixed-strings" in given.flags else pattern
            found = [
                line
                for line in read(node, path).splitlines()
                if re.search(pattern, line)
            ]
            if not found:
                raise Failure("")
            return "" if "quiet" in given.flags else "\n".join(found) + "\n"
        case _:
            raise Rejected(f"the stand-in does not play {shlex.join(argv)} in a node")
    return ""
