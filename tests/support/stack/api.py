"""Speaks HTTP to the API server that a kubeconfig names."""

import base64
import http.client
import json
import ssl
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from .objects import Obj

CONTENT = "application/json"
METADATA = f"{CONTENT};as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = f"{CONTENT};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class ApiError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code} {message}")
        self.code = code


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    crd: str = ""

    @property
    def metadata_only(self) -> bool:
        """Schemas run to megabytes, and no stand-in reads them back."""
        return self.kind == "CustomResourceDefinition"

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "/api/v1" if self.api_version == "v1" else f"/apis/{self.api_version}"
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{root}{scope}/{self.plural}/{name}".rstrip("/")


class Api:
    def __init__(self, kubeconfig: Path) -> None:
        view = ["config", "view", "--raw", "--minify", "--flatten", "-o", "json"]
        text = subprocess.check_output(["kubectl", "--kubeconfig", kubeconfig, *view])
        config = json.loads(text)
        cluster = config["clusters"][0]["cluster"]
        server = urlsplit(cluster["server"])
        if server.hostname != "127.0.0.1":
            raise SystemExit(f"{cluster['server']} is not a test cluster on 127.0.0.1")
        self.address = server.netloc
        self.token = config["users"][0]["user"]["token"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        self.tls = ssl.create_default_context(cadata=authority)
        self.connection = self.connect(timeout=60)

    def connect(self, timeout: float | None) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(
            self.address, context=self.tls, timeout=timeout
        )

    def headers(self, accept: str) -> dict[str, str]:
        bearer = f"Bearer {self.token}"
        return {"Authorization": bearer, "Accept": accept, "User-Agent": "stand-in"}

    def call(
        self,
        method: str,
        path: str,
        body: Obj | None = None,
        content: str = CONTENT,
        accept: str = CONTENT,
    ) -> Obj:
        """For the main thread only: calls share one connection."""
        headers = self.headers(accept) | {"Content-Type": content}
        try:
            self.connection.request(
                method, path, json.dumps(body) if body else None, headers
            )
            response = self.connection.getresponse()
            text = response.read()
        except (OSError, http.client.HTTPException) as error:
            self.connection.close()
            raise ApiError(0, f"{method} {path}: {error}") from error
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}: {text[:600]!r}")
        return dict(json.loads(text))

    def watch(self, resource: Resource, since: str) -> Iterator[Obj]:
        """Yields events until the watch ends, for whatever reason."""
        connection = self.connect(timeout=None)
        headers = self.headers(METADATA if resource.metadata_only else CONTENT)
        path = f"{resource.path()}?watch=1&resourceVersion={since}"
        try:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            while response.status == 200 and (line := response.readline()):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    return
                yield event
        except (OSError, ValueError, http.client.HTTPException):
            return
        finally:
            connection.close()
