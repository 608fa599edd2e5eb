"""Deletes the servers, backups, snapshots and volumes of all projects. A Job's deadline ends it."""

import time
from typing import Any

import openstack  # type: ignore[import-not-found]

POLL_SECONDS = 2
# The first Cinder microversion that deletes attachments.
ATTACHMENTS = "3.27"


def listed(service: Any, kind: str) -> list[dict[str, Any]]:
    """One page is enough, since the caller asks again until none is left."""
    reply = service.get(f"/{kind}/detail", params={"all_tenants": "1"})
    reply.raise_for_status()
    return list(reply.json()[kind])


def ask(service: Any, kind: str, item: dict[str, Any]) -> Any:
    path = f"/{kind}/{item['id']}"
    if kind == "servers":
        return service.post(f"{path}/action", json={"forceDelete": None})
    if kind != "volumes":
        return service.post(f"{path}/action", json={"os-force_delete": {}})
    for attachment in item["attachments"]:
        attached = f"/attachments/{attachment['attachment_id']}"
        service.delete(attached, microversion=ATTACHMENTS)
    flags = {"force": "true", "cascade": "true"}
    return service.delete(path, params=flags, microversion=ATTACHMENTS)


def empty(service: Any, kind: str) -> None:
    accepted: set[str] = set()
    while items := listed(service, kind):
        for item in items:
            if item["id"] in accepted and not item["status"].lower().startswith(
                "error"
            ):
                continue
            reply = ask(service, kind, item)
            print(f"{kind}/{item['id']} ({item['status']}): {reply.status_code}")
            if reply.ok:
                accepted.add(item["id"])
        time.sleep(POLL_SECONDS)
    print(f"no {kind} are left")


def main() -> None:
    name = openstack.config.OpenStackConfig().get_cloud_names()[0]
    cloud = openstack.connect(cloud=name, interface="internal")
    empty(cloud.compute, "servers")
    if cloud.has_service("block-storage"):
        for kind in ("backups", "snapshots", "volumes"):
            empty(cloud.block_storage, kind)


main()
