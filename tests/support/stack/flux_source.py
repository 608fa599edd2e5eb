"""Flux's source-controller: every source has its artifact at once."""

from .flux_operator import FLUX_FINALIZER
from .objects import Obj, annotations, condition, dig, digest, generation, name
from .world import Controller, World

REQUESTED_AT = "reconcile.fluxcd.io/requestedAt"


def is_static(source: Obj) -> bool:
    """An OCI HelmRepository never gets a status."""
    return bool(
        source["kind"] == "HelmRepository" and dig(source, "spec.type") == "oci"
    )


def reconcile(world: World, source: Obj) -> None:
    if dig(source, "spec.suspend"):
        return
    if is_static(source):
        world.status(source, observedGeneration=None)
        return
    seen, checksum = generation(source), f"sha256:{digest(source['spec'])}"
    stored = ("Succeeded", f"stored artifact for revision '{checksum}'", seen)
    artifact = {
        "digest": checksum,
        "revision": checksum,
        "path": name(source),
        "url": f"http://source-controller.invalid/{name(source)}",
        "lastUpdateTime": source["metadata"]["creationTimestamp"],
    }
    world.status(
        source,
        conditions=[
            condition("Ready", True, *stored),
            condition("ArtifactInStorage", True, *stored),
        ],
        observedGeneration=seen,
        lastHandledReconcileAt=annotations(source).get(REQUESTED_AT),
        artifact=artifact,
    )


CONTROLLERS = [
    Controller(
        kind,
        "source-controller",
        reconcile,
        FLUX_FINALIZER,
        needs_finalizer=lambda source: not is_static(source),
    )
    for kind in ("HelmRepository", "GitRepository", "OCIRepository")
]
