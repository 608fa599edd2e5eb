"""The lab's OpenStack APIs, as its administrator."""

import json
import os
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

# The fixed addresses of the Services, which also work on a node's network, where no name does.
IDENTITY = "http://10.96.0.50:5000/v3"
NETWORK = "http://10.96.0.96:9696"
PLACEMENT = "http://10.96.0.78:8778"
IMAGE = "http://10.96.0.92:9292"
COMPUTE = "http://10.96.0.74:8774/v2.1"

IMAGE_NAME = "cirros-kvm"
FLAVOR_ID = "1"
TIMEOUT_SECONDS = 300

Resource = dict[str, Any]
T = TypeVar("T")


class CloudError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def wait_for(what: str, attempt: Callable[[], T | None]) -> T:
    """Asks less and less often, since dozens of callers may share one API process."""
    began = time.monotonic()
    while not (result := attempt()):
        waited = time.monotonic() - began
        if waited > TIMEOUT_SECONDS:
            raise CloudError(f"waited {TIMEOUT_SECONDS} s for {what}")
        time.sleep(min(0.5 + waited / 4, 5))
    return result


class Cloud:
    def __init__(self) -> None:
        self.headers = {"OpenStack-API-Version": "compute 2.79"}
        admin = {"name": "admin", "domain": {"id": "default"}}
        user = admin | {"password": os.environ["ADMIN_PASSWORD"]}
        identity = {"methods": ["password"], "password": {"user": user}}
        login = {"auth": {"identity": identity, "scope": {"project": admin}}}
        with self._open("POST", f"{IDENTITY}/auth/tokens?nocatalog", login) as response:
            self.headers["X-Auth-Token"] = response.headers["X-Subject-Token"]

    def call(self, method: str, url: str, body: Resource | bytes | None = None) -> Any:
        with self._open(method, url, body) as response:
            return json.loads(response.read() or "null")

    def find(self, url: str, **query: str) -> list[Resource]:
        """Lists a collection, whose key in the answer is the last part of its URL."""
        answer = self.call("GET", f"{url}?{urlencode(query)}")
        return list(answer[url.rpartition("/")[2]])

    def ensure(self, url: str, key: Resource, /, **fields: Any) -> Resource:
        """Finds or creates the member of a Keystone or Neutron collection."""
        if found := self.find(url, **key):
            return found[0]
        kind = url.rpartition("/")[2].removesuffix("s")
        return dict(self.call("POST", url, {kind: key | fields})[kind])

    def delete(self, url: str) -> None:
        try:
            self.call("DELETE", url)
        except CloudError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise

    def _open(self, method: str, url: str, body: Resource | bytes | None) -> Any:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        form = "octet-stream" if isinstance(body, bytes) else "json"
        headers = self.headers | {"Content-Type": f"application/{form}"}
        request = Request(url, data, headers, method=method)
        try:
            return urlopen(request, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            answer = f"{error.code} {error.read().decode()}"
            raise CloudError(f"{method} {url}: {answer}", error.code) from error
        except OSError as error:
            raise CloudError(f"{method} {url}: {error}") from error
