"""The base of the stand-ins' HTTP servers, which listen on 127.0.0.1 only."""

import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Request = BaseHTTPRequestHandler


def reply(
    request: Request,
    code: int,
    body: bytes,
    content: str = "text/plain",
    headers: dict[str, str] | None = None,
) -> None:
    request.send_response(code)
    for header in (headers or {}).items():
        request.send_header(*header)
    request.send_header("Content-Type", content)
    request.send_header("Content-Length", str(len(body)))
    request.end_headers()
    if request.command != "HEAD":
        request.wfile.write(body)


def serve(handle: Callable[[Request], None], tls: ssl.SSLContext | None = None) -> int:
    """Serves in the background and returns the port."""

    class Handler(Request):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            handle(self)

        do_HEAD = do_POST = do_GET

        def handle(self) -> None:
            try:
                super().handle()
            except OSError:
                self.close_connection = True

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    server = Server(("127.0.0.1", 0), Handler)
    if tls:
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    threading.Thread(target=server.serve_forever, args=(60,), daemon=True).start()
    return server.server_port
