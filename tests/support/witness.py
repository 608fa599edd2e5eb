"""An API server and a Keystone that let anybody in, and print who asked for `/who`.

Usage: witness.py [CERTIFICATE KEY CLIENT_AUTHORITY]
"""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote

VERSIONS = {"compute": "v2.1", "volumev3": "v3"}
logins: list[Any] = []


class Witness(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def answer(self, body: object) -> None:
        data = json.dumps(body).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Content-Type", "application/json")
        self.send_header("X-Subject-Token", f"issued-{len(logins) - 1}")
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self) -> None:
        path = self.path.split("?")[0].rstrip("/")
        if path.endswith("/who"):
            print(json.dumps(self.asker(path)), flush=True)
        version = path.rsplit("/", 1)[-1]
        if version in ("", "identity"):
            version, path = "v3", f"{path}/v3"
        elif version not in VERSIONS.values():
            version = "v1.0"
        link = {"rel": "self", "href": f"{base}{unquote(path)}"}
        self.answer({"version": {"id": version, "status": "CURRENT", "links": [link]}})

    def do_POST(self) -> None:
        login = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        logins.append({**login["auth"], "at": self.path})
        catalog = [
            {"type": kind, "name": name, "endpoints": endpoints(name, kind)}
            for name, kind in [
                ("placement", "placement"),
                ("other", "placement"),
                ("nova", "compute"),
                ("cinder", "volumev3"),
            ]
        ]
        token = {"expires_at": "2999-01-01T00:00:00Z", "catalog": catalog}
        self.answer({"token": {**token, "project": {"id": "p1"}, "user": {"id": "u1"}}})

    def asker(self, path: str) -> dict[str, Any]:
        seen: dict[str, Any] = {"path": path}
        for name in self.headers:
            if name.lower().startswith(("authorization", "impersonate-")):
                seen[name.lower()] = ", ".join(self.headers.get_all(name, []))
        if token := self.headers["X-Auth-Token"]:
            seen |= logins[int(token.removeprefix("issued-"))]
        if isinstance(self.connection, ssl.SSLSocket) and (
            certificate := self.connection.getpeercert()
        ):
            seen["certificate"] = certificate["subject"][0][0][1]
        return seen


def endpoints(name: str, kind: str) -> list[dict[str, str]]:
    return [
        {
            "id": f"{region}-{interface}",
            "region": region,
            "interface": interface,
            "url": f"{base}/{region}/{interface}/{name}/{VERSIONS.get(kind, '')}",
        }
        for region in ("east", "west")
        for interface in ("internal", "public")
    ]


server = ThreadingHTTPServer(("127.0.0.1", 0), Witness)
if sys.argv[1:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[1], sys.argv[2])
    context.load_verify_locations(sys.argv[3])
    context.verify_mode = ssl.CERT_OPTIONAL
    server.socket = context.wrap_socket(server.socket, server_side=True)
base = f"{'https' if sys.argv[1:] else 'http'}://127.0.0.1:{server.server_port}"
print(f"listening on {server.server_port}", flush=True)
server.serve_forever()
