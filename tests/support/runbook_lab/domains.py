"""A domain: a process named like QEMU, with a login and a real shell on a serial console."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import storage
from .remote import MACHINE_SOCKET, Refused, has_quirk, hub

INSTANCES = Path("/var/lib/nova/instances")
# Beside the machine's socket, which a guest can then have a hard link to.
GUESTS = Path(MACHINE_SOCKET).with_name("guests")
SECTORS = 1048576


class Domain:
    """Its /dev and /proc are directories. A disk's file there is the guest's page cache."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self.spec = spec
        self.reason = "booted"
        self.disks: dict[str, storage.Info] = {}
        self.stored: dict[str, bytes] = {}
        self.root = GUESTS / spec["name"]
        self.log = INSTANCES / spec["uuid"] / "console.log"
        self.viewer: socket.socket | None = None
        self.process: subprocess.Popen[bytes] | None = None
        self.console = -1
        shutil.rmtree(self.root, ignore_errors=True)
        for folder in (self.root / "dev", self.root / "proc/sys/vm", self.log.parent):
            folder.mkdir(parents=True, exist_ok=True)
        os.link(MACHINE_SOCKET, self.root / "dev/machine.sock")
        self.list_partitions()

    def start(self) -> None:
        if has_quirk("boot-fails"):
            raise Refused("the test asked for it")
        self.console, line = os.openpty()
        name = f"qemu-system-x86_64 -name guest={self.spec['name']},debug-threads=on"
        isolation = ["--mount", "--net", "--uts", "--pid", "--kill-child"]
        boot = ["python3", "-Sm", "runbook_lab.guest_init", str(self.root)]
        pace = "slow" if has_quirk("slow-boot") else "fast"
        self.process = subprocess.Popen(
            [name, *isolation, *boot, self.spec["hostname"], os.ttyname(line), pace],
            executable="unshare",
            stdin=line,
            stdout=line,
            stderr=line,
        )
        os.close(line)
        threading.Thread(target=self.relay, args=(self.console,), daemon=True).start()
        if self.spec["address"]:
            hub("PUT", f"addresses/{self.spec['address']}", b"up")

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.show_to(None)

    def relay(self, console: int) -> None:
        with self.log.open("ab", buffering=0) as log, suppress(OSError):
            while output := os.read(console, 4096):
                log.write(output)
                with suppress(OSError):
                    if viewer := self.viewer:
                        viewer.sendall(output)
        os.close(console)

    def show_to(self, viewer: socket.socket | None) -> None:
        earlier, self.viewer = self.viewer, viewer
        if earlier:
            with suppress(OSError):
                earlier.shutdown(socket.SHUT_RDWR)

    def attach(self, device: str, info: storage.Info) -> None:
        if device in self.disks:
            raise Refused(f"target {device} already exists")
        storage.connect(info)
        self.disks[device] = info
        self.load(device)
        self.list_partitions()

    def detach(self, device: str) -> None:
        if info := self.disks.pop(device, None):
            (self.root / "dev" / device).unlink()
            storage.disconnect(info)
            self.list_partitions()

    def load(self, device: str) -> None:
        self.stored[device] = storage.read(self.disks[device])
        lost = self.reason == "migrated" and has_quirk("migration-loses-disks")
        (self.root / "dev" / device).write_bytes(b"" if lost else self.stored[device])

    def flush(self, device: str) -> None:
        content = (self.root / "dev" / device).read_bytes()
        if content != self.stored[device]:
            storage.write(self.disks[device], content)
            self.stored[device] = content

    def list_partitions(self) -> None:
        size = SECTORS // 2 if has_quirk("small-disks") else SECTORS
        rows = [
            f" 252 {16 * index:7} {size:10} {device}\n"
            for index, device in enumerate(["vda", *sorted(self.disks)])
        ]
        table = "major minor  #blocks  name\n\n" + "".join(rows)
        (self.root / "proc/partitions").write_text(table)


DOMAINS: dict[str, Domain] = {}


def find(name: str) -> Domain:
    if name not in DOMAINS:
        raise Refused(f"failed to get domain '{name}'")
    return DOMAINS[name]
