"""External Secrets Operator: stores, ExternalSecrets and PushSecrets, with their back-off."""

import re

from . import openbao
from .eso_store import Login, login_for
from .objects import (
    Obj,
    condition,
    dig,
    digest,
    name,
    namespace,
    new,
    now,
    owned_by,
    revision,
    seconds,
    secret,
    secret_values,
    uid,
)
from .vault import VaultError
from .world import Controller, World

OPERATOR = "external-secrets"
DATA_HASH = "reconcile.external-secrets.io/data-hash"


def fail(
    world: World, obj: Obj, reason: str, message: str, event: str, error: Exception
) -> None:
    """The condition stays vague, as the real one does: the cause is in an Event."""
    about = {key: obj[key] for key in ("apiVersion", "kind")}
    about |= {"name": name(obj), "namespace": namespace(obj), "uid": uid(obj)}
    path = f"{namespace(obj) or 'default'}/{name(obj)}.{digest([uid(obj), str(error)])[:16]}"
    details = {"reason": event, "message": str(error), "lastTimestamp": now()}
    world.create(
        new("v1", "Event", path, None, involvedObject=about, type="Warning", **details)
    )
    world.status(obj, conditions=[condition("Ready", False, reason, message)])
    world.rest(obj)


def succeed(world: World, obj: Obj, reason: str, message: str) -> None:
    ready = condition("Ready", True, reason, message)
    world.status(
        obj, conditions=[ready], syncedResourceVersion=revision(obj), refreshTime=now()
    )
    world.rest(obj, seconds(dig(obj, "spec.refreshInterval", "1h")) or 86400)


def reconcile_store(world: World, store: Obj) -> None:
    if world.resting(store):
        return
    try:
        Login(world, store)
    except VaultError as error:
        reason = "InvalidProviderConfig"
        fail(world, store, reason, "unable to create client", reason, error)
        return
    valid = condition("Ready", True, "Valid", "store validated")
    world.status(store, conditions=[valid], capabilities="ReadWrite")
    world.rest(store)


def pull(login: Login, spec: Obj) -> dict[str, str]:
    def read(key: str) -> Obj:
        if (found := login.read(key)) is None:
            raise VaultError(f"error processing key {key}: Secret does not exist")
        return found

    values: dict[str, str] = {}
    for entry in spec.get("dataFrom", []):
        values |= read(entry["extract"]["key"])
    for entry in spec.get("data", []):
        key, field = entry["remoteRef"]["key"], entry["remoteRef"].get("property")
        if field not in (found := read(key)):
            raise VaultError(f'cannot find secret data for key: "{field}" in {key}')
        values[entry["secretKey"]] = found[field]
    if templates := dig(spec, "target.template.data"):
        return {
            key: re.sub(r"{{ *\.(\w+) *}}", lambda found: values[found[1]], text)
            for key, text in templates.items()
        }
    return values


def reconcile_external_secret(world: World, obj: Obj) -> None:
    spec, title = obj["spec"], dig(obj, "spec.target.name", name(obj))
    exists = world.find("Secret", namespace(obj), title) is not None
    synced = dig(obj, "status.syncedResourceVersion")
    is_orphan = dig(spec, "target.creationPolicy") == "Orphan"
    # Nothing brings an orphaned Secret back, not even a nudge.
    if synced and (exists or is_orphan) and spec.get("refreshPolicy") == "CreatedOnce":
        return
    if world.resting(obj) and (exists or not world.memo(obj).pop("written", False)):
        return
    try:
        values = pull(login_for(world, obj, spec["secretStoreRef"]), spec)
    except VaultError as error:
        message = "could not get secret data from provider"
        fail(world, obj, "SecretSyncedError", message, "UpdateFailed", error)
        return
    policy = dig(spec, "target.creationPolicy", "Owner")
    if policy == "Merge" and not exists:
        succeed(
            world,
            obj,
            "SecretMissing",
            "secret will not be created due to CreationPolicy=Merge",
        )
        return
    meta = {"annotations": {DATA_HASH: digest(values)}}
    owner = owned_by(obj) if policy == "Owner" else {}
    world.apply(secret(f"{namespace(obj)}/{title}", values, meta | owner))
    world.memo(obj)["written"] = True
    succeed(world, obj, "SecretSynced", "secret synced")


def reconcile_push_secret(world: World, obj: Obj) -> None:
    if world.resting(obj):
        return
    title = dig(obj, "spec.selector.secret.name")
    values = secret_values(world.fetch("Secret", namespace(obj), title))
    try:
        for ref in obj["spec"]["secretStoreRefs"]:
            login = login_for(world, obj, ref)
            for match in (entry["match"] for entry in obj["spec"]["data"]):
                key, remote = match.get("secretKey"), match["remoteRef"]
                if not values or (key and key not in values):
                    raise VaultError(f"could not get source secret {title}")
                pushed = {remote.get("property", key): values[key]} if key else values
                login.push(remote["remoteKey"], pushed)
    except VaultError as error:
        fail(world, obj, "Errored", f"set secret failed: {error}", "Errored", error)
        return
    succeed(world, obj, "Synced", "PushSecret synced successfully")


def finalize(world: World, obj: Obj) -> bool:
    if dig(obj, "status.syncedResourceVersion") and not openbao.ready_pod(world):
        return world.stuck(obj, "ESO needs OpenBao, which is sealed or gone")
    return True


CONTROLLERS = [
    Controller("ClusterSecretStore", OPERATOR, reconcile_store),
    Controller("SecretStore", OPERATOR, reconcile_store),
    Controller(
        "PushSecret",
        OPERATOR,
        reconcile_push_secret,
        "pushsecret.externalsecrets.io/finalizer",
        finalize,
    ),
    Controller(
        "ExternalSecret",
        OPERATOR,
        reconcile_external_secret,
        "externalsecrets.external-secrets.io/externalsecret-cleanup",
        finalize,
    ),
]
