"""docker and podman: containers, volumes and networks, kept apart per engine."""

import hashlib
import json
import re
from typing import Any

from . import node
from .call import Arguments, Call, Failure, Obj, Rejected, parse, setting

LIST = "quiet,q filter,f= format="
COMMANDS = {
    "info": "format,f=",
    "version": "format,f=",
    "container exec": "interactive,i privileged",
    "container inspect": "format,f= type=",
    "container ls": f"all,a {LIST}",
    "container port": "",
    "container rm": "force,f volumes,v",
    "container run": "detach,d name= restart= network,net= label,l= env,e= volume,v=",
    "container start": "",
    "container stop": "",
    "network connect": "",
    "network create": "label=",
    "network inspect": "format,f=",
    "network ls": LIST,
    "volume create": "label=",
    "volume inspect": "format,f=",
    "volume ls": LIST,
    "volume rm": "force,f",
}
SHORT = {"ps": "container ls"} | {
    verb: f"container {verb}"
    for verb in ("exec", "inspect", "port", "rm", "run", "start", "stop")
}


def render(template: str, item: Obj) -> str:
    """Plays the Go templates {{.A.B}} and {{json .A.B}}."""

    def field(found: re.Match[str]) -> str:
        action = re.fullmatch(r"(json +)?\.([\w.]*)", found[1].strip())
        if action is None:
            raise Rejected(f"the stand-in does not play the template {found[0]}")
        value: Any = item
        for key in filter(None, action[2].split(".")):
            if not isinstance(value, dict) or key not in value:
                raise Rejected(
                    f'template parsing error: map has no entry for key "{key}"'
                )
            value = value[key]
        return value if isinstance(value, str) and not action[1] else json.dumps(value)

    return re.sub(r"{{(.*?)}}", field, "{{json .}}" if template == "json" else template)


def product(name: str) -> str:
    """STANDIN_WRAPPER=docker plays the `docker` that Podman installs."""
    return "Docker" if name == "docker" and name not in setting("WRAPPER") else "podman"


def pairs(entries: list[str]) -> dict[str, str]:
    return {key: value for key, _, value in (entry.partition("=") for entry in entries)}


def passes(item: Obj, test: str) -> bool:
    kind, _, wanted = test.partition("=")
    if kind == "name":
        return bool(re.search(wanted, item["Name"]))
    if kind != "label":
        raise Rejected(f"the stand-in does not play the filter {kind}")
    tags = item.get("Config", item)["Labels"]
    return wanted in tags or wanted in [f"{key}={value}" for key, value in tags.items()]


