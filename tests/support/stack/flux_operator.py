"""flux-operator: a FluxInstance brings Flux and takes it away; ResourceSets are applied."""

import json
import re

from .objects import (
    OPERATOR_LABEL,
    Obj,
    condition,
    deployment,
    describe,
    dig,
    generation,
    labelled,
    name,
    namespace,
)
from .world import Controller, World

OPERATOR = "flux-operator-install"
FINALIZER = "fluxcd.controlplane.io/finalizer"
FLUX_FINALIZER = "finalizers.fluxcd.io"
COMPONENTS = ("source", "kustomize", "helm", "notification")
FLUX_KINDS = (
    "HelmRelease",
    "Kustomization",
    "HelmRepository",
    "GitRepository",
    "OCIRepository",
)


def flux_crds(world: World) -> list[Obj]:
    return world.crds.of(*(f"flux-{component}" for component in COMPONENTS))


def flux_deployments(instance: Obj) -> list[Obj]:
    titles = [f"{component}-controller" for component in COMPONENTS]
    return [
        deployment(f"{namespace(instance)}/{t}", {OPERATOR_LABEL: t}) for t in titles
    ]


def owner_labels(prefix: str, obj: Obj) -> dict[str, str]:
    return {f"{prefix}/name": name(obj), f"{prefix}/namespace": namespace(obj)}


def report(world: World, obj: Obj, ready: bool) -> None:
    """Only the conditions carry a generation."""
    seen = generation(obj)
    conditions = [
        condition("Ready", True, "ReconciliationSucceeded", "Reconciled", seen)
    ]
    if not ready:
        progress = ("Progressing", "Reconciliation in progress", seen)
        conditions = [
            condition("Ready", None, *progress),
            condition("Reconciling", True, *progress),
        ]
    world.status(obj, conditions=conditions)


def reconcile_instance(world: World, instance: Obj) -> None:
    memo, seen = world.memo(instance), generation(instance)
    if memo.get("ready") == seen:
        return
    report(world, instance, False)
    controllers = flux_deployments(instance)
    for controller in controllers:
        world.ensure(controller)
    running = world.operators >= {name(controller) for controller in controllers}
    if world.elapsed(instance, f"generation {seen}") and running:
        owner = owner_labels("fluxcd.controlplane.io", instance)
        for crd in flux_crds(world):
            world.ensure(labelled(crd, owner))
        report(world, instance, True)
        memo["ready"] = seen


def finalize_instance(world: World, instance: Obj) -> bool:
    """Like the real uninstall, drops Flux's finalizers and so orphans what is installed."""
    for controller in flux_deployments(instance):
        world.delete(controller)
    if "helm-controller" in world.operators:
        return False
    for kind in FLUX_KINDS:
        for obj in world.all(kind):
            if "release" in world.memo(obj):
                world.violation(
                    f"Flux was removed before {describe(obj)}, which stays installed"
                )
            world.release(obj, FLUX_FINALIZER)
    for crd in flux_crds(world):
        world.delete(crd)
    return True


def rendered(resource_set: Obj) -> list[Obj]:
    text = json.dumps(dig(resource_set, "spec.resources", []))
    objects = []
    for inputs in dig(resource_set, "spec.inputs", [{}]):
        pieces = re.split(r"<< *inputs\.(\w+)[^>]*>>", text)
        pieces[1::2] = [json.dumps(str(inputs[key]))[1:-1] for key in pieces[1::2]]
        objects += json.loads("".join(pieces))
    return objects


def reconcile_resource_set(world: World, resource_set: Obj) -> None:
    memo = world.memo(resource_set)
    if memo.get("ready") != generation(resource_set):
        owner = owner_labels("resourceset.fluxcd.controlplane.io", resource_set)
        for obj in rendered(resource_set):
            world.apply(labelled(obj, owner))
        report(world, resource_set, True)
        memo["ready"] = generation(resource_set)


def finalize_resource_set(world: World, resource_set: Obj) -> bool:
    objects = rendered(resource_set)
    left = [world.find(obj["kind"], namespace(obj), name(obj)) for obj in objects]
    for obj in filter(None, left):
        world.delete(obj)
    return not any(left)


CONTROLLERS = [
    Controller(
        "FluxInstance", OPERATOR, reconcile_instance, FINALIZER, finalize_instance
    ),
    Controller(
        "ResourceSet",
        OPERATOR,
        reconcile_resource_set,
        FINALIZER,
        finalize_resource_set,
    ),
]
