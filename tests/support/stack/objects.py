"""Reads and builds Kubernetes objects, as plain dictionaries."""

import base64
import hashlib
import json
import re
from datetime import UTC, datetime
from typing import Any

Obj = dict[str, Any]

OPERATOR_LABEL = "test.labrig.dev/operator"
PLATFORM_LABEL = "test.labrig.dev/platform"
RBAC = "rbac.authorization.k8s.io/v1"


def dig(value: Any, path: str, default: Any = None) -> Any:
    for key in path.split("."):
        if not isinstance(value, dict) or value.get(key) is None:
            return default
        value = value[key]
    return value


def name(obj: Obj) -> str:
    return str(obj["metadata"]["name"])


def namespace(obj: Obj) -> str:
    return str(obj["metadata"].get("namespace", ""))


def uid(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def generation(obj: Obj) -> int:
    return int(obj["metadata"].get("generation", 0))


def labels(obj: Obj) -> dict[str, str]:
    return dict(dig(obj, "metadata.labels", {}))


def annotations(obj: Obj) -> dict[str, str]:
    return dict(dig(obj, "metadata.annotations", {}))


def finalizers(obj: Obj) -> list[str]:
    return list(dig(obj, "metadata.finalizers", []))


def deleting(obj: Obj) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def describe(obj: Obj) -> str:
    return f"{obj['kind']} {namespace(obj)}/{name(obj)}".replace(" /", " ")


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def revision(obj: Obj) -> str:
    """Changes with the spec and with a nudge, in ESO's syncedResourceVersion format."""
    return f"{generation(obj)}-{digest([labels(obj), annotations(obj)])[:56]}"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds(duration: str) -> float:
    units = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
    parts = re.findall(r"([\d.]+)(ms|h|m|s)", duration)
    return sum(float(count) * units[unit] for count, unit in parts)


def condition(
    kind: str, status: bool | None, reason: str, message: str = "", seen: int = 0
) -> Obj:
    """A status of None is Unknown. Only some controllers record the generation seen."""
    text = "Unknown" if status is None else str(status)
    result = {"type": kind, "status": text, "reason": reason, "message": message}
    return {**result, "observedGeneration": seen} if seen else result


def is_true(obj: Obj | None, kind: str = "Ready") -> bool:
    conditions = dig(obj, "status.conditions", [])
    return any(c["type"] == kind and c["status"] == "True" for c in conditions)


def new(api: str, kind: str, path: str, meta: Obj | None = None, **body: Any) -> Obj:
    """The path is NAME or NAMESPACE/NAME."""
    space, _, title = path.rpartition("/")
    metadata = {"name": title, **({"namespace": space} if space else {})}
    return {
        "apiVersion": api,
        "kind": kind,
        "metadata": metadata | (meta or {}),
        **body,
    }


def owned_by(owner: Obj) -> Obj:
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"]}
    identity = {"name": name(owner), "uid": uid(owner), "controller": True}
    return {"ownerReferences": [reference | identity]}


def is_owned_by(obj: Obj | None, owner: Obj) -> bool:
    references = dig(obj, "metadata.ownerReferences", [])
    return any(r["uid"] == uid(owner) and r.get("controller") for r in references)


def secret(path: str, values: dict[str, str], meta: Obj | None = None) -> Obj:
    data = {key: base64.b64encode(v.encode()).decode() for key, v in values.items()}
    return new("v1", "Secret", path, meta, data=data)


def secret_values(obj: Obj | None) -> dict[str, str]:
    return {k: base64.b64decode(v).decode() for k, v in dig(obj, "data", {}).items()}


def claim_spec(storage_class: str | None) -> Obj:
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    return {**spec, "storageClassName": storage_class} if storage_class else spec


def claim(path: str, storage_class: str | None = None) -> Obj:
    return new("v1", "PersistentVolumeClaim", path, spec=claim_spec(storage_class))


def deployment(
    path: str, tags: Obj | None = None, image: str = "stand-in", **pod: Any
) -> Obj:
    selector = {"app.kubernetes.io/name": path.rpartition("/")[2]}
    meta = {"labels": selector | (tags or {})}
    containers = [{"name": "manager", "image": image}]
    template = {"metadata": meta, "spec": {"containers": containers, **pod}}
    spec = {"replicas": 1, "selector": {"matchLabels": selector}, "template": template}
    return new("apps/v1", "Deployment", path, meta, spec=spec)


def labelled(obj: Obj, tags: dict[str, str]) -> Obj:
    return {**obj, "metadata": {**obj["metadata"], "labels": labels(obj) | tags}}
