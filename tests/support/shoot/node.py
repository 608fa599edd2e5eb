"""A node for the pods that get resized in place, which the sandbox's kubelets cannot do: they have no pod cgroups."""

import contextlib
import time

from stack.objects import dig, name, now

from . import api

NAME = "stand-in"


def heartbeat():
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": NAME}}
    while True:
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": now()}
        with contextlib.suppress(OSError):
            api.apply("/api/v1/nodes", node | {"spec": {"unschedulable": True}})
            api.merge(
                f"/api/v1/nodes/{NAME}/status", {"status": {"conditions": [ready]}}
            )
        time.sleep(10)


def reconcile():
    for pod in api.items(f"{api.PODS}?fieldSelector=spec.nodeName={NAME}"):
        (container,) = dig(pod, "spec.containers")
        running = {key: container[key] for key in ("name", "image", "resources")}
        running |= {
            "ready": True,
            "restartCount": 0,
            "imageID": "",
            "state": {"running": {}},
        }
        conditions = [{"type": "Ready", "status": "True"}]
        status = {
            "phase": "Running",
            "conditions": conditions,
            "containerStatuses": [running],
        }
        api.merge(f"{api.PODS}/{name(pod)}/status", {"status": status})
