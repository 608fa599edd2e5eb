"""Chaos Mesh, as far as a teardown sees it: finalizers, schedules and a standing fault.

The controller that acts on real pods is the package chaos_mesh.
"""

from .objects import Obj, dig, labels, name, namespace, new, owned_by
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


def record_targets(world: World, experiment: Obj) -> None:
    """These pods run nothing, so a network fault on them is only its records."""
    if experiment["kind"] != "NetworkChaos" or "status" in experiment:
        return
    wanted = dig(experiment, "spec.selector.labelSelectors", {}).items()
    state = {"phase": "Injected", "injectedCount": 1, "recoveredCount": 0}
    records = [
        {"id": f"{namespace(pod)}/{name(pod)}", "selectorKey": "."} | state
        for space in dig(experiment, "spec.selector.namespaces", [])
        for pod in world.all("Pod", space)
        if wanted <= labels(pod).items()
    ]
    if records:
        conditions = [
            {"type": t, "status": "True"} for t in ("Selected", "AllInjected")
        ]
        running = {"desiredPhase": "Run", "containerRecords": records}
        status = {"conditions": conditions, "experiment": running}
        world.patch(experiment, {"status": status})


CONTROLLERS = [
    Controller("Schedule", OPERATOR, reconcile_schedule),
    *(
        Controller(kind, OPERATOR, record_targets, finalizer="chaos-mesh/records")
        for kind in EXPERIMENTS
    ),
]
