"""Which pods an experiment's selector and mode choose."""

import random

from stack.cluster import Cluster
from stack.objects import Obj, annotations, dig, labels, name, namespace

KNOWN = {"namespaces", "nodes", "labelSelectors", "expressionSelectors", "pods"}


class NothingSelected(Exception):
    pass


def select(cluster: Cluster, spec: Obj, home: str, is_filtered: bool) -> list[Obj]:
    """`spec` has `selector` and `mode`. A selector with no namespace means `home`."""
    selector = spec["selector"]
    if unknown := set(selector) - KNOWN:
        raise NothingSelected(f"the stand-in lacks {sorted(unknown)}")
    spaces = selector.get("pods") or selector.get("namespaces") or [home]
    pods = [
        pod | {"apiVersion": "v1", "kind": "Pod"}
        for space in spaces
        if not is_filtered or allows_injection(cluster, space)
        for pod in cluster.api.call("GET", cluster.kinds["Pod"].path(space))["items"]
        if matches(selector, pod)
    ]
    if not pods:
        raise NothingSelected("no pod is selected")
    counts = {"all": len(pods), "one": 1, "fixed": int(spec.get("value", 0))}
    if spec["mode"] not in counts:
        raise NothingSelected(f"the stand-in lacks the mode {spec['mode']}")
    return random.sample(pods, min(len(pods), counts[spec["mode"]]))


def allows_injection(cluster: Cluster, space: str) -> bool:
    found = cluster.fetch("Namespace", "", space) or {}
    return annotations(found).get("chaos-mesh.org/inject") == "enabled"


def matches(selector: Obj, pod: Obj) -> bool:
    if selector.get("pods"):
        return name(pod) in selector["pods"][namespace(pod)]
    nodes = selector.get("nodes")
    return (
        (not nodes or dig(pod, "spec.nodeName") in nodes)
        and selector.get("labelSelectors", {}).items() <= labels(pod).items()
        and all(holds(term, pod) for term in selector.get("expressionSelectors", []))
    )


def holds(term: Obj, pod: Obj) -> bool:
    value = labels(pod).get(term["key"])
    is_listed = value in term.get("values", [])
    return {
        "In": is_listed,
        "NotIn": not is_listed,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }[term["operator"]]
