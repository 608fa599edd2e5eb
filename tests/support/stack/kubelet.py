"""The kubelet's and the storage provisioner's writes: nodes, pod status and volumes."""

import contextlib
import time
from datetime import UTC, datetime

from . import openbao, registry
from .api import Api, ApiError
from .hypervisors import UNPULLABLE_IMAGE
from .objects import Obj, condition, deleting, dig, name, namespace, new, now, uid
from .world import World

HEARTBEAT_SECONDS = 10
PROVISIONER = "test.labrig.dev/stand-in"
DRIVER = "stand-in.test.labrig.dev"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"


def register(world: World, node: Obj, port: int) -> None:
    capacity = {
        "cpu": "64",
        "memory": "256Gi",
        "ephemeral-storage": "1Ti",
        "pods": "250",
    }
    ready = condition("Ready", True, "KubeletReady") | {"lastHeartbeatTime": now()}
    world.status(
        world.apply(node),
        conditions=[ready],
        capacity=capacity,
        allocatable=capacity,
        addresses=[{"type": "InternalIP", "address": "127.0.0.1"}],
        daemonEndpoints={"kubeletEndpoint": {"Port": port}},
    )
    world.memory["heartbeats"][name(node)] = 0


def heartbeat(api: Api, nodes: list[str]) -> None:
    """Runs in its own thread, as in a kubelet: a slow reconcile must not lose the nodes."""
    leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
    while True:
        for node in nodes:
            spec = {
                "holderIdentity": node,
                "leaseDurationSeconds": 40,
                "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            }
            lease = new(
                "coordination.k8s.io/v1", "Lease", f"kube-node-lease/{node}", spec=spec
            )
            path = f"{leases}/{node}?fieldManager=stand-in&force=true"
            with contextlib.suppress(ApiError):
                api.call("PATCH", path, lease, "application/apply-patch+yaml")
        time.sleep(HEARTBEAT_SECONDS)


def uses_nfs(pod: Obj) -> bool:
    return any(
        dig(v, "csi.driver") == "nfs.csi.k8s.io" for v in dig(pod, "spec.volumes", [])
    )


def can_mount(world: World, pod: Obj) -> bool:
    for volume in dig(pod, "spec.volumes", []):
        for kind, field, key in (
            ("Secret", "secret", "secretName"),
            ("ConfigMap", "configMap", "name"),
        ):
            source = volume.get(field)
            if (
                source
                and not source.get("optional")
                and not world.find(kind, namespace(pod), source[key])
            ):
                return False
    return not uses_nfs(pod) or "csi-driver-nfs" in world.operators


def report(world: World, pod: Obj, phase: str, state: Obj, ready: bool) -> None:
    def statuses(field: str, current: Obj, is_ready: bool) -> list[Obj]:
        common = {"state": current, "ready": is_ready, "restartCount": 0, "imageID": ""}
        return [
            {"name": c["name"], "image": c["image"], **common}
            for c in dig(pod, field, [])
        ]

    started = phase != "Pending"
    init = {"terminated": {"exitCode": 0, "reason": "Completed"}} if started else state
    flags = {
        "PodScheduled": True,
        "Initialized": started,
        "ContainersReady": ready,
        "Ready": ready,
    }
    world.status(
        pod,
        phase=phase,
        hostIP="127.0.0.1",
        startTime=pod["metadata"]["creationTimestamp"],
        conditions=[
            {"type": kind, "status": str(value)} for kind, value in flags.items()
        ],
        initContainerStatuses=statuses("spec.initContainers", init, started),
        containerStatuses=statuses("spec.containers", state, ready),
    )


def run_pod(world: World, pod: Obj) -> None:
    phase = dig(pod, "status.phase")
    running = {"running": {"startedAt": pod["metadata"]["creationTimestamp"]}}
    image = pod["spec"]["containers"][0]["image"]
    if image == UNPULLABLE_IMAGE or (
        phase == "Pending" and registry.is_gone(world, image)
    ):
        report(
            world, pod, "Pending", {"waiting": {"reason": "ImagePullBackOff"}}, False
        )
    elif phase == "Pending" and not can_mount(world, pod):
        report(
            world, pod, "Pending", {"waiting": {"reason": "ContainerCreating"}}, False
        )
    elif openbao.is_server(pod):
        if vault := openbao.start(world, pod):
            report(world, pod, "Running", running, vault.unsealed)
    elif phase != "Pending":
        return
    elif pod["spec"]["restartPolicy"] == "Always" or name(pod).startswith("dizzy-soak"):
        report(world, pod, "Running", running, True)
    else:
        done = {"terminated": {"exitCode": 0, "reason": "Completed"}}
        report(world, pod, "Succeeded", done, False)


def remove_pod(world: World, pod: Obj) -> None:
    mounted = uses_nfs(pod) and dig(pod, "status.phase") == "Running"
    if mounted and "csi-driver-nfs" not in world.operators:
        world.stuck(pod, "csi-driver-nfs is not running to unmount its volume")
        return
    if vault := openbao.servers(world).pop(uid(pod), None):
        vault.stop()
    world.delete(pod, gracePeriodSeconds=0)


def run_pods(world: World) -> None:
    openbao.stop_orphans(world)
    for pod in world.all("Pod"):
        if dig(pod, "spec.nodeName") in world.memory["heartbeats"]:
            world.attempt(remove_pod if deleting(pod) else run_pod, world, pod)


def provision(world: World) -> None:
    """A claim on a class that does not exist stays Pending."""
    claims = world.all("PersistentVolumeClaim")
    for claim in claims:
        spec = claim["spec"]
        storage_class = spec.get("storageClassName", "")
        if spec.get("volumeName") or not world.find("StorageClass", "", storage_class):
            continue
        volume = {
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "capacity": spec["resources"]["requests"],
            "storageClassName": storage_class,
            "persistentVolumeReclaimPolicy": "Delete",
            "claimRef": {
                "namespace": namespace(claim),
                "name": name(claim),
                "uid": uid(claim),
            },
            "csi": {"driver": DRIVER, "volumeHandle": uid(claim)},
        }
        meta = {"annotations": {PROVISIONED_BY: PROVISIONER}}
        world.ensure(
            new("v1", "PersistentVolume", f"pvc-{uid(claim)}", meta, spec=volume)
        )
    live = {uid(claim) for claim in claims}
    for existing in world.all("PersistentVolume"):
        ours = (
            dig(existing, "metadata.annotations", {}).get(PROVISIONED_BY) == PROVISIONER
        )
        if ours and dig(existing, "spec.claimRef.uid") not in live:
            world.delete(existing)


def remind_scheduler(world: World) -> None:
    """It can miss that a claim was bound just as it gave up on the pod, and would wait five minutes."""
    for pod in world.all("Pod"):
        if dig(pod, "spec.nodeName") or not world.elapsed(pod, "scheduling", 5):
            continue
        for volume in dig(pod, "spec.volumes", []):
            title = dig(volume, "persistentVolumeClaim.claimName", "")
            claim = world.find("PersistentVolumeClaim", namespace(pod), title)
            is_new = not world.memo(pod).get(title)
            if claim and is_new and dig(claim, "status.phase") == "Bound":
                mark = {"test.labrig.dev/wanted-by": uid(pod)}
                world.patch(claim, {"metadata": {"annotations": mark}})
                world.memo(pod)[title] = True
