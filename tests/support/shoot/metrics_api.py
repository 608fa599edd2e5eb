"""The pods of metrics.k8s.io/v1beta1. Only Keystone's CPU is measured; the rest is made up."""

import json
import re
from urllib.parse import urlsplit
from urllib.request import urlopen

from stack.objects import dig, labels, name, namespace, now

from . import api

VERSION = "metrics.k8s.io/v1beta1"
NOT_FOUND = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 404}


def cpu(pod, quirks):
    if labels(pod).get("app.kubernetes.io/name") != "keystone":
        return "1000000n"
    with urlopen(f"http://{pod['status']['podIP']}:5000/usage", timeout=5) as answer:
        usage = json.load(answer)
    is_hot = usage["was_busy" if "stays-hot" in quirks else "busy"]
    is_hot = "always-hot" in quirks or (is_hot and "never-hot" not in quirks)
    return "800000000n" if is_hot else "1000000n"


def reading(pod, quirks):
    memory = "1331200Ki" if "hungry" in quirks else "204800Ki"
    usage = {"cpu": cpu(pod, quirks), "memory": memory}
    return {
        "kind": "PodMetrics",
        "apiVersion": VERSION,
        "metadata": {
            "name": name(pod),
            "namespace": namespace(pod),
            "labels": labels(pod),
        },
        "timestamp": now(),
        "window": "1s",
        "containers": [
            {"name": container["name"], "usage": usage}
            for container in pod["spec"]["containers"]
        ],
    }


def is_measured(pod):
    return dig(pod, "status.containerStatuses", [{}])[0].get("ready", False)


def answer(target):
    url = urlsplit(target)
    if url.path == f"/apis/{VERSION}":
        pods = {"name": "pods", "singularName": "", "kind": "PodMetrics"}
        pods |= {"namespaced": True, "verbs": ["get", "list"]}
        listing = {"kind": "APIResourceList", "apiVersion": "v1"}
        return 200, listing | {"groupVersion": VERSION, "resources": [pods]}
    asked = re.fullmatch(
        f"/apis/{VERSION}((?:/namespaces/[^/]+)?/pods(/[^/]+)?)", url.path
    )
    if not asked:
        return 404, NOT_FOUND
    if asked[2]:
        pod = api.get(f"/api/v1{asked[1]}")
        return (
            (200, reading(pod, api.quirks())) if is_measured(pod) else (404, NOT_FOUND)
        )
    pods, quirks = api.items(f"/api/v1{asked[1]}?{url.query}"), api.quirks()
    readings = [reading(pod, quirks) for pod in pods if is_measured(pod)]
    listing = {"kind": "PodMetricsList", "apiVersion": VERSION, "metadata": {}}
    return 200, listing | {"items": readings}
