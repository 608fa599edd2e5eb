"""An experiment's life: its finalizer, its desired phase, its records and its conditions."""

import copy
import time
from datetime import datetime

from stack.cluster import Cluster
from stack.objects import (
    Obj,
    annotations,
    deleting,
    dig,
    finalizers,
    name,
    namespace,
    new,
    now,
    seconds,
    uid,
)

from .actions import Actions, Refused
from .selection import NothingSelected, select

FINALIZER = "chaos-mesh/records"
INJECTED, NOT_INJECTED, WAITING = "Injected", "Not Injected", "Not Injected/Wait"


class Experiments:
    def __init__(self, cluster: Cluster, actions: Actions, is_filtered: bool) -> None:
        self.cluster = cluster
        self.actions = actions
        self.is_filtered = is_filtered
        # By UID, so that a status write that fails does not repeat an act.
        self.records: dict[str, list[Obj]] = {}

    def reconcile(self, experiment: Obj) -> None:
        if FINALIZER not in finalizers(experiment):
            if deleting(experiment):
                return
            self.set_finalizers(experiment, [*finalizers(experiment), FINALIZER])
        if uid(experiment) not in self.records:
            stored = dig(experiment, "status.experiment.containerRecords")
            self.records[uid(experiment)] = copy.deepcopy(stored) or self.choose(
                experiment
            )
        records, desired = self.records[uid(experiment)], desired_phase(experiment)
        for record in records:
            if record["phase"] == INJECTED and desired == "Stop":
                self.recover(experiment, record)
            elif record["phase"] == NOT_INJECTED and desired == "Run":
                self.inject(experiment, record, records)
        current = status(experiment, desired, records)
        if current != experiment.get("status"):
            # These CRDs have no status subresource.
            body = {"metadata": {"uid": uid(experiment)}, "status": current}
            self.cluster.patch(experiment, body)
        if deleting(experiment) and (
            is_forced(experiment) or are(records, NOT_INJECTED)
        ):
            others = [other for other in finalizers(experiment) if other != FINALIZER]
            self.set_finalizers(experiment, others)

    def choose(self, experiment: Obj) -> list[Obj]:
        """Targets are chosen once, and an empty choice is not tried again."""
        spec, home = experiment["spec"], namespace(experiment)
        selectors = {".": spec} | (
            {".Target": spec["target"]} if "target" in spec else {}
        )
        fresh = {"phase": NOT_INJECTED, "injectedCount": 0, "recoveredCount": 0}
        try:
            return [
                {"id": f"{namespace(pod)}/{name(pod)}", "selectorKey": key} | fresh
                for key, selector in selectors.items()
                for pod in select(self.cluster, selector, home, self.is_filtered)
            ]
        except NothingSelected as why:
            self.warn(experiment, f"Failed to select targets: {why}")
            return []

    def inject(self, experiment: Obj, record: Obj, records: list[Obj]) -> None:
        try:
            self.actions.inject(experiment, record, records)
        except Refused as why:
            # A NetworkChaos must finish applying before it may recover, so it never goes.
            if experiment["kind"] == "NetworkChaos":
                record["phase"] = WAITING
            if "events" not in record:
                note(record, "Apply", "Failed", str(why))
                self.warn(experiment, f"Failed to apply chaos: {why}")
            return
        record.update(phase=INJECTED, injectedCount=record["injectedCount"] + 1)
        note(record, "Apply", "Succeeded")

    def recover(self, experiment: Obj, record: Obj) -> None:
        self.actions.recover(experiment, record)
        record.update(phase=NOT_INJECTED, recoveredCount=record["recoveredCount"] + 1)
        note(record, "Recover", "Succeeded")

    def set_finalizers(self, experiment: Obj, names: list[str]) -> None:
        metadata = {"uid": uid(experiment), "finalizers": names}
        self.cluster.patch(experiment, {"metadata": metadata})

    def warn(self, experiment: Obj, message: str) -> None:
        subject = {key: experiment[key] for key in ("apiVersion", "kind")} | {
            key: experiment["metadata"][key] for key in ("namespace", "name", "uid")
        }
        path = f"{namespace(experiment)}/{name(experiment)}.{time.time_ns():x}"
        event = {"type": "Warning", "reason": "Failed", "message": message}
        self.cluster.create(new("v1", "Event", path, involvedObject=subject, **event))


def desired_phase(experiment: Obj) -> str:
    if deleting(experiment):
        return "Stop"
    if experiment["spec"]["action"] == "pod-kill":
        return "Run"
    created = datetime.fromisoformat(experiment["metadata"]["creationTimestamp"])
    duration = experiment["spec"].get("duration")
    is_over = duration and time.time() > created.timestamp() + seconds(duration)
    return "Stop" if is_over or is_paused(experiment) else "Run"


def status(experiment: Obj, desired: str, records: list[Obj]) -> Obj:
    truths = {
        "Selected": bool(records),
        "AllInjected": bool(records) and are(records, INJECTED),
        "AllRecovered": bool(records) and are(records, NOT_INJECTED),
        "Paused": is_paused(experiment),
    }
    recorded = {"containerRecords": records} if records else {}
    return {
        "conditions": [
            {"type": kind, "status": str(it)} for kind, it in truths.items()
        ],
        "experiment": {"desiredPhase": desired} | recorded,
    }


def are(records: list[Obj], phase: str) -> bool:
    return all(record["phase"] == phase for record in records)


def is_paused(experiment: Obj) -> bool:
    return annotations(experiment).get("experiment.chaos-mesh.org/pause") == "true"


def is_forced(experiment: Obj) -> bool:
    key = "chaos-mesh.chaos-mesh.org/cleanFinalizer"
    return annotations(experiment).get(key) == "forced"


def note(record: Obj, operation: str, outcome: str, message: str = "") -> None:
    event = {"operation": operation, "type": outcome, "timestamp": now()}
    record.setdefault("events", []).append(
        event | ({"message": message} if message else {})
    )
