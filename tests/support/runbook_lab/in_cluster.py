"""The API server and the store, as a stand-in's pod has them."""

import os
import ssl
from pathlib import Path

from stack.api import Api

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
# The hub shares it with the toolbox and cinder-volume.
STORE = Path("/store")


class PodApi(Api):
    def __init__(self) -> None:
        self.address = os.environ["KUBERNETES_SERVICE_HOST"]
        self.token = (ACCOUNT / "token").read_text()
        self.tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
        self.connection = self.connect(timeout=60)


def quirks() -> list[str]:
    file = STORE / "quirks"
    return file.read_text().split() if file.exists() else []