class Engine:
    def __init__(self, call: Call, name: str) -> None:
        self.call, self.name = call, name
        self.containers: dict[str, Obj] = call.state[name]["containers"]
        self.networks: dict[str, Obj] = call.state[name]["networks"]
        self.volumes: dict[str, Obj] = call.state[name]["volumes"]

    def connect(self) -> None:
        if self.name in setting("DOWN"):
            raise Failure(f"Cannot connect to the {self.name} daemon. Is it running?")

    def shelf(self, noun: str) -> dict[str, Obj]:
        shelf: dict[str, Obj] = self.call.state[self.name][f"{noun}s"]
        return shelf

    def get(self, noun: str, key: str) -> Obj:
        for name, item in self.shelf(noun).items():
            if key in (name, item.get("Id")):
                return item
        raise Failure(f"Error response from daemon: No such {noun}: {key}")

    def add_container(
        self, name: str, image: str, tags: dict[str, str], network: str
    ) -> Obj:
        if name in self.containers:
            raise Failure(f'Conflict. The container name "/{name}" is already in use')
        self.containers[name] = {
            "Id": hashlib.sha256(name.encode()).hexdigest()[:12],
            "Name": name,
            "State": {"Running": True, "Status": "running"},
            "Config": {"Image": image, "Labels": tags, "Env": []},
            "NetworkSettings": {"Networks": {network: {}}, "Ports": {}},
            "Mounts": [],
        }
        return self.containers[name]

    def run(self, argv: list[str]) -> None:
        if argv == ["-v"]:
            return self.call.say(f"{product(self.name)} version stand-in")
        words = [*SHORT.get(argv[0], argv[0]).split(), *argv[1:]] if argv else []
        command = next(
            (c for c in COMMANDS if words[: len(c.split())] == c.split()), None
        )
        if command is None:
            raise Rejected(
                f"{self.name}: the stand-in does not play '{' '.join(argv[:2])}'"
            )
        noun, _, verb = command.rpartition(" ")
        rest = words[len(command.split()) :]
        given = parse(rest, COMMANDS[command], interspersed=verb not in ("exec", "run"))
        if (
            noun
            and verb != "ls"
            and len(given.words) < 1 + (verb in ("exec", "connect"))
        ):
            raise Rejected(f'"{self.name} {command}" requires more arguments')
        self.connect()
        if not noun:
            facts = {"ServerVersion": "stand-in", "Server": {"Version": "stand-in"}}
            self.call.say(render(given.one("format", "json"), facts))
        elif verb in ("ls", "inspect", "rm", "create"):
            getattr(self, f"_{verb}")(noun, given)
        else:
            getattr(self, f"_{verb}")(given)

    def _ls(self, noun: str, given: Arguments) -> None:
        for name, item in self.shelf(noun).items():
            row = {"Name": name}
            if noun == "container":
                if not item["State"]["Running"] and "all" not in given.flags:
                    continue
                row = {
                    "ID": item["Id"],
                    "Names": name,
                    "State": item["State"]["Status"],
                }
            if "quiet" not in given.flags and "format" not in given.flags:
                raise Rejected("the stand-in prints no table: pass --quiet or --format")
            if all(passes(item, test) for test in given.every("filter")):
                self.call.say(render(given.one("format", row.get("ID", name)), row))

    def _inspect(self, noun: str, given: Arguments) -> None:
        items = [self.get(noun, key) for key in given.words]
        if template := given.one("format"):
            self.call.say(*(render(template, item) for item in items))
        else:
            self.call.say(json.dumps(items))

    def _create(self, noun: str, given: Arguments) -> None:
        name = given.words[0]
        if name in self.shelf(noun) and (noun == "network" or self.name == "podman"):
            raise Failure(f"Error: {noun} with name {name} already exists")
        self.shelf(noun).setdefault(
            name, {"Name": name, "Labels": pairs(given.every("label"))}
        )
        self.call.say(name)

    def _rm(self, noun: str, given: Arguments) -> None:
        for key in given.words:
            try:
                item = self.get(noun, key)
            except Failure:
                if "force" in given.flags:
                    continue
                raise
            if (
                noun == "container"
                and item["State"]["Running"]
                and "force" not in given.flags
            ):
                raise Failure(f"cannot remove container {key}: container is running")
            mounts = [m["Name"] for c in self.containers.values() for m in c["Mounts"]]
            if noun == "volume" and key in mounts:
                raise Failure(f"remove {key}: volume is in use")
            del self.shelf(noun)[item["Name"]]
            self.call.say(key)

    def _run(self, given: Arguments) -> None:
        if "detach" not in given.flags or "name" not in given.flags:
            raise Rejected("the stand-in runs only named, detached containers")
        restart, network = given.one("restart", "no"), given.one("network", "bridge")
        if not re.fullmatch(r"no|always|unless-stopped|on-failure(:\d+)?", restart):
            raise Rejected(f"invalid restart policy: {restart}")
        if network != "bridge":
            self.get("network", network)
        tags = pairs(given.every("label"))
        container = self.add_container(given.one("name"), given.words[0], tags, network)
        container["Config"]["Env"] = given.every("env")
        container["HostConfig"] = {"RestartPolicy": {"Name": restart}}
        for name, target, *_ in (mount.split(":") for mount in given.every("volume")):
            self.volumes.setdefault(name, {"Name": name, "Labels": {}})
            container["Mounts"].append({"Name": name, "Destination": target})
        self.call.say(container["Id"])

    def _start(self, given: Arguments) -> None:
        for key in given.words:
            self.get("container", key)["State"] = {"Running": True, "Status": "running"}

    def _stop(self, given: Arguments) -> None:
        for key in given.words:
            self.get("container", key)["State"] = {"Running": False, "Status": "exited"}

    def _connect(self, given: Arguments) -> None:
        network = self.get("network", given.words[0])["Name"]
        joined = self.get("container", given.words[1])["NetworkSettings"]["Networks"]
        if network in joined:
            raise Failure(
                f"endpoint {given.words[1]} already exists in network {network}"
            )
        joined[network] = {}

    def _port(self, given: Arguments) -> None:
        name, *asked = given.words
        for inside, bindings in self.get("container", name)["NetworkSettings"][
            "Ports"
        ].items():
            outside = "{HostIp}:{HostPort}".format(**bindings[0])
            if not asked:
                self.call.say(f"{inside} -> {outside}")
            elif inside in (asked[0], f"{asked[0]}/tcp"):
                self.call.say(outside)
        if asked and not self.call.output:
            raise Failure(f"Error: No public port '{asked[0]}' published for {name}")

    def _exec(self, given: Arguments) -> None:
        container = self.get("container", given.words[0])
        if not container["State"]["Running"] or "Node" not in container:
            raise Failure(f"container {given.words[0]} is not a running kind node")
        # Without -i the command reads nothing, as with the real tool.
        stdin = self.call.stdin() if "interactive" in given.flags else ""
        self.call.output.append(node.execute(container["Node"], given.words[1:], stdin))
