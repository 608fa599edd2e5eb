"""What a cluster holds before a deploy: a kind cluster's objects, or a metal-stack shoot's."""

import json

from . import kubelet
from .crds import schemaless
from .objects import PLATFORM_LABEL, RBAC, Obj, describe, dig, labelled, new
from .world import World

STORAGE = "storage.k8s.io/v1"
FOREIGN_CRDS = [
    ("autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
    ("cert.gardener.cloud/v1alpha1", "Certificate"),
    ("crd.projectcalico.org/v1", "IPPool*"),
    ("dns.gardener.cloud/v1alpha1", "DNSProvider"),
    ("metallb.io/v1beta1", "IPAddressPool"),
    ("snapshot.storage.k8s.io/v1", "VolumeSnapshot"),
]


def storage_class(title: str, default: bool) -> Obj:
    meta = {
        "annotations": {
            "storageclass.kubernetes.io/is-default-class": str(default).lower()
        }
    }
    return new(STORAGE, "StorageClass", title, meta, provisioner=kubelet.PROVISIONER)


def api_endpoints(port: int) -> Obj:
    """An API server on loopback publishes none. Nothing dials this documentation address."""
    return new(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "default/kubernetes",
        {"labels": {"kubernetes.io/service-name": "kubernetes"}},
        addressType="IPv4",
        endpoints=[{"addresses": ["192.0.2.1"], "conditions": {"ready": True}}],
        ports=[{"name": "https", "port": port}],
    )


def shoot() -> list[Obj]:
    info = {
        "shootName": "stand-in",
        "nodeNetwork": "127.0.0.0/22",
        "podNetwork": "10.244.0.0/16",
        "serviceNetwork": "10.96.0.0/24",
    }
    foreign_release = {
        "helm.toolkit.fluxcd.io/name": "metallb",
        "helm.toolkit.fluxcd.io/namespace": "metallb-system",
    }
    return [
        new("v1", "Namespace", "firewall"),
        new("v1", "Namespace", "metallb-system"),
        *(schemaless(*crd) for crd in FOREIGN_CRDS),
        storage_class("premium", True),
        storage_class("standard", False),
        api_endpoints(443),
        new(STORAGE, "CSIDriver", "csi.lightbitslabs.com", spec={}),
        new(RBAC, "ClusterRole", "metallb-controller", {"labels": foreign_release}),
        new("v1", "ConfigMap", "kube-system/shoot-info", data=info),
        new("v1", "ConfigMap", "firewall/rules", data={"policy": "deny"}),
        new("v1", "Secret", "metallb-system/memberlist"),
        new("v1", "Service", "kube-system/kube-dns", spec={"ports": [{"port": 53}]}),
        new("coordination.k8s.io/v1", "Lease", "kube-system/gardener-resource-manager"),
    ]


def balance_load(world: World) -> None:
    """A shoot's load balancer. It hands out the `testIngress` of `shoot-info`, if any."""
    info = world.find("ConfigMap", "kube-system", "shoot-info")
    for service in world.all("Service") if info else []:
        if service["spec"]["type"] != "LoadBalancer":
            continue
        if not service["spec"].get("loadBalancerSourceRanges"):
            world.violation(f"{describe(service)} is published with no source ranges")
        ingress = dig(info, "data.testIngress")
        if ingress and world.elapsed(service, "address"):
            world.status(service, loadBalancer={"ingress": [json.loads(ingress)]})


def node(index: int, platform: bool) -> Obj:
    tags = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}
    if platform:
        title = f"worker-{index}"
        tags |= {PLATFORM_LABEL: "true", "topology.kubernetes.io/zone": "stand-in-a"}
        tags |= {
            "topology.kubernetes.io/region": "stand-in",
            "node.kubernetes.io/role": "node",
        }
    elif index == 0:
        title = "cobaltcore-control-plane"
        tags["node-role.kubernetes.io/control-plane"] = ""
    else:
        title = f"cobaltcore-worker{index if index > 1 else ''}"
    return new(
        "v1", "Node", title, {"labels": tags | {"kubernetes.io/hostname": title}}
    )


def plant(world: World, kubelet_port: int) -> list[str]:
    """Returns the names of the nodes."""
    options = world.options
    objects = [storage_class("standard", True), api_endpoints(6443)]
    if options.platform:
        objects = [labelled(obj, {PLATFORM_LABEL: "true"}) for obj in shoot()]
    driver = new(STORAGE, "CSIDriver", kubelet.DRIVER, spec={"attachRequired": False})
    for obj in [*objects, driver]:
        world.create(obj)
        world.all(obj["kind"])  # Starts the watch that notices a deletion.
    for index in range(options.nodes):
        kubelet.register(world, node(index, options.platform), kubelet_port)
    return list(world.memory["heartbeats"])
