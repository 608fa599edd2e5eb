"""A guest's first process, in namespaces of its own: hides /dev and /proc, and is a getty."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import termios
from pathlib import Path

from .storage import MS_BIND, mount

LOGIN = ("cirros", "gocubsgo")


def enter(root: Path, line: str) -> None:
    for name, device in (("null", "/dev/null"), ("ttyS0", line), ("console", line)):
        (root / "dev" / name).touch()
        mount(device, str(root / "dev" / name), flags=MS_BIND)
    recursive = 16384
    mount(str(root / "dev"), "/dev", flags=MS_BIND | recursive)
    # So that dropping the guest's caches cannot reach the machine's kernel.
    mount(str(root / "proc"), "/proc", flags=MS_BIND)
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def read_password() -> str:
    modes = termios.tcgetattr(0)
    silent = [*modes[:3], modes[3] & ~termios.ECHO, *modes[4:]]
    termios.tcsetattr(0, termios.TCSANOW, silent)
    password = input("Password: ")
    termios.tcsetattr(0, termios.TCSANOW, modes)
    print()
    return password


def main(root: str, hostname: str, line: str) -> None:
    enter(Path(root), line)
    socket.sethostname(hostname)
    signal.signal(signal.SIGINT, lambda *_: None)
    tools = Path(__file__).with_name("guest_bin")
    variables = {"PS1": "$ ", "PATH": f"{tools}:/usr/bin", "DOMAIN": Path(root).name}
    print(f"The stand-in guest {hostname} has booted.")
    while True:
        if user := input(f"\n{hostname} login: ").strip():
            if (user, read_password()) == LOGIN:
                subprocess.run(
                    ["sh", "-i", "+m"], env=os.environ | variables, check=False
                )
            else:
                print("Login incorrect")


main(*sys.argv[1:])
