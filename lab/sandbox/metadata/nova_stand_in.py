"""A stand-in for Nova's metadata API: it checks the agent's signature."""

import hmac
import json
import os
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8775
SECRET = os.environb[b"OS_NEUTRON__METADATA_PROXY_SHARED_SECRET"]


def is_signed(instance: str, signature: str) -> bool:
    expected = hmac.new(SECRET, instance.encode(), "sha256").hexdigest()
    return bool(instance) and hmac.compare_digest(expected.encode(), signature.encode())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        instance = self.headers.get("X-Instance-ID", "")
        if not is_signed(instance, self.headers.get("X-Instance-ID-Signature", "")):
            self.send_error(HTTPStatus.FORBIDDEN, "Invalid signature")
        elif self.path != "/openstack/latest/meta_data.json":
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            project = self.headers.get("X-Tenant-ID")
            self.send_json({"uuid": instance, "project_id": project})

    def send_json(self, document: dict[str, str | None]) -> None:
        body = json.dumps(document).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Guests ask ten times a second, so only errors are logged."""


class Server(ThreadingHTTPServer):
    # A connection that finds the queue full is retried only after a second.
    request_queue_size = 128


if __name__ == "__main__":
    Server(("", PORT), Handler).serve_forever()
