"""The part of Cinder's API that Nova calls to attach, migrate and detach a volume."""

from stack.objects import Obj

from .cinder import (
    EXPORT,
    SECRET_UUID,
    TABLES,
    Rejected,
    add,
    get,
    is_on_nfs,
    remove_volume,
    route,
)


def of_volume(volume: Obj) -> list[Obj]:
    return [a for a in TABLES["attachment"].values() if a["volume_id"] == volume["id"]]


def settle(volume: Obj) -> None:
    attached = [each for each in of_volume(volume) if each["status"] == "attached"]
    volume["attachments"] = [
        {"attachment_id": a["id"], "server_id": a["instance"], "device": a["device"]}
        for a in attached
    ]
    idle = "reserved" if of_volume(volume) else "available"
    volume["status"] = "in-use" if attached else idle


@route("POST /v3/attachments")
def create(body: Obj) -> Obj:
    fields = body["attachment"]
    volume = get("volume", fields["volume_uuid"])
    # A migration's destination gets a second attachment for the same server.
    if all(each["instance"] != fields["instance_uuid"] for each in of_volume(volume)):
        get("volume", volume["id"], "available")
    ids = {"volume_id": volume["id"], "instance": fields["instance_uuid"]}
    state = {"status": "reserved", "attach_mode": "rw", "connection_info": {}}
    attachment = add("attachment", ids | state | {"device": None})
    settle(volume)
    if fields.get("connector"):
        connect(body, attachment["id"])
    return {"attachment": attachment}


@route("GET /v3/attachments/*")
def show(body: Obj, key: str) -> Obj:
    if key == "detail":
        return {"attachments": list(TABLES["attachment"].values())}
    return {"attachment": get("attachment", key)}


@route("PUT /v3/attachments/*")
def connect(body: Obj, key: str) -> Obj:
    attachment = get("attachment", key)
    volume = get("volume", attachment["volume_id"])
    name = f"volume-{volume['id']}"
    if is_on_nfs(volume):
        info = {"driver_volume_type": "nfs", "export": EXPORT, "name": name}
    else:
        info = {"driver_volume_type": "rbd", "secret_uuid": SECRET_UUID}
        info["name"] = f"volumes/{name}"
    attachment["connection_info"] = info | {"volume_id": volume["id"]}
    attachment["device"] = body["attachment"]["connector"].get("mountpoint")
    return {"attachment": attachment}


@route("POST /v3/attachments/*/action")
def complete(body: Obj, key: str) -> None:
    attachment = get("attachment", key)
    if not attachment["connection_info"]:
        raise Rejected("the attachment has no connector")
    attachment["status"] = "attached"
    settle(get("volume", attachment["volume_id"]))


@route("DELETE /v3/attachments/*")
def delete(body: Obj, key: str) -> Obj:
    volume = get("volume", get("attachment", key)["volume_id"])
    del TABLES["attachment"][key]
    settle(volume)
    return {"attachments": of_volume(volume)}


@route("POST /v3/volumes/*/action")
def act(body: Obj, key: str) -> None:
    if "os-begin_detaching" in body:
        get("volume", key, "in-use")["status"] = "detaching"
    elif "os-roll_detaching" in body:
        settle(get("volume", key))
    elif body == {"os-reset_status": {"attach_status": "detached"}}:
        volume = get("volume", key)
        for attachment in of_volume(volume):
            del TABLES["attachment"][attachment["id"]]
        settle(volume)
    elif "os-force_delete" in body:
        remove_volume(get("volume", key))
    else:
        raise Rejected(f"the stand-in has no action {list(body)}")
