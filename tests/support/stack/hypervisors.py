"""K-ORC and the hypervisor operator, as far as the first teardown step sees them."""

from .cobaltcore import has_control_plane
from .objects import (
    Obj,
    condition,
    deployment,
    describe,
    dig,
    generation,
    name,
    new,
    owned_by,
    uid,
)
from .world import Controller, World

OPERATOR = "openstack-hypervisor-operator"
ORC_KINDS = [
    "Domain",
    "Flavor",
    "Image",
    "Network",
    "Project",
    "Role",
    "RoleAssignment",
    "Subnet",
    "User",
    "VolumeType",
]
UNPULLABLE_IMAGE = "unpullable.invalid/busybox"


def reconcile_orc(world: World, obj: Obj) -> None:
    """There is no Ready condition."""
    seen, up = generation(obj), has_control_plane(world, obj)
    if up and not world.elapsed(obj, f"generation {seen}"):
        return
    reason = "Success" if up else "TransientError"
    status: Obj = {
        "conditions": [
            condition("Available", up, reason, reason, seen),
            condition("Progressing", not up, reason, reason, seen),
        ]
    }
    if up:
        status["id"] = uid(obj)
    if up and obj["kind"] == "Domain":
        status["resource"] = {"enabled": dig(obj, "spec.resource.enabled", True)}
    world.status(obj, **status)


def finalize_orc(world: World, obj: Obj) -> bool:
    if not dig(obj, "status.id") or dig(obj, "spec.managementPolicy") == "unmanaged":
        return True
    if not has_control_plane(world, obj):
        return world.stuck(obj, "Keystone went first")
    # The status counts, because K-ORC ignores an edit once the object is being deleted.
    if obj["kind"] == "Domain" and dig(obj, "status.resource.enabled"):
        return world.stuck(obj, "Keystone refuses to delete an enabled domain")
    return True


def onboard_nodes(world: World) -> None:
    """Nothing collects these objects, and a running operator brings maint-* back."""
    onboarded = world.memory["onboarded nodes"]
    if OPERATOR not in world.operators or not world.serves("Hypervisor"):
        onboarded.clear()
        return
    for node in world.all("Node"):
        title = f"maint-{name(node)}"
        if world.find("Deployment", "kube-system", title):
            continue
        blocker = deployment(f"kube-system/{title}", image=UNPULLABLE_IMAGE)
        if name(node) in onboarded:
            world.violation(f"{describe(blocker)} was deleted while its operator runs")
        else:
            world.apply(
                new("kvm.cloud.sap/v1", "Hypervisor", name(node), owned_by(node))
            )
        budget = {"minAvailable": 1, "selector": blocker["spec"]["selector"]}
        world.create(
            new("policy/v1", "PodDisruptionBudget", f"kube-system/{title}", spec=budget)
        )
        world.create(blocker)
        onboarded[name(node)] = True


CONTROLLERS = [
    Controller(
        f"{kind}.openstack.k-orc.cloud",
        "k-orc",
        reconcile_orc,
        f"openstack.k-orc.cloud/{kind.lower()}",
        finalize_orc,
    )
    for kind in ORC_KINDS
]
