"""What each chart or Kustomization installs, needs and leaves behind."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import openbao, webhooks
from .cluster import CRD
from .objects import (
    OPERATOR_LABEL,
    RBAC,
    Obj,
    claim,
    deployment,
    describe,
    dig,
    labelled,
    name,
    namespace,
    new,
)
from .world import World

SERVICES = [
    "barbican",
    "cinder",
    "glance",
    "horizon",
    "keystone",
    "neutron",
    "nova",
    "ovn",
    "placement",
]
CERT_MANAGER_LEASES = [
    "cert-manager-controller",
    "cert-manager-cainjector-leader-election",
]


@dataclass(frozen=True)
class Release:
    chart: str
    name: str
    namespace: str
    labels: dict[str, str]
    values: Obj = field(default_factory=dict)
    image: str = "stand-in"


@dataclass(frozen=True)
class Chart:
    crds: tuple[str, ...] = ()
    removes_crds: bool = False
    # The operator's Deployment: the release's name if empty, and none if None.
    deployment: str | None = ""
    needs: tuple[str, ...] = ()
    hook_roles: tuple[str, ...] = ()
    objects: Callable[[Release], list[Obj]] = lambda release: []
    leftovers: Callable[[Release], list[Obj]] = lambda release: []


def leases(release: Release) -> list[Obj]:
    api = "coordination.k8s.io/v1"
    spec = {"holderIdentity": release.name, "leaseDurationSeconds": 60}
    return [
        new(api, "Lease", f"kube-system/{t}", spec=spec) for t in CERT_MANAGER_LEASES
    ]


def eso_account(release: Release) -> list[Obj]:
    return [new("v1", "ServiceAccount", f"{release.namespace}/{release.name}")]


def envoy_hook(release: Release) -> list[Obj]:
    title = f"envoy-gateway-topology-injector.{release.namespace}"
    hook = new(webhooks.ADMISSION, "MutatingWebhookConfiguration", title)
    return [labelled(hook, release.labels)]


def nfs_driver(release: Release) -> list[Obj]:
    inline = ["Ephemeral"] if dig(release.values, "feature.enableInlineVolume") else []
    spec = {"attachRequired": False, "volumeLifecycleModes": ["Persistent", *inline]}
    return [new("storage.k8s.io/v1", "CSIDriver", "nfs.csi.k8s.io", spec=spec)]


def prometheus_leftovers(release: Release) -> list[Obj]:
    kubelet = f"kube-system/{release.name}-kubelet"
    left = [
        new("v1", "Service", kubelet, spec={"clusterIP": "None"}),
        new("v1", "Endpoints", kubelet),
    ]
    if dig(release.values, "prometheus.prometheusSpec.storageSpec"):
        left.append(claim(f"{release.namespace}/prometheus-{release.name}-db-0"))
    return left


def metrics_claim(release: Release) -> list[Obj]:
    if not dig(release.values, "server.persistentVolume.enabled", True):
        return []
    return [claim(f"{release.namespace}/server-volume-{release.name}-server-0")]


CHARTS = {
    **{f"{service}-operator": Chart((service,)) for service in SERVICES},
    "c5c3-operator": Chart(("c5c3",), needs=("Domain",)),
    "cert-manager": Chart(("cert-manager",), leftovers=leases),
    "chaos-mesh": Chart(("chaos-mesh",), deployment="chaos-controller-manager"),
    "csi-driver-nfs": Chart(deployment="csi-nfs-controller", objects=nfs_driver),
    "external-secrets": Chart(("external-secrets",), True, objects=eso_account),
    "garage-operator": Chart(("garage",)),
    "gateway-helm": Chart(
        needs=("Gateway", "EnvoyProxy"), hook_roles=("certgen",), leftovers=envoy_hook
    ),
    "k-orc": Chart(("k-orc",), True, "orc-controller-manager"),
    "kube-prometheus-stack": Chart(
        needs=("ServiceMonitor",),
        hook_roles=("admission",),
        leftovers=prometheus_leftovers,
    ),
    "kvm-node-agent": Chart(("node-agent",)),
    "mariadb-operator": Chart(needs=("MariaDB",)),
    "mariadb-operator-crds": Chart(("mariadb",), True, None),
    "memcached-operator": Chart(("memcached",)),
    "messaging-topology-operator": Chart(
        ("rabbitmq-topology",), True, needs=("Certificate",)
    ),
    "openbao": Chart(
        deployment=None, objects=lambda r: openbao.objects(r.namespace, r.values)
    ),
    "openbao-operator": Chart(("openbao",), deployment="openbao-operator-controller"),
    "openstack-hypervisor-operator": Chart(("hypervisor",)),
    "prometheus-operator-crds": Chart(("prometheus",), True, None),
    "rabbitmq-cluster-operator": Chart(
        ("rabbitmq-cluster",), True, needs=("Certificate",)
    ),
    "rook-ceph": Chart(("rook",), deployment="rook-ceph-operator"),
    "vertical-pod-autoscaler": Chart(("vpa",)),
    "victoria-metrics-single": Chart(leftovers=metrics_claim),
}


def chart_of(release: Release) -> Chart:
    return CHARTS.get(release.chart, Chart())


def missing_kinds(world: World, release: Release) -> list[str]:
    needs = list(chart_of(release).needs)
    if dig(release.values, "monitoring.serviceMonitor.enabled"):
        needs.append("ServiceMonitor")
    return [kind for kind in needs if not world.serves(kind)]


def templates(world: World, release: Release) -> list[Obj]:
    """What an uninstall removes, apart from CRDs."""
    chart = chart_of(release)
    objects = chart.objects(release)
    if chart.deployment is not None:
        # Mounting its claims makes the API server protect them while the release runs.
        volumes = [
            {"name": "data", "persistentVolumeClaim": {"claimName": name(left)}}
            for left in chart.leftovers(release)
            if left["kind"] == "PersistentVolumeClaim"
        ]
        own_name = dig(release.values, "fullnameOverride") or release.name
        path = f"{release.namespace}/{chart.deployment or own_name}"
        tags = {OPERATOR_LABEL: release.chart}
        objects.append(deployment(path, tags, release.image, volumes=volumes))
        objects.append(new(RBAC, "ClusterRole", f"{release.name}-manager"))
    if release.chart in webhooks.HOOKS:
        objects.append(webhooks.configuration(world, release.chart))
    return [labelled(obj, release.labels) for obj in objects]


def begin(world: World, release: Release, first: bool) -> None:
    chart = chart_of(release)
    for left in chart.leftovers(release):
        if (
            first
            and left["kind"] == "Lease"
            and world.fetch("Lease", namespace(left), name(left))
        ):
            world.violation(f"{describe(left)} is stale and delays {release.name}")
    for obj in templates(world, release):
        world.apply(obj)
    for left in chart.leftovers(release):
        world.create(left)
    for role in chart.hook_roles:
        hook = new(RBAC, "ClusterRole", f"{release.name}-{role}")
        world.create(labelled(hook, release.labels))


def finish(world: World, release: Release) -> bool:
    """Serves the CRDs once the operator's pod is up, and says whether it is."""
    chart = chart_of(release)
    if chart.deployment is not None and release.chart not in world.operators:
        return False
    for crd in world.crds.of(*chart.crds):
        world.ensure(labelled(crd, release.labels))
    if release.chart not in world.memory["webhooks"]:
        webhooks.warm_up(world, release.chart)
    return True


def inventory(world: World, release: Release) -> Obj:
    objects = templates(world, release) + world.crds.of(*chart_of(release).crds)
    entries = []
    for obj in objects:
        group, _, version = obj["apiVersion"].rpartition("/")
        identity = f"{namespace(obj)}_{name(obj)}_{group}_{obj['kind']}"
        entries.append({"id": identity, "v": version})
    return {"entries": entries}


def uninstall(world: World, release: Release) -> None:
    chart = chart_of(release)
    world.memory["webhooks"].pop(release.chart, None)
    for obj in templates(world, release):
        world.delete(obj)
    if chart.removes_crds:
        for crd in world.crds.of(*chart.crds):
            world.delete(new(crd["apiVersion"], CRD, name(crd)))
