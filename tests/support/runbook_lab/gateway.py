"""Envoy's part: TLS with a self-signed certificate for each host name, and Keystone behind it."""

import select
import socket
import socketserver
import ssl
import subprocess
from pathlib import Path

from stack.cluster import Cluster
from stack.objects import secret

from .in_cluster import PodApi

SERVICES = (
    "keystone horizon glance dizzy glance-upload placement barbican neutron cinder "
    "nova nova-metadata nova-console"
)
KEYSTONE = ("10.96.0.50", 5000)
CONTEXTS: dict[str, ssl.SSLContext] = {}


def issue(cluster: Cluster, service: str) -> None:
    host = f"{service}.127-0-0-1.nip.io"
    key, certificate = f"/tmp/{service}.key", f"/tmp/{service}.crt"
    request = (
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
        f"-subj /CN={host} -addext subjectAltName=DNS:{host} "
        f"-addext basicConstraints=CA:FALSE -keyout {key} -out {certificate}"
    )
    subprocess.run(request.split(), check=True, capture_output=True)
    CONTEXTS[host] = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    CONTEXTS[host].load_cert_chain(certificate, key)
    authority = {"ca.crt": Path(certificate).read_text()}
    cluster.apply(secret(f"openstack/{service}-nip-io-tls", authority))


def choose(connection: ssl.SSLSocket, host: str | None, _: object) -> int | None:
    if host != "keystone.127-0-0-1.nip.io":
        return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
    connection.context = CONTEXTS[host]
    return None


class Relay(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        # The readiness probe hangs up at once.
        if not self.request.recv(1, socket.MSG_PEEK):
            return
        listener = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        listener.sni_callback = choose  # type: ignore[assignment]
        with (
            listener.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(KEYSTONE) as backend,
        ):
            while True:
                source = select.select([client, backend], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (backend if source is client else client).sendall(data)


def main() -> None:
    cluster = Cluster(PodApi(), [])
    for service in SERVICES.split():
        issue(cluster, service)
    socketserver.ThreadingTCPServer(("", 10443), Relay).serve_forever()
