"""Serves the metrics API and the admission webhook, and reconciles whenever a watched object changes."""

import base64
import contextlib
import json
import ssl
import threading
import time
from http.client import HTTPException

from stack.objects import dig

from . import api, metrics_api, node, operators, vpa
from .serving import serve

changed = threading.Event()


def is_refused(obj):
    quirks = api.quirks()
    if obj["kind"] == "ControlPlane":
        has_block = any(
            dig(obj, f"spec.sizing.{part}") for part in ("placement", "keystone")
        )
        return has_block and "refuses-blocks" in quirks
    return {"Pod": "refuses-pods", "VerticalPodAutoscaler": "refuses-vpas"}[
        obj["kind"]
    ] in quirks


def review(request):
    obj, response = request["object"], {"uid": request["uid"], "allowed": True}
    if is_refused(obj):
        response |= {"allowed": False, "status": {"message": "not on this lab"}}
    elif obj["kind"] == "Pod" and (patch := vpa.admit(obj)):
        encoded = base64.b64encode(json.dumps(patch).encode()).decode()
        response |= {"patchType": "JSONPatch", "patch": encoded}
    kind = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    return kind | {"response": response}


def answer(path, body):
    return (200, review(body["request"])) if body else metrics_api.answer(path)


def watch(collection):
    while True:
        with (
            contextlib.suppress(OSError, HTTPException),
            api.send("GET", f"{collection}?watch=1") as events,
        ):
            for _ in events:
                changed.set()
        time.sleep(1)


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("/tls/tls.crt", "/tls/tls.key")
threading.Thread(target=serve, args=(8443, answer, tls), daemon=True).start()
threading.Thread(target=node.heartbeat, daemon=True).start()
for watched in (
    api.CONTROL_PLANES,
    api.PLACEMENTS,
    api.VPAS,
    api.DEPLOYMENTS,
    api.PODS,
    api.CONFIG_MAPS,
):
    threading.Thread(target=watch, args=(watched,), daemon=True).start()
while changed.wait():
    changed.clear()
    try:
        node.reconcile()
        operators.reconcile()
        vpa.reconcile()
    except (OSError, HTTPException) as error:
        print(repr(error), flush=True)
        changed.set()
    time.sleep(0.1)
