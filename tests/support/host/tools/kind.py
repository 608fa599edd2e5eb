"""kind: a cluster is its node containers, as in the real tool.

Checked against pkg/cmd/kind of kubernetes-sigs/kind: create at 00081c41, and delete and get nodes
at 046e2bbe, get kubeconfig at 1c03193a and export kubeconfig at 073f3c72.
It reports v0.23.0, the version at 0296c52b.
"""

import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from . import kind_config, node
from .call import Arguments, Call, Failure, Obj, Rejected, parse
from .engine import Engine, product

CLUSTER_LABEL = "io.x-k8s.kind.cluster"
GLOBAL_FLAGS = "quiet,q verbosity,v="
COMMANDS = {
    "create cluster": "name,n= config= image= retain wait= kubeconfig=",
    "delete cluster": "name,n= kubeconfig=",
    "export kubeconfig": "name,n= kubeconfig= internal",
    "get clusters": "",
    "get kubeconfig": "name,n= internal",
    "get nodes": "name,n=",
    "version": "",
}


def nodes_of(engine: Engine, cluster: str) -> list[str]:
    containers = engine.containers.items()
    return [
        n for n, c in containers if c["Config"]["Labels"].get(CLUSTER_LABEL) == cluster
    ]


def provider(call: Call) -> str:
    """The variable, else a docker that calls itself Docker, else podman, else docker."""
    if call.record["provider"] in ("docker", "podman"):
        return str(call.record["provider"])
    has_docker = shutil.which("docker") and product("docker") == "Docker"
    return "podman" if not has_docker and shutil.which("podman") else "docker"


def kubeconfig() -> str:
    return Path(os.environ["STANDIN_KUBECONFIG"]).read_text()


def write_kubeconfig(given: Arguments) -> None:
    """The real tool would otherwise switch the user's context; this one leaves it alone."""
    if path := given.one("kubeconfig"):
        Path(path).write_text(kubeconfig())


def read_config(call: Call, path: str) -> Obj:
    if not path:
        return {}
    try:
        call.record["config"] = call.stdin() if path == "-" else Path(path).read_text()
    except OSError as error:
        raise Failure(f"ERROR: error reading file: {error}") from error
    return kind_config.read(call.record["config"])


def create(call: Call, engine: Engine, given: Arguments) -> None:
    config = read_config(call, given.one("config"))
    name = (
        given.one("name")
        or os.environ.get("KIND_CLUSTER_NAME")
        or config.get("name", "kind")
    )
    if not re.fullmatch(r"0|([\d.]+(ms|s|m|h))+", given.one("wait", "0")):
        raise Rejected(f'invalid argument "{given.one("wait")}" for "--wait" flag')
    if not re.fullmatch(r"[a-z0-9.-]+", name):
        raise Failure(f"ERROR: '{name}' is not a valid cluster name")
    if nodes_of(engine, name):
        raise Failure(
            f'ERROR: node(s) already exist for a cluster with the name "{name}"'
        )
    engine.networks.setdefault("kind", {"Name": "kind", "Labels": {}})
    roles: Counter[str] = Counter()
    for entry in config.get("nodes") or [{}]:
        role = entry.get("role", "control-plane")
        roles[role] += 1
        title = f"{name}-{role}{roles[role] if roles[role] > 1 else ''}"
        tags = {CLUSTER_LABEL: name, "io.x-k8s.kind.role": role}
        container = engine.add_container(title, "kindest/node", tags, "kind")
        container["Node"] = node.boot(config.get("containerdConfigPatches") or [])
        for port in entry.get("extraPortMappings") or []:
            inside = f"{port['containerPort']}/{port.get('protocol', 'tcp').lower()}"
            outside = {
                "HostIp": port.get("listenAddress", "0.0.0.0"),
                "HostPort": str(port.get("hostPort", 0)),
            }
            container["NetworkSettings"]["Ports"][inside] = [outside]
    write_kubeconfig(given)


def run(call: Call, argv: list[str]) -> None:
    leading = parse(argv, f"{GLOBAL_FLAGS} version", interspersed=False)
    words = ["version"] if "version" in leading.flags else leading.words
    command = next((c for c in COMMANDS if words[: len(c.split())] == c.split()), None)
    if command is None:
        raise Rejected(f'ERROR: unknown command "{" ".join(words[:2])}" for "kind"')
    given = parse(words[len(command.split()) :], f"{GLOBAL_FLAGS} {COMMANDS[command]}")
    if given.words:
        raise Rejected(
            f'ERROR: unknown command "{given.words[0]}" for "kind {command}"'
        )
    if command == "version":
        return call.say("kind v0.23.0 stand-in")
    engine = Engine(call, provider(call))
    engine.connect()
    name = given.one("name") or os.environ.get("KIND_CLUSTER_NAME", "kind")
    nodes = nodes_of(engine, name)
    if command == "create cluster":
        create(call, engine, given)
    elif command == "delete cluster":
        for title in nodes:
            del engine.containers[title]
    elif command in ("get clusters", "get nodes"):
        tags = [
            container["Config"]["Labels"] for container in engine.containers.values()
        ]
        clusters = sorted({t[CLUSTER_LABEL] for t in tags if CLUSTER_LABEL in t})
        call.say(*(nodes if command == "get nodes" else clusters))
        if not call.output:
            print(f"No kind {command.split()[1]} found.", file=sys.stderr)
    elif not nodes:
        raise Failure(f'ERROR: no nodes found for cluster "{name}"')
    elif command == "get kubeconfig":
        call.output.append(kubeconfig())
    else:
        write_kubeconfig(given)
    return None
