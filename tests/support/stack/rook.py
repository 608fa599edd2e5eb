"""Rook: a CephCluster's daemons and claims, its pools and clients, and its clean-up Jobs."""

import secrets

from .objects import (
    Obj,
    claim,
    condition,
    deleting,
    deployment,
    describe,
    dig,
    generation,
    labels,
    name,
    namespace,
    new,
    owned_by,
    secret,
    uid,
)
from .world import Controller, World

OPERATOR = "rook-ceph"
PROTECTION = "ceph.rook.io/disaster-protection"
PROTECTED = {"Secret": "rook-ceph-mon", "ConfigMap": "rook-ceph-mon-endpoints"}
DEPENDENTS = ("CephBlockPool", "CephClient")


def daemons(ceph: Obj) -> list[tuple[str, str]]:
    sets = dig(ceph, "spec.storage.storageClassDeviceSets", [])
    osds = [("osd", str(index)) for index in range(sum(s["count"] for s in sets))]
    return [("mon", "a"), ("mgr", "a"), *osds]


def start_daemon(world: World, ceph: Obj, role: str, identity: str) -> bool:
    space, title = namespace(ceph), f"rook-ceph-{role}-{identity}"
    running = world.find("Deployment", space, title)
    if running is None:
        volumes = []
        if role != "mgr":
            world.ensure(claim(f"{space}/{title}"))
            volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": title}}]
        tags = {"app": f"rook-ceph-{role}", "rook_cluster": space, role: identity}
        world.create(deployment(f"{space}/{title}", tags, volumes=volumes))
    return bool(dig(running, "status.readyReplicas"))


def reconcile_cluster(world: World, ceph: Obj) -> None:
    for kind, title in PROTECTED.items():
        protected = world.ensure(new("v1", kind, f"{namespace(ceph)}/{title}"))
        if protected and not deleting(protected):
            world.hold(protected, PROTECTION)
    up = [start_daemon(world, ceph, *daemon) for daemon in daemons(ceph)]
    if not up[0]:
        message = "Configuring Ceph Mons"
        progress = condition("Progressing", True, "ClusterProgressing", message)
        world.status(
            ceph,
            conditions=[progress],
            phase="Progressing",
            state="Creating",
            message=message,
        )
        return
    # Ready comes with the mon; health only with the last OSD.
    message = "Cluster created successfully"
    world.status(
        ceph,
        conditions=[condition("Ready", True, "ClusterCreated", message)],
        phase="Ready",
        state="Created",
        message=message,
        observedGeneration=generation(ceph),
        ceph={"health": "HEALTH_OK" if all(up) else "HEALTH_WARN", "fsid": uid(ceph)},
    )


def destroys_data(ceph: Obj) -> bool:
    return bool(
        dig(ceph, "spec.cleanupPolicy.confirmation") == "yes-really-destroy-data"
    )


def cleanup_job(space: str, node: str) -> Obj:
    tags = {"app": "rook-ceph-cleanup", "rook-ceph-cleanup": "true"}
    containers = [{"name": "host-cleanup", "image": "stand-in"}]
    pod = {
        "nodeSelector": {"kubernetes.io/hostname": node},
        "restartPolicy": "OnFailure",
        "containers": containers,
    }
    spec = {"template": {"metadata": {"labels": tags}, "spec": pod}}
    return new(
        "batch/v1",
        "Job",
        f"{space}/cluster-cleanup-job-{node}",
        {"labels": tags},
        spec=spec,
    )


def finalize_cluster(world: World, ceph: Obj) -> bool:
    space = namespace(ceph)
    if users := [
        describe(obj) for kind in DEPENDENTS for obj in world.all(kind, space)
    ]:
        message = (
            f"will not be deleted until all dependents are removed: {', '.join(users)}"
        )
        blocked = condition("DeletionIsBlocked", True, "ObjectHasDependents", message)
        world.status(ceph, conditions=[blocked], phase="Deleting", state="Deleting")
        return False
    pods = [pod for pod in world.all("Pod", space) if "rook_cluster" in labels(pod)]
    nodes = world.memo(ceph).setdefault(
        "nodes", {dig(pod, "spec.nodeName") for pod in pods}
    )
    if not destroys_data(ceph):
        world.violation(
            f"{describe(ceph)} went without its cleanup policy: /var/lib/rook stays"
        )
    else:
        world.memory["rook cleanup"][space] = (ceph, nodes - {None})
    for role, identity in daemons(ceph):
        world.delete(deployment(f"{space}/rook-ceph-{role}-{identity}"))
    for kind, title in PROTECTED.items():
        if protected := world.find(kind, space, title):
            world.release(protected, PROTECTION)
            world.delete(protected)
    return True


def start_cleanup(world: World) -> None:
    """The Jobs come a moment after the CephCluster has gone, and only from a live operator."""
    pending = world.memory["rook cleanup"]
    for space, (ceph, nodes) in list(pending.items()):
        if OPERATOR not in world.operators:
            world.violation("Rook was removed before its clean-up Jobs started")
        elif not world.elapsed(ceph, "removal", 1):
            continue
        else:
            for node in nodes:
                world.create(cleanup_job(space, node))
        del pending[space]


def reconcile_dependent(world: World, obj: Obj) -> None:
    clusters = world.all("CephCluster", namespace(obj))
    if not any(dig(ceph, "status.phase") == "Ready" for ceph in clusters):
        return
    memo, seen = world.memo(obj), generation(obj)
    rotation = dig(obj, "spec.security.cephx.keyGeneration", 1)
    if obj["kind"] == "CephClient" and memo.get("key") != rotation:
        path = f"{namespace(obj)}/rook-ceph-client-{name(obj)}"
        world.apply(secret(path, {"userKey": secrets.token_urlsafe(28)}, owned_by(obj)))
        memo["key"] = rotation
    world.status(obj, phase="Ready", observedGeneration=seen)


def finalize_pool(world: World, pool: Obj) -> bool:
    """Every pool counts as holding RBD images."""
    clusters = world.all("CephCluster", namespace(pool))
    if all(deleting(ceph) and destroys_data(ceph) for ceph in clusters):
        return True
    return world.stuck(
        pool, "it holds images, and its CephCluster is not marked for destruction"
    )


CONTROLLERS = [
    Controller(
        "CephCluster",
        OPERATOR,
        reconcile_cluster,
        "cephcluster.ceph.rook.io",
        finalize_cluster,
    ),
    Controller(
        "CephBlockPool",
        OPERATOR,
        reconcile_dependent,
        "cephblockpool.ceph.rook.io",
        finalize_pool,
    ),
    Controller("CephClient", OPERATOR, reconcile_dependent, "cephclient.ceph.rook.io"),
]
