"""A guest's first process, in namespaces of its own: hides /dev and /proc, and is a getty."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

from .storage import MS_BIND, mount

LOGIN = ("cirros", "gocubsgo")
BUSYBOX = "/opt/busybox"
HERE = Path(__file__).parent
# Like what CirrOS prints when it finds no gateway. The second piece ends within a comment of resolv.conf.
BOOT_TEXT = ("### route -n\n### cat /etc/resolv.conf\n", "# ", "no name server\n")


def enter(root: Path, line: str) -> None:
    for name, device in (("null", "/dev/null"), ("ttyS0", line), ("console", line)):
        (root / "dev" / name).touch()
        mount(device, str(root / "dev" / name), flags=MS_BIND)
    recursive = 16384
    mount(str(root / "dev"), "/dev", flags=MS_BIND | recursive)
    (root / "proc/uptime").touch()
    mount("/proc/uptime", str(root / "proc/uptime"), flags=MS_BIND)
    # So that dropping the guest's caches cannot reach the machine's kernel.
    mount(str(root / "proc"), "/proc", flags=MS_BIND | recursive)
    os.setsid()
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def install_applets(folder: Path) -> None:
    for line in (HERE.parent / "applets.txt").read_text().splitlines():
        for applet in line.partition("#")[0].split():
            (folder / applet).symlink_to(BUSYBOX)


def boot(is_slow: bool) -> None:
    """A slow boot goes on a piece with each line that is typed, and swallows it."""
    for piece in BOOT_TEXT:
        if is_slow:
            input()
        print(piece, end="", flush=True)


def read_password() -> str:
    modes = termios.tcgetattr(0)
    silent = [*modes[:3], modes[3] & ~termios.ECHO, *modes[4:]]
    termios.tcsetattr(0, termios.TCSANOW, silent)
    password = input("Password: ")
    termios.tcsetattr(0, termios.TCSANOW, modes)
    print()
    return password


def main(root: str, hostname: str, line: str, pace: str) -> None:
    enter(Path(root), line)
    socket.sethostname(hostname)
    signal.signal(signal.SIGINT, lambda *_: None)
    applets = Path(tempfile.mkdtemp(dir=root))
    install_applets(applets)
    path = f"{HERE / 'guest_bin'}:{applets}"
    variables = {"PS1": "$ ", "PATH": path, "DOMAIN": Path(root).name}
    boot(pace == "slow")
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
