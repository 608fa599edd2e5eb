"""Stands in, in a pod, for Keystone's login: with `keystone` beside K-ORC, and with `gateway` behind TLS beside Grafana."""

import base64
import json
import ssl
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import api

ORC = "/apis/openstack.k-orc.cloud/v1alpha1/namespaces/openstack"
KINDS = ["domain", "project", "user", "role", "roleassignment"]


def password_in(name):
    secret = api.get(f"/api/v1/namespaces/openstack/secrets/{name}")
    return base64.b64decode(secret["data"]["password"]).decode() if secret else None


def is_available(kind, name):
    return "status" in api.get(f"{ORC}/{kind}s/{name}")


# As in K-ORC, a user keeps the password that it was created with.
passwords = {}


def reconcile(kind, item):
    name, resource = item["metadata"]["name"], item["spec"].get("resource", {})
    for field, target in resource.items():
        if field == "passwordRef":
            passwords[name] = password_in(target)
            if not passwords[name]:
                return
        elif field.endswith("Ref"):
            needed = field.removesuffix("Ref").removeprefix("default").lower()
            if not is_available(needed, target):
                return
    conditions = [{"type": "Available", "status": "True"}]
    api.merge(f"{ORC}/{kind}s/{name}/status", {"status": {"conditions": conditions}})


def may_log_in(auth):
    user = auth["identity"]["password"]["user"]
    if user["name"] != auth["scope"]["project"]["name"]:
        return False
    if user["name"] == "admin":
        return user["password"] == password_in(
            "controlplane-keystone-admin-credentials"
        )
    has_role = is_available("roleassignment", f"{user['name']}-admin")
    return has_role and user["password"] == passwords.get(user["name"])


class Handler(BaseHTTPRequestHandler):
    def route(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Host"].startswith("dizzy.127-0-0-1.nip.io"):
            return self.pass_to_grafana(body)
        if (self.command, self.path) == ("POST", "/v3/auth/tokens"):
            return (201 if may_log_in(json.loads(body)["auth"]) else 401), b"{}"
        return 404, b""

    def pass_to_grafana(self, body):
        headers = {"Content-Type": self.headers.get("Content-Type", "")}
        request = Request(f"http://127.0.0.1:3000{self.path}", body or None, headers)
        try:
            with urlopen(request, timeout=30) as answer:
                return answer.status, answer.read()
        except HTTPError as error:
            return error.code, error.read()

    def do_GET(self):
        code, body = self.route()
        self.send_response(code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET


def serve_gateway():
    server = ThreadingHTTPServer(("", 8443), Handler)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
    server.socket = tls.wrap_socket(
        server.socket, server_side=True, do_handshake_on_connect=False
    )
    server.serve_forever(60)


def serve_keystone():
    server = ThreadingHTTPServer(("", 5000), Handler)
    threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()
    while True:
        for kind in KINDS:
            for item in api.items(f"{ORC}/{kind}s"):
                if "status" not in item:
                    reconcile(kind, item)
        time.sleep(1)


{"gateway": serve_gateway, "keystone": serve_keystone}[sys.argv[1]]()
