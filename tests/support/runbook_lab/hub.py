"""The pod that serves Cinder's API and the store of disks, and runs the controllers."""

import importlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from . import cinder, controllers, load_plugins
from .in_cluster import STORE
from .remote import HUB

LOCK = threading.Lock()


class Request(BaseHTTPRequestHandler):
    def serve(self) -> None:
        path = urlsplit(self.path).path.rstrip("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with LOCK:
            is_store = path.startswith("/store/")
            code, content = (self.store if is_store else self.cinder)(path, body)
        if (self.command, path) == ("PUT", "/store/quirks"):
            controllers.settle()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def store(self, path: str, body: bytes) -> tuple[int, bytes]:
        file = STORE / path.removeprefix("/store/")
        if self.command == "PUT":
            file.write_bytes(body)
        return (200, file.read_bytes()) if file.exists() else (404, b"")

    def cinder(self, path: str, body: bytes) -> tuple[int, bytes]:
        try:
            if path not in ("", "/v3") and not self.headers["X-Auth-Token"]:
                raise cinder.Rejected("The request requires authentication", 401)
            answer = cinder.answer(f"{self.command} {path}", json.loads(body or "{}"))
        except cinder.Rejected as error:
            fault = {"message": str(error), "code": error.code}
            return error.code, json.dumps({"badRequest": fault}).encode()
        return (202, b"") if answer is None else (200, json.dumps(answer).encode())

    def log_request(self, code: int | str = "", size: int | str = "") -> None:
        if self.command != "GET" and not self.path.startswith("/store/"):
            super().log_request(code, size)


def main() -> None:
    for module in ("attachments", "block_storage", "hypervisor_operator"):
        importlib.import_module(f"runbook_lab.{module}")
    load_plugins("hub")
    for folder in ("rbd/volumes", "rbd/backups", "nfs", "addresses"):
        (STORE / folder).mkdir(parents=True, exist_ok=True)
    world = controllers.start()
    server = ThreadingHTTPServer(("", HUB[1]), Request)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    world.run(controllers.STEPS)
