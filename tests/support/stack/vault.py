"""One real Vault server, standing behind one OpenBao pod."""

import http.client
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from .objects import Obj

# Tunnels connect from here, which tells the requests under test from all others.
TUNNEL_SOURCE = "127.0.0.2"
REQUEST_LOG = re.compile(
    r"(client_address|status_code|request_path|request_method)=\"?([^\s\"]+)"
)

# Whatever Vault might ask of another host, such as a TokenReview, ends at a closed port.
ENVIRONMENT = {
    "HTTP_PROXY": "http://127.0.0.1:1",
    "HTTPS_PROXY": "http://127.0.0.1:1",
    "CHECKPOINT_DISABLE": "1",
    "OPTOUT_LICENSE_REPORTING": "true",
    "DBUS_SESSION_BUS_ADDRESS": "disabled:",
    "GOMAXPROCS": "2",
}


class VaultError(Exception):
    pass


def binary() -> str:
    found = shutil.which(os.environ.get("LABRIG_TEST_VAULT") or "vault")
    if not found:
        raise SystemExit("vault was not found: put it on PATH or set LABRIG_TEST_VAULT")
    return found


def address(ordinal: int) -> tuple[str, int]:
    """Raft needs the same address after a restart, so each process has its own loopback IP."""
    high, middle, low = os.getpid().to_bytes(3)
    return f"127.{high + 1}.{middle}.{low}", 8200 + 2 * ordinal


def configuration(folder: Path, ordinal: int, replicas: int) -> Obj:
    host, port = address(ordinal)
    joins = [
        {
            "leader_api_addr": f"https://{host}:{address(peer)[1]}",
            "leader_tls_servername": f"openbao-{peer}.openbao-internal",
            "leader_ca_cert_file": str(folder / "tls/ca.crt"),
            "leader_client_cert_file": str(folder / "client-tls/tls.crt"),
            "leader_client_key_file": str(folder / "client-tls/tls.key"),
        }
        for peer in range(replicas)
        if peer != ordinal
    ]
    listener = {
        "address": f"{host}:{port}",
        "cluster_address": f"{host}:{port + 1}",
        "tls_cert_file": str(folder / "tls/tls.crt"),
        "tls_key_file": str(folder / "tls/tls.key"),
        "tls_client_ca_file": str(folder / "tls/ca.crt"),
        "tls_require_and_verify_client_cert": True,
    }
    raft: Obj = {
        "path": str(folder),
        "node_id": f"openbao-{ordinal}",
        "performance_multiplier": "1",
    }
    return {
        "api_addr": f"https://{host}:{port}",
        "cluster_addr": f"https://{host}:{port + 1}",
        "disable_mlock": True,
        "log_requests_level": "info",
        "listener": [{"tcp": listener}],
        "storage": {"raft": raft | ({"retry_join": joins} if joins else {})},
    }


class Vault:
    def __init__(
        self,
        folder: Path,
        ordinal: int,
        replicas: int,
        notify: Callable[["Vault", Obj], None],
    ) -> None:
        """Notifies, from another thread, of each tunnelled request and change of state."""
        self.folder = folder
        self.address = address(ordinal)
        self.unsealed = False
        self.log: deque[str] = deque(maxlen=500)
        config = folder / "config.json"
        config.write_text(json.dumps(configuration(folder, ordinal, replicas)))
        self.process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", binary(), "server", f"-config={config}"],
            env=ENVIRONMENT | {"HOME": str(folder), "PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        threading.Thread(target=self._follow, args=(notify,), daemon=True).start()

    def _follow(self, notify: Callable[["Vault", Obj], None]) -> None:
        for line in self.process.stdout or []:
            if "completed_request" in line:
                request = dict(REQUEST_LOG.findall(line))
                if request.get("client_address", "").startswith(f"{TUNNEL_SOURCE}:"):
                    notify(self, request)
                continue
            self.log.append(line)
            if state := re.search(r"core: vault is (unsealed|sealed)", line):
                self.unsealed = state[1] == "unsealed"
                notify(self, {})
        self.unsealed = False
        self.process.wait()
        notify(self, {})

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Session:
    """Requests over one mTLS connection, verified under the name a client would use."""

    def __init__(
        self, vault: Vault, tls: ssl.SSLContext, server_name: str, token: str
    ) -> None:
        self.token = token
        self.connection = http.client.HTTPConnection(*vault.address)
        try:
            raw = socket.create_connection(vault.address, timeout=10)
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.connection.sock = tls.wrap_socket(raw, server_hostname=server_name)
        except OSError as error:
            raise VaultError(str(error)) from error

    def call(self, path: str, body: Obj | None = None) -> Obj | None:
        """Reads, or writes the body. Returns the reply's data; None where there is none."""
        method, headers = "POST" if body else "GET", {"X-Vault-Token": self.token}
        try:
            self.connection.request(
                method, f"/v1/{path}", json.dumps(body) if body else None, headers
            )
            response = self.connection.getresponse()
            text = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise VaultError(str(error)) from error
        if response.status in (204, 404):
            return None
        if response.status != 200:
            raise VaultError(
                f"{method} {path}: Code: {response.status}. {text.decode()}"
            )
        return dict(json.loads(text)["data"])
