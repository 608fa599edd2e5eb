"""Chaos Mesh, as far as a teardown sees it: finalizers, and schedules that make experiments."""

from .objects import Obj, dig, name, namespace, new, owned_by
from .world import Controller, World

OPERATOR = "chaos-mesh"
EXPERIMENTS = {
    "PodChaos": "podChaos",
    "NetworkChaos": "networkChaos",
    "StressChaos": "stressChaos",
}


def reconcile_schedule(world: World, schedule: Obj) -> None:
    """Keeps one experiment alive, so deleting experiments before schedules never ends."""
    kind = schedule["spec"]["type"]
    if kind in EXPERIMENTS:
        path = f"{namespace(schedule)}/{name(schedule)}-run"
        spec = dig(schedule, f"spec.{EXPERIMENTS[kind]}")
        world.ensure(
            new(schedule["apiVersion"], kind, path, owned_by(schedule), spec=spec)
        )


CONTROLLERS = [
    Controller("Schedule", OPERATOR, reconcile_schedule),
    *(
        Controller(kind, OPERATOR, finalizer="chaos-mesh/records")
        for kind in EXPERIMENTS
    ),
]
