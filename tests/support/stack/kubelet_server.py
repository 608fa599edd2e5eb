"""The kubelet's endpoint: container logs, and port-forwarding over WebSocket."""

import base64
import hashlib
import select
import socket
import ssl
import struct
from functools import partial
from urllib.parse import parse_qs, urlsplit

from . import openbao, pki
from .objects import uid
from .serving import Request, reply, serve
from .vault import TUNNEL_SOURCE, Vault
from .world import World

PROTOCOL = "v4.channel.k8s.io"
WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
BINARY, CLOSE, PING, PONG = 2, 8, 9, 10
DATA, ERROR = b"\0", b"\1"


class WebSocket:
    def __init__(self, connection: ssl.SSLSocket) -> None:
        self.connection = connection

    def _read(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (chunk := self.connection.recv(count - len(data))):
                raise ConnectionResetError
            data += chunk
        return data

    def receive(self) -> tuple[int, bytes]:
        first, second = self._read(2)
        length = second & 0x7F
        if length > 125:
            length = int.from_bytes(self._read(2 if length == 126 else 8))
        mask = (self._read(4) * (length // 4 + 1))[:length]
        payload = int.from_bytes(self._read(length)) ^ int.from_bytes(mask)
        return first & 0x0F, payload.to_bytes(length)

    def send(self, opcode: int, payload: bytes) -> None:
        size = len(payload)
        length = bytes([size]) if size < 126 else struct.pack(">BH", 126, size)
        self.connection.sendall(bytes([0x80 | opcode]) + length + payload)


def relay(client: WebSocket, backend: socket.socket) -> None:
    """One thread serves both directions, because a TLS socket cannot be shared."""
    while True:
        readable: list[socket.socket] = [client.connection]
        if not client.connection.pending():
            readable = select.select([client.connection, backend], [], [])[0]
        if backend in readable:
            if not (data := backend.recv(32768)):
                return
            client.send(BINARY, DATA + data)
        if client.connection in readable:
            opcode, payload = client.receive()
            if opcode == CLOSE:
                return
            if opcode == PING:
                client.send(PONG, payload)
            elif payload.startswith(DATA):
                backend.sendall(payload[1:])


def forward(request: Request, vault: Vault | None, port: int) -> None:
    key = request.headers["Sec-WebSocket-Key"] + WEBSOCKET_GUID
    request.send_response(101)
    request.send_header("Upgrade", "websocket")
    request.send_header("Connection", "Upgrade")
    request.send_header("Sec-WebSocket-Protocol", PROTOCOL)
    accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
    request.send_header("Sec-WebSocket-Accept", accept)
    request.end_headers()
    request.close_connection = True
    client = WebSocket(request.connection)
    for channel in (DATA, ERROR):
        client.send(BINARY, channel + struct.pack("<H", port))
    try:
        if vault is None or port != 8200:
            raise ConnectionRefusedError("connection refused")
        with socket.create_connection(
            vault.address, None, (TUNNEL_SOURCE, 0)
        ) as backend:
            backend.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            relay(client, backend)
    except OSError as error:
        client.send(
            BINARY, ERROR + f"error forwarding port {port} to pod: {error}".encode()
        )
    client.send(CLOSE, struct.pack(">H", 1000))


def handle(world: World, request: Request) -> None:
    url = urlsplit(request.path)
    action, *target = url.path.strip("/").split("/")
    pods = world.cache.get(world.kinds["Pod"], {})
    pod = pods.get((target[0], target[1])) if len(target) >= 2 else None
    vault = openbao.servers(world).get(uid(pod)) if pod else None
    ports = parse_qs(url.query).get("port", [""])[0]
    if pod is None:
        reply(request, 404, b"pod does not exist")
    elif action == "containerLogs":
        lines = list(vault.log) if vault else [f"stand-in log of {'/'.join(target)}\n"]
        reply(request, 200, "".join(lines).encode())
    elif action != "portForward":
        world.violation(
            f"{action} was asked of pod {target[0]}/{target[1]}, which runs nothing"
        )
        reply(
            request, 501, b"the stand-in kubelet serves only logs and port-forwarding"
        )
    elif (
        PROTOCOL in request.headers.get("Sec-WebSocket-Protocol", "")
        and ports.isdigit()
    ):
        forward(request, vault, int(ports))
    else:
        reply(request, 400, f"the stand-in forwards one port, over {PROTOCOL}".encode())


def start(world: World) -> int:
    return serve(partial(handle, world), pki.loopback_identity()[0])
