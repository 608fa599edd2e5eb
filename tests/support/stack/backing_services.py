"""The operators of MariaDB, Memcached, Garage and RabbitMQ."""

from .objects import Obj, claim, condition, dig, generation, name, namespace
from .world import Controller, World

MARIADB_SHUTDOWN_SECONDS = 1.5


def has_secret(world: World, obj: Obj, ref: Obj | None) -> bool:
    """A missing Secret puts the operator into a long back-off, which a nudge ends."""
    if world.resting(obj):
        return False
    if not ref or world.find("Secret", namespace(obj), ref["name"]):
        return True
    if world.fetch("Secret", namespace(obj), ref["name"]):
        return True
    world.rest(obj)
    return False


def starts(world: World, obj: Obj, volume: str, storage_class: str | None) -> bool:
    """The claim outlives its owner, as a StatefulSet's does."""
    data = world.ensure(claim(f"{namespace(obj)}/{volume}", storage_class))
    return dig(data, "status.phase") == "Bound" and world.elapsed(obj, "start")


def reconcile_mariadb(world: World, obj: Obj) -> None:
    storage_class = dig(obj, "spec.storage.storageClassName")
    if not has_secret(world, obj, dig(obj, "spec.rootPasswordSecretKeyRef")):
        ready = condition(
            "Ready", False, "Failed", "Error reconciling Secret: not found"
        )
    elif starts(world, obj, f"storage-{name(obj)}-0", storage_class):
        ready = condition("Ready", True, "StatefulSetReady", "Running")
    else:
        ready = condition("Ready", False, "StatefulSetNotReady", "Not ready")
    world.status(obj, conditions=[ready])


def reconcile_memcached(world: World, obj: Obj) -> None:
    """A Memcached has no Ready condition."""
    seen, up = generation(obj), world.elapsed(obj, "start")
    conditions = [
        condition("Available", up, "Available" if up else "Unavailable", "", seen),
        condition(
            "Progressing",
            not up,
            "ProgressingComplete" if up else "Progressing",
            "",
            seen,
        ),
        condition("Degraded", not up, "NotDegraded" if up else "Degraded", "", seen),
    ]
    replicas = dig(obj, "spec.replicas", 1) if up else 0
    world.status(
        obj, conditions=conditions, observedGeneration=seen, readyReplicas=replicas
    )


def reconcile_garage(world: World, obj: Obj) -> None:
    """A GarageCluster has a phase and no Ready condition."""
    storage_class = dig(obj, "spec.storage.data.storageClassName")
    up = has_secret(world, obj, dig(obj, "spec.admin.adminTokenSecretRef"))
    up = up and starts(world, obj, f"data-{name(obj)}-0", storage_class)
    world.status(
        obj,
        phase="Running" if up else "Pending",
        replicas=1,
        selector=f"app.kubernetes.io/instance={name(obj)}",
        observedGeneration=generation(obj),
    )


def reconcile_garage_content(world: World, obj: Obj) -> None:
    garage = world.find(
        "GarageCluster", namespace(obj), obj["spec"]["clusterRef"]["name"]
    )
    imported = dig(obj, "spec.importKey.secretRef.name")
    up = dig(garage, "status.phase") == "Running"
    up = up and (
        not imported or world.find("Secret", namespace(obj), imported) is not None
    )
    seen, phase = generation(obj), "Ready" if up else "Pending"
    ready = condition("Ready", up, phase, "", seen)
    world.status(obj, conditions=[ready], phase=phase, observedGeneration=seen)


def reconcile_rabbitmq(world: World, obj: Obj) -> None:
    """A RabbitmqCluster has no Ready condition."""
    storage_class = dig(obj, "spec.persistence.storageClassName")
    up = starts(world, obj, f"persistence-{name(obj)}-server-0", storage_class)
    conditions = [
        condition(
            "AllReplicasReady", up, "AllPodsAreReady" if up else "NotAllPodsReady"
        ),
        condition(
            "ClusterAvailable",
            up,
            "AtLeastOneEndpointAvailable" if up else "NoEndpointsAvailable",
        ),
        condition("NoWarnings", True, "NoWarnings"),
        condition("ReconcileSuccess", True, "Success", "Finish reconciling"),
    ]
    world.status(obj, conditions=conditions, observedGeneration=generation(obj))


CONTROLLERS = [
    Controller(
        "MariaDB",
        "mariadb-operator",
        reconcile_mariadb,
        "mariadb.k8s.mariadb.com/finalizer",
        lambda world, obj: world.elapsed(obj, "shutdown", MARIADB_SHUTDOWN_SECONDS),
    ),
    Controller(
        "Memcached",
        "memcached-operator",
        reconcile_memcached,
        "memcached.c5c3.io/finalizer",
    ),
    *(
        Controller(
            kind,
            "garage-operator",
            reconcile,
            f"{kind.lower()}.garage.rajsingh.info/finalizer",
        )
        for kind, reconcile in (
            ("GarageCluster", reconcile_garage),
            ("GarageBucket", reconcile_garage_content),
            ("GarageKey", reconcile_garage_content),
        )
    ),
    Controller(
        "RabbitmqCluster",
        "rabbitmq-cluster-operator",
        reconcile_rabbitmq,
        "deletion.finalizers.rabbitmqclusters.rabbitmq.com",
    ),
]
