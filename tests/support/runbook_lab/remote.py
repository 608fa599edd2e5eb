"""How the stand-ins reach each other: the hub over HTTP, a node's machine over its socket."""

import json
import socket
from typing import Any

HUB = ("10.96.0.76", 8776)
NFS_SERVER = ("10.96.0.49", 2049)
MACHINE_SOCKET = "/run/libvirt/machine.sock"


class Refused(Exception):
    """What the real program would answer with an error."""


def hub(method: str, path: str, body: bytes | None = None) -> bytes | None:
    """A file of the hub's store, or None if it has none."""
    # Here, because virsh and the guests' tools start often and never need it.
    from http.client import HTTPConnection

    connection = HTTPConnection(*HUB, timeout=60)
    try:
        connection.request(method, f"/store/{path}", body)
        response = connection.getresponse()
        return response.read() if response.status == 200 else None
    finally:
        connection.close()


def has_quirk(name: str) -> bool:
    """Whether the test has asked for this misbehaviour."""
    return name.encode() in (hub("GET", "quirks") or b"").split()


def ask(address: str, **request: Any) -> tuple[Any, socket.socket]:
    """The machine's answer, and the connection, which a console goes on to use."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(address)
    connection.sendall(json.dumps(request).encode() + b"\n")
    answer = json.loads(connection.makefile("rb", buffering=0).readline())
    if "error" in answer:
        raise Refused(answer["error"])
    return answer["result"], connection


def machine(call: str, **arguments: Any) -> Any:
    result, connection = ask(MACHINE_SOCKET, call=call, **arguments)
    connection.close()
    return result
