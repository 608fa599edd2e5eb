"""A JSON server on the pod's address."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def serve(port, answer, tls=None):
    """`answer(path, body)` returns a status and a value. `body` is None for a GET."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            length = int(self.headers.get("Content-Length", 0))
            is_json = self.headers.get_content_type() == "application/json"
            body = json.loads(self.rfile.read(length)) if length and is_json else None
            code, value = answer(self.path, body)
            text = json.dumps(value).encode()
            self.send_response(code)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_):
            print(repr(sys.exception()), flush=True)

    server = Server(("", port), Handler)
    if tls:
        server.socket = tls.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
    server.serve_forever(poll_interval=60)
