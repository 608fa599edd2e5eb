"""Cinder's API, for the runbooks and for real Nova. Replies start from its reference's samples."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable
from pathlib import Path

from stack.objects import Obj, dig

from .in_cluster import STORE, quirks
from .storage import CINDER_ID

SAMPLES = Path(__file__).parent.with_name("cinder-api")
HOST = "controlplane-cinder"
SECRET_UUID = "090e4a3c-6c20-4e74-82dc-1a70382babe8"
EXPORT = "nfs-server.openstack.svc.cluster.local:/volumes"

# The controllers keep this current.
BACKENDS: list[str] = []
TABLES: dict[str, dict[str, Obj]] = {
    kind: {} for kind in ("volume", "snapshot", "backup", "attachment", "type")
}
Handler = Callable[..., Obj | None]
ROUTES: list[tuple[str, Handler]] = []


class Rejected(Exception):
    def __init__(self, message: str, code: int = 400) -> None:
        super().__init__(message)
        self.code = code


def route(pattern: str) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        ROUTES.insert(0, (pattern.replace("*", "([^/]+)"), handler))
        return handler

    return add


def answer(request: str, body: Obj) -> Obj | None:
    for pattern, handler in ROUTES:
        if found := re.fullmatch(pattern, request):
            return handler(body, *found.groups())
    raise Rejected(f"the stand-in does not serve {request}", 404)


def sample(name: str) -> Obj:
    return dict(json.loads((SAMPLES / f"{name}-response.json").read_text()))


def add(kind: str, fields: Obj) -> Obj:
    item = fields | {"id": str(uuid.uuid4())}
    TABLES[kind][item["id"]] = item
    return item


def get(kind: str, key: str, *statuses: str) -> Obj:
    if key not in TABLES[kind]:
        raise Rejected(f"{kind} {key} could not be found", 404)
    item = TABLES[kind][key]
    if statuses and item["status"] not in statuses:
        raise Rejected(f"Invalid {kind}: it is {item['status']}, not {statuses[0]}")
    return item


def is_on_nfs(volume: Obj) -> bool:
    return "@nfs1#" in volume["os-vol-host-attr:host"]


def file_of(volume: Obj) -> Path:
    return (
        STORE
        / ("nfs" if is_on_nfs(volume) else "rbd/volumes")
        / f"volume-{volume['id']}"
    )


def image_of(backup: Obj) -> Path:
    return STORE / f"rbd/backups/volume-{backup['volume_id']}.backup.{backup['id']}"


@route("GET (?:/v3)?")
def versions(body: Obj) -> Obj:
    [version] = sample("versions")["versions"]
    links = [{"rel": "self", "href": "http://10.96.0.76:8776/v3/"}]
    return {"versions": [version | {"links": links}]}


@route("GET /v3/os-services")
def services(body: Obj) -> Obj:
    scheduler, backup, volume = sample("services-list")["services"]
    rows = [scheduler | {"host": HOST}, backup | {"host": HOST}]
    rows += [volume | {"host": f"{HOST}@{name}"} for name in BACKENDS]
    state = {"state": "down" if "cinder-down" in quirks() else "up"}
    return {"services": [row | state for row in rows]}


@route("GET /v3/scheduler-stats/get_pools")
def pools(body: Obj) -> Obj:
    names = [] if "no-pools" in quirks() else BACKENDS
    return {"pools": [{"name": f"{HOST}@{name}#{name}"} for name in names]}


@route("GET /v3/(volume|snapshot|backup)s/([^/]+)")
def show(body: Obj, kind: str, key: str) -> Obj:
    """What is under way is seen once, so a caller that does not wait is refused."""
    items = list(TABLES[kind].values()) if key == "detail" else [get(kind, key)]
    seen = [dict(item) for item in items]
    for item in items:
        is_busy = item["status"] in ("creating", "restoring", "restoring-backup")
        if is_busy and f"stuck:{kind}:{item['status']}" not in quirks():
            item["status"] = "available"
    return {f"{kind}s": seen} if key == "detail" else {kind: seen[0]}


@route("GET /v3/types")
def list_types(body: Obj) -> Obj:
    return {"volume_types": list(TABLES["type"].values())}


@route("POST /v3/types")
def create_type(body: Obj) -> Obj:
    fields = body["volume_type"]
    if any(each["name"] == fields["name"] for each in TABLES["type"].values()):
        raise Rejected(f"Volume Type {fields['name']} already exists", 409)
    return {
        "volume_type": add("type", sample("volume-type-create")["volume_type"] | fields)
    }


@route("DELETE /v3/types/*")
def delete_type(body: Obj, key: str) -> None:
    name = get("type", key)["name"]
    if any(each["volume_type"] == name for each in TABLES["volume"].values()):
        raise Rejected("Target volume type is still in use")
    del TABLES["type"][key]


@route("POST /v3/volumes")
def create_volume(body: Obj) -> Obj:
    """Without a type the scheduler may take any backend. This one takes the latest."""
    fields, backend = body["volume"], BACKENDS[-1]
    if name := fields.get("volume_type"):
        types = {each["name"]: each["id"] for each in TABLES["type"].values()}
        chosen = get("type", types.get(name, name))
        backend = dig(chosen, "extra_specs.volume_backend_name", backend)
    volume = add("volume", sample("volume-show")["volume"] | fields)
    volume["os-vol-host-attr:host"] = f"{HOST}@{backend}#{backend}"
    if backend not in BACKENDS:
        volume["status"] = "error"
    if "no-image" not in quirks():
        file_of(volume).touch()
        file_of(volume).chmod(0o660)
        os.chown(file_of(volume), CINDER_ID, CINDER_ID)
    return {"volume": volume}


@route("DELETE /v3/volumes/*")
def delete_volume(body: Obj, key: str) -> None:
    remove_volume(get("volume", key, "available", "error"))


def remove_volume(volume: Obj) -> None:
    """Also by force, these two hold a volume."""
    snapshots = [each["volume_id"] for each in TABLES["snapshot"].values()]
    if volume["attachments"] or volume["id"] in snapshots:
        raise Rejected("Invalid volume: it must not be attached or have snapshots")
    file_of(volume).unlink(missing_ok=True)
    del TABLES["volume"][volume["id"]]


@route("POST /v3/snapshots")
def create_snapshot(body: Obj) -> Obj:
    get("volume", body["snapshot"]["volume_id"], "available")
    return {"snapshot": add("snapshot", body["snapshot"] | {"status": "creating"})}


@route("POST /v3/(snapshot|backup)s/*/action")
def force_delete(body: Obj, kind: str, key: str) -> None:
    if list(body) != ["os-force_delete"]:
        raise Rejected(f"the stand-in has no action {list(body)}")
    item = get(kind, key)
    if kind == "backup":
        image_of(item).unlink(missing_ok=True)
    del TABLES[kind][key]


@route("POST /v3/backups")
def create_backup(body: Obj) -> Obj:
    volume = get("volume", body["backup"]["volume_id"], "available")
    fields = {"status": "creating", "size": volume["size"], **body["backup"]}
    backup = add("backup", sample("backup-show")["backup"] | fields)
    if "no-backup-image" not in quirks():
        shutil.copyfile(file_of(volume), image_of(backup))
    return {"backup": {key: backup[key] for key in ("id", "links", "name")}}


@route("POST /v3/backups/*/restore")
def restore(body: Obj, key: str) -> Obj:
    backup = get("backup", key, "available")
    volume = get("volume", body["restore"]["volume_id"], "available")
    backup["status"], volume["status"] = "restoring", "restoring-backup"
    if image_of(backup).exists():
        shutil.copyfile(image_of(backup), file_of(volume))
    ids = {"backup_id": key, "volume_id": volume["id"], "volume_name": volume["name"]}
    return {"restore": sample("backup-restore")["restore"] | ids}


@route("DELETE /v3/backups/*")
def delete_backup(body: Obj, key: str) -> None:
    image_of(get("backup", key, "available", "error")).unlink(missing_ok=True)
    del TABLES["backup"][key]
