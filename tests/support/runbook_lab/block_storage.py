"""The Cinder operator's workloads, and the way of a Ceph key from Rook to them."""

import base64

from stack.objects import Obj, deployment, dig, digest, labels, name, new, now, secret
from stack.world import World

from . import cinder
from .controllers import STEPS, provide
from .in_cluster import STORE, quirks

CINDER = "cinder.openstack.c5c3.io/v1alpha1"
ON_THE_STORE = {"name": "store", "hostPath": {"path": "/var/lib/stand-ins/nfs"}}


def rotate_key(world: World) -> None:
    for client in world.all("CephClient"):
        wanted = dig(client, "spec.security.cephx.keyGeneration")
        if world.memo(client).get("generation") == wanted:
            continue
        world.memo(client)["generation"] = wanted
        if "key-stays" not in quirks():
            key = base64.b64encode(f"the key of generation {wanted}".encode()).decode()
            (STORE / "ceph-key").write_text(key)
            world.apply(secret("openstack/ceph-client-cinder", {"userKey": key}))
        # A changed pod gets its Secret now, not at the kubelet's next sync.
        nudge = {"metadata": {"annotations": {"test.labrig.dev/key": now()}}}
        for pod in world.all("Pod", "openstack"):
            if labels(pod).get("app.kubernetes.io/name") == "libvirt":
                world.patch(pod, nudge)
        for part in ("volume", "backup"):
            if f"no-roll:{part}" not in quirks():
                world.memory["keyrings"][part] = wanted


def run(world: World, title: str, part: str, shares: list[str]) -> None:
    """No container mounts a share, so the kubelet needs no CSI driver for it."""
    csi = [{"name": f"share-{s}", "csi": {"driver": "nfs.csi.k8s.io"}} for s in shares]
    workload = deployment(
        f"openstack/controlplane-cinder-{title}",
        nodeName="n1",
        terminationGracePeriodSeconds=0,
        volumes=[ON_THE_STORE, *csi],
    )
    template = workload["spec"]["template"]
    keyring = str(world.memory["keyrings"].get(part))
    template["metadata"] = template["metadata"] | {"annotations": {"keyring": keyring}}
    is_stalled = f"stall:{part}" in quirks()
    template["spec"]["containers"][0] |= {
        "image": f"localhost/labrig/{'missing' if is_stalled else 'tools'}:1",
        "imagePullPolicy": "Never",
        "volumeMounts": [{"name": "store", "mountPath": "/var/lib/cinder/mnt/share"}],
    }
    if world.memory["applied"].get(title) != digest(workload):
        world.apply(workload)
        world.memory["applied"][title] = digest(workload)


def project_backends(world: World) -> None:
    for plane in world.all("ControlPlane"):
        backends: list[Obj] = dig(plane, "spec.services.cinder.backends", [])
        names = [backend["name"] for backend in backends]
        provide(world, new(CINDER, "Cinder", "openstack/controlplane-cinder", spec={}))
        provide(
            world, new("k8s.mariadb.com/v1alpha1", "MariaDB", "openstack/openstack-db")
        )
        for title in names:
            provide(world, new(CINDER, "CinderBackend", f"openstack/{title}", spec={}))
            run(world, f"volume-{title}", "volume" if title == "ceph1" else title, [])
        for backend in world.all("CinderBackend"):
            if name(backend) not in names:
                world.delete(backend)
        shares = [each["name"] for each in backends if each["type"] == "NFS"]
        run(world, "backup", "backup", [] if "no-share" in quirks() else shares)
        cinder.BACKENDS[:] = names


STEPS[:0] = [rotate_key, project_backends]
