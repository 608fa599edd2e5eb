"""The CobaltCore operators: a ControlPlane, its children, its orders and the compute CRs."""

import secrets

from . import openbao
from .objects import (
    Obj,
    annotations,
    condition,
    deleting,
    dig,
    generation,
    is_true,
    namespace,
    new,
    owned_by,
    secret,
)
from .vault import VaultError
from .world import Controller, World

OPERATOR = "c5c3-operator"
SERVERS = "test.labrig.dev/servers"


def report(world: World, obj: Obj, waiting_for: str = "") -> None:
    seen = generation(obj)
    reason = f"WaitingFor{waiting_for}" if waiting_for else "AllReady"
    ready = condition("Ready", not waiting_for, reason, reason, seen)
    world.status(obj, conditions=[ready], observedGeneration=seen)


def has_control_plane(world: World, obj: Obj) -> bool:
    """Whether Keystone and Nova still answer for this object."""
    ref = dig(obj, "spec.controlPlaneRef", {})
    planes = world.all("ControlPlane", ref.get("namespace", namespace(obj)))
    return any(not deleting(plane) for plane in planes)


def ensure_database(world: World, plane: Obj, space: str) -> bool:
    title = dig(plane, "spec.infrastructure.database.clusterRef.name", "openstack-db")
    existing = world.find("MariaDB", space, title)
    if existing is None:
        meta = owned_by(plane) if space == namespace(plane) else None
        root = {"name": f"{title}-root", "key": "password"}
        spec = {"rootPasswordSecretKeyRef": root, "storage": {"size": "1Gi"}}
        world.ensure(new("v1", "Namespace", space))
        world.ensure(
            secret(f"{space}/{root['name']}", {"password": secrets.token_hex()}, meta)
        )
        world.apply(
            new(
                "k8s.mariadb.com/v1alpha1",
                "MariaDB",
                f"{space}/{title}",
                meta,
                spec=spec,
            )
        )
        world.memo(plane).setdefault("databases", []).append((space, title))
    return is_true(existing)


def is_onboarded(world: World, plane: Obj) -> bool:
    memo = world.memo(plane)
    if not memo.get("onboarded") and memo.get("writes") != openbao.writes(world):
        space = dig(plane, "spec.services.keystone.namespace.name", namespace(plane))
        memo["writes"] = openbao.writes(world)
        try:
            role = openbao.session(world).call(
                f"database/mariadb/roles/keystone-{space}"
            )
        except VaultError:
            return False
        memo["onboarded"] = role is not None
    return bool(memo.get("onboarded"))


def reconcile_control_plane(world: World, plane: Obj) -> None:
    if not world.elapsed(plane, "start"):
        return
    services = dig(plane, "spec.services", {}).values()
    spaces = {namespace(plane)} | {
        dig(s, "namespace.name", namespace(plane)) for s in services
    }
    databases = [ensure_database(world, plane, space) for space in spaces]
    if not all(databases):
        report(world, plane, "Database")
    else:
        report(world, plane, "" if is_onboarded(world, plane) else "DatabaseTenant")


def finalize_control_plane(world: World, plane: Obj) -> bool:
    if world.memo(plane).get("onboarded"):
        if "k-orc" not in world.operators:
            return world.stuck(
                plane, "K-ORC is not running to remove its Keystone objects"
            )
        if not openbao.ready_pod(world):
            return world.stuck(
                plane, "its PushSecrets need OpenBao, which is sealed or gone"
            )
    # The children outlive the ControlPlane: their own finalizers take longer.
    for space, title in world.memo(plane).get("databases", []):
        if database := world.find("MariaDB", space, title):
            world.delete(database)
    return True


def reconcile_dependent(world: World, obj: Obj) -> None:
    served = has_control_plane(world, obj)
    if served:
        world.memo(obj)["registered"] = True
    report(world, obj, "" if served else "ControlPlane")


def finalize_dependent(world: World, obj: Obj) -> bool:
    if world.memo(obj).get("registered") and not has_control_plane(world, obj):
        return world.stuck(obj, "its ControlPlane went first")
    # A test sets this annotation to say that a server remains.
    return SERVERS not in annotations(obj)


CONTROLLERS = [
    Controller(
        "ControlPlane",
        OPERATOR,
        reconcile_control_plane,
        "c5c3.io/finalizer",
        finalize_control_plane,
    ),
    *(
        Controller(kind, operator, reconcile_dependent, finalizer, finalize_dependent)
        for kind, operator, finalizer in (
            ("KeystoneService", OPERATOR, "c5c3.io/finalizer"),
            ("RabbitMQVhost", OPERATOR, "c5c3.io/finalizer"),
            ("NovaCompute", "nova-operator", "nova.openstack.c5c3.io/compute-drain"),
        )
    ),
    *(
        Controller(
            kind,
            f"{service}-operator",
            report,
            f"{service}.openstack.c5c3.io/finalizer",
        )
        for kind, service in (
            ("OVNCentral", "ovn"),
            ("OVNChassis", "ovn"),
            ("NeutronMetadataAgent", "neutron"),
        )
    ),
]
