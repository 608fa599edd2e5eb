"""A watch-fed cache of the cluster, and the writes that keep it current."""

import queue
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from .api import CONTENT, METADATA, METADATA_LIST, Api, ApiError, Resource
from .objects import Obj, name, namespace, uid

CRD = "CustomResourceDefinition"
BUILT_IN = {
    "v1": "ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume "
    "PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount",
    "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration "
    "ValidatingWebhookConfiguration",
    "apiextensions.k8s.io/v1": CRD,
    "apps/v1": "DaemonSet Deployment StatefulSet",
    "batch/v1": "Job",
    "coordination.k8s.io/v1": "Lease",
    "discovery.k8s.io/v1": "EndpointSlice",
    "policy/v1": "PodDisruptionBudget",
    "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding",
    "storage.k8s.io/v1": "CSIDriver StorageClass",
}


def plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith("ss"):
        return f"{word}es"
    if word.endswith("y") and word[-2] not in "aeiou":
        return f"{word[:-1]}ies"
    return word if word.endswith("s") else f"{word}s"


def version(obj: Obj) -> int:
    return int(obj["metadata"]["resourceVersion"])


class Cluster:
    """A kind is named Kind, or Kind.group where two groups share the name.

    The first read of a kind starts its watch. Only the main thread touches the cache:
    other threads put work in the inbox.
    """

    def __init__(self, api: Api, custom: Iterable[Resource]) -> None:
        self.api = api
        self.inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self.cache: dict[Resource, dict[tuple[str, str], Obj]] = {}
        self.deleted: set[str] = set()
        self.kinds: dict[str, Resource] = {}
        built_in = [
            Resource(api_version, kind, plural(kind))
            for api_version, kinds in BUILT_IN.items()
            for kind in kinds.split()
        ]
        for resource in [*built_in, *custom]:
            group = resource.api_version.rpartition("/")[0]
            self.kinds.setdefault(resource.kind, resource)
            self.kinds[f"{resource.kind}.{group}"] = resource

    def observe(self, obj: Obj, gone: bool) -> None:
        """Called for each change that someone else made."""

    def resource(self, obj: Obj) -> Resource:
        return self.kinds[f"{obj['kind']}.{obj['apiVersion'].rpartition('/')[0]}"]

    def path(self, obj: Obj) -> str:
        return self.resource(obj).path(namespace(obj), name(obj))

    def serves(self, kind: str) -> bool:
        crd = self.kinds[kind].crd
        return not crd or self.find(CRD, "", crd) is not None

    def all(self, kind: str, space: str | None = None) -> list[Obj]:
        return [
            o for o in self._objects(kind).values() if space in (None, namespace(o))
        ]

    def find(self, kind: str, space: str, title: str) -> Obj | None:
        return self._objects(kind).get((space, title))

    def fetch(self, kind: str, space: str, title: str) -> Obj | None:
        """Reads past the cache, for a verdict that a lagging watch must not sway."""
        try:
            return self.api.call("GET", self.kinds[kind].path(space, title))
        except ApiError as error:
            if error.code == 404:
                return None
            raise

    def create(self, obj: Obj) -> None:
        """Leaves an object that exists as it is. Takes two seconds if its CRD is new."""
        try:
            self._write(
                "POST", obj, self.resource(obj).path(namespace(obj)), obj, CONTENT
            )
        except ApiError as error:
            if error.code != 409:
                raise

    def ensure(self, obj: Obj) -> Obj | None:
        """Creates an object of a watched kind unless the cache has it."""
        key = (obj["kind"], namespace(obj), name(obj))
        if self.find(*key) is None:
            self.create(obj)
        return self.find(*key)

    def apply(self, obj: Obj) -> Obj:
        path = f"{self.path(obj)}?fieldManager=stand-in&force=true"
        return self._write("PATCH", obj, path, obj, "application/apply-patch+yaml")

    def patch(self, obj: Obj, body: Obj, subresource: str = "") -> Obj:
        path = self.path(obj) + subresource
        return self._write("PATCH", obj, path, body, "application/merge-patch+json")

    def delete(self, obj: Obj, **options: object) -> None:
        known = obj["metadata"].get("uid")
        if known in self.deleted:
            return
        body: Obj = {"propagationPolicy": "Background", **options}
        if known:
            body["preconditions"] = {"uid": known}
        try:
            self.api.call("DELETE", self.path(obj), body)
        except ApiError as error:
            if error.code not in (404, 409):
                raise
        if known:
            self.deleted.add(uid(obj))

    def _write(self, method: str, obj: Obj, path: str, body: Obj, content: str) -> Obj:
        resource = self.resource(obj)
        accept = METADATA if resource.metadata_only else CONTENT
        return self._store(resource, self.api.call(method, path, body, content, accept))

    def _store(self, resource: Resource, obj: Obj) -> Obj:
        obj.update(apiVersion=resource.api_version, kind=resource.kind)
        if resource in self.cache:
            self.cache[resource][namespace(obj), name(obj)] = obj
        return obj

    def _objects(self, kind: str) -> dict[tuple[str, str], Obj]:
        resource = self.kinds[kind]
        if resource not in self.cache and self.serves(kind):
            accept = METADATA_LIST if resource.metadata_only else CONTENT
            listing = self.api.call("GET", resource.path(), accept=accept)
            self.cache[resource] = {}
            for obj in listing["items"] or []:
                self._store(resource, obj)
            since = listing["metadata"]["resourceVersion"]
            threading.Thread(
                target=self._watch, args=(resource, since), daemon=True
            ).start()
        return self.cache.get(resource, {})

    def _watch(self, resource: Resource, since: str) -> None:
        for event in self.api.watch(resource, since):
            self.inbox.put(partial(self._receive, resource, event))
        time.sleep(0.1)  # Keeps a refused watch from spinning.
        self.inbox.put(partial(self.cache.pop, resource))

    def _receive(self, resource: Resource, event: Obj) -> None:
        obj, gone = event["object"], event["type"] == "DELETED"
        key = (namespace(obj), name(obj))
        known = self.cache[resource].get(key)
        if known and version(known) >= version(obj) + gone:
            return
        self.observe(self._store(resource, obj), gone)
        if gone:
            del self.cache[resource][key]
