"""What a guest's sync, ping and curl do. None of them sends a packet."""

from collections.abc import Callable

from .domains import Domain
from .remote import Refused, has_quirk, hub

HEADER_BYTES = 28
INSTANCE_ID = "http://169.254.169.254/latest/meta-data/instance-id"


def sync(domain: Domain, arguments: list[str]) -> str:
    for device in list(domain.disks):
        domain.flush(device)
    return ""


def drop_caches(domain: Domain, arguments: list[str]) -> str:
    """Harsher than Linux, which keeps what has not been written yet."""
    for device in list(domain.disks):
        domain.load(device)
    return ""


def ping(domain: Domain, arguments: list[str]) -> str:
    options = dict(zip(arguments[:-1:2], arguments[1::2]))
    if "-c" not in options or not options.keys() <= {"-c", "-s", "-M", "-W", "-w"}:
        raise Refused(f"ping: the stand-in does not take {arguments}")
    count, mtu = options["-c"], domain.spec["mtu"]
    fits = int(options.get("-s", 56)) + HEADER_BYTES <= mtu or has_quirk("jumbo-frames")
    if not fits and options.get("-M") == "do":
        raise Refused(f"ping: local error: message too long, mtu={mtu}")
    if has_quirk("no-tunnel") or not hub("GET", f"addresses/{arguments[-1]}"):
        raise Refused(f"{count} packets transmitted, 0 received, 100% packet loss")
    return f"{count} packets transmitted, {count} received, 0% packet loss\n"


def curl(domain: Domain, arguments: list[str]) -> str:
    if arguments[-1:] != [INSTANCE_ID] or has_quirk("no-metadata"):
        raise Refused("curl: (7) Failed to connect")
    return str(domain.spec["name"].replace("instance-", "i-"))


TOOLS: dict[str, Callable[[Domain, list[str]], str]] = {
    "sync": sync,
    "drop-caches": drop_caches,
    "ping": ping,
    "curl": curl,
}
