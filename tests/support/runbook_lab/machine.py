"""Plays a hypervisor's host. Its domains outlive the libvirt and nova-compute pods."""

import json
import os
import socketserver
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import guest_tools, load_plugins, virsh
from .domains import DOMAINS, INSTANCES, Domain, find
from .remote import MACHINE_SOCKET, Refused, has_quirk

LOG_BYTES = 100 * 1024


def start(spec: dict[str, Any], disks: dict[str, Any], migrated: bool = False) -> None:
    stop(spec["name"])
    domain = Domain(spec)
    if migrated:
        domain.reason = "migrated"
    for device, info in disks.items():
        domain.attach(device, info)
    domain.start()
    DOMAINS[spec["name"]] = domain


def stop(name: str) -> None:
    if domain := DOMAINS.pop(name, None):
        domain.stop()
        for device in list(domain.disks):
            domain.detach(device)


def console_log(uuid: str) -> str | None:
    log = INSTANCES / uuid / "console.log"
    return log.read_bytes()[-LOG_BYTES:].decode() if log.exists() else None


def run_virsh(command: str, arguments: list[str], stdin: str) -> str:
    if command not in virsh.COMMANDS:
        raise Refused(f"unknown command: '{command}'")
    return virsh.COMMANDS[command](arguments, stdin)


def claim_console(name: str, force: bool) -> None:
    if find(name).viewer and not force:
        raise Refused("Active console session exists for this domain")


CALLS: dict[str, Any] = {
    "start": start,
    "stop": stop,
    "attach": lambda name, device, info: find(name).attach(device, info),
    "detach": lambda name, device: find(name).detach(device),
    "console-log": console_log,
    "console": claim_console,
    "virsh": run_virsh,
    "guest": lambda name, tool, arguments: guest_tools.TOOLS[tool](
        find(name), arguments
    ),
}


class Caller(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        request = json.loads(self.rfile.readline())
        call = request.pop("call")
        try:
            answer = {"result": CALLS[call](**request)}
        except (Refused, OSError) as error:
            answer = {"error": str(error)}
        self.wfile.write(json.dumps(answer).encode() + b"\n")
        if call == "console" and "result" in answer:
            self.type_into(find(request["name"]))

    def type_into(self, domain: Domain) -> None:
        is_deaf = has_quirk("console-dead")
        domain.show_to(self.request)
        with suppress(OSError):
            while keys := self.request.recv(4096):
                if not is_deaf:
                    os.write(domain.console, keys)
        if domain.viewer is self.request:
            domain.show_to(None)


def main() -> None:
    load_plugins("machine")
    Path(MACHINE_SOCKET).unlink(missing_ok=True)
    socketserver.ThreadingUnixStreamServer(MACHINE_SOCKET, Caller).serve_forever()
