"""Keystone's token request. /usage tells the metrics API whether this pod is under load."""

import threading
import time

from . import api
from .serving import serve

IDENTITY = {
    "methods": ["application_credential"],
    "application_credential": {"id": "the-id", "secret": "the-credential-secret"},
}
BUSY_SECONDS = 4
requests = []


def answer(path, body):
    if path == "/usage":
        is_busy = any(time.monotonic() - at < BUSY_SECONDS for at in requests[-1:])
        return 200, {"busy": is_busy, "was_busy": bool(requests)}
    if path != "/v3/auth/tokens":
        return 404, {"error": {"code": 404, "title": "Not Found"}}
    if body != {"auth": {"identity": IDENTITY}}:
        return 401, {"error": {"code": 401, "title": "Unauthorized"}}
    requests.append(time.monotonic())
    quirks = api.quirks()
    if "keystone-hangs" in quirks:
        threading.Event().wait()
    # Slow enough to leave the machine to the tests.
    time.sleep(0.5)
    if "keystone-fails" in quirks:
        return 500, {"error": {"code": 500, "title": "Internal Server Error"}}
    return 201, {"token": {"methods": IDENTITY["methods"]}}


serve(5000, answer)
