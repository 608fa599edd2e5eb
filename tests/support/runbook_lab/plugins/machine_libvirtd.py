"""What belongs to the libvirtd of the moment: its version, its machine type and its log.

With the quirk `machine-types` it refuses a migration from another version of QEMU.
"""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from .. import machine, virsh
from ..domains import DOMAINS
from ..remote import Refused, has_quirk, hub

# libvirt, QEMU, and what the machine type `pc` resolves to.
OLD = ("10.0.0", "8.2.2", "pc-i440fx-noble")
NEW = ("12.2.0", "10.2.4", "pc-i440fx-10.2")
LOGGING = {"filters": "", "outputs": "3:stderr"}


def libvirtd() -> Path | None:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text() == "libvirtd\n":
                return process
    return None


def build() -> tuple[str, str, str]:
    process = libvirtd()
    return NEW if process and b"ROLLED=" in (process / "environ").read_bytes() else OLD


def version(arguments: list[str], stdin: str) -> str:
    library, qemu, _ = build()
    return f"Using library: libvirt {library}\nRunning hypervisor: QEMU {qemu}\n"


def set_logging(what: str, arguments: list[str], stdin: str) -> str:
    if not arguments:
        return f" Logging {what}: {LOGGING[what]}\n"
    LOGGING[what] = arguments[0]
    return ""


def start(spec: dict[str, Any], disks: dict[str, Any], migrated: bool = False) -> None:
    kind, key = build()[2], f"machine-of-{spec['name']}"
    if migrated:
        brought = (hub("GET", key) or kind.encode()).decode()
        if brought != kind and has_quirk("machine-types"):
            raise Refused(f"Emulator does not support machine type '{brought}'")
        kind = brought
        hub("PUT", "migration-target", os.environ["NODE_NAME"].encode())
    hub("PUT", key, kind.encode())
    spec["xml"] += f"<os><type arch='x86_64' machine='{kind}'>hvm</type></os>\n"
    START(spec, disks, migrated)


def stop(name: str) -> None:
    is_verbose = LOGGING == {"filters": "1:qemu.qemu_migration", "outputs": "1:stderr"}
    if is_verbose and name in DOMAINS and (process := libvirtd()):
        node = (hub("GET", "migration-target") or b"").decode()
        target = (hub("GET", f"address-of-{node}") or b"").decode()
        scheme = "qemu+tcp" if has_quirk("migration-in-clear") else "qemu+tls"
        with (process / "fd/2").open("a") as log:
            print(f"debug : dconnuri={scheme}://{target}/system, uri=<null>", file=log)
    STOP(name)


def reset(arguments: list[str], stdin: str) -> str:
    return "" if has_quirk("console-log-stops") else virsh.reset(arguments, stdin)


START, STOP = machine.CALLS["start"], machine.CALLS["stop"]
machine.CALLS.update(start=start, stop=stop)
virsh.COMMANDS.update(version=version, reset=reset)
for subject in LOGGING:
    virsh.COMMANDS[f"daemon-log-{subject}"] = partial(set_logging, subject)
