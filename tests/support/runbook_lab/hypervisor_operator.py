"""The hypervisor operator and the node agent: onboarding and eviction, in real Nova."""

import importlib
from functools import cache
from typing import Any

from stack.crds import schemaless
from stack.objects import (
    Obj,
    annotations,
    condition,
    dig,
    generation,
    is_true,
    labels,
    name,
    new,
)
from stack.world import World

from .controllers import EXTRA_CONDITIONS, STEPS, provide
from .in_cluster import quirks

API = "kvm.cloud.sap/v1"
NOVA = "http://10.96.0.74:8774/v2.1"
LABELS = {
    "openstack.c5c3.io/chassis": "true",
    "openstack.c5c3.io/nova-compute-pool": "lab",
    "cobaltcore.cloud.sap/node-hypervisor-lifecycle": "skip-tests",
}


@cache
def admin() -> Any:
    """The client of the sandbox lab's own scripts."""
    return importlib.import_module("cloud").Cloud()


def nova(method: str, path: str, body: Obj | None = None) -> Any:
    try:
        return admin().call(method, f"{NOVA}/{path}", body)
    except Exception:
        # Its token may have expired.
        admin.cache_clear()
        raise


def set_aggregate(zone: str, host: str, is_member: bool) -> None:
    found = [a for a in nova("GET", "os-aggregates")["aggregates"] if a["name"] == zone]
    # Nova gives no zone to a host with servers, and these have the sandbox's guests.
    # The nodes' label therefore names the zone that they are in by default.
    fields = {"aggregate": {"name": zone}}
    aggregate = (
        found[0] if found else nova("POST", "os-aggregates", fields)["aggregate"]
    )
    if is_member != (host in aggregate.get("hosts", [])):
        action = {"add_host" if is_member else "remove_host": {"host": host}}
        nova("POST", f"os-aggregates/{aggregate['id']}/action", action)


def set_service(host: str, is_enabled: bool) -> None:
    [service] = nova("GET", f"os-services?binary=nova-compute&host={host}")["services"]
    status = "enabled" if is_enabled else "disabled"
    nova("PUT", f"os-services/{service['id']}", {"status": status})


def has_libvirt(world: World, host: str) -> bool:
    return any(
        labels(pod).get("app.kubernetes.io/name") == "libvirt"
        and dig(pod, "spec.nodeName") == host
        and is_true(pod)
        for pod in world.all("Pod", "openstack")
    )


def onboard(world: World, node: Obj, hypervisor: Obj) -> None:
    host, odd = name(node), quirks()
    certificate = f"hypervisor-system/libvirt-{host}"
    provide(world, new("cert-manager.io/v1", "Certificate", certificate, spec={}))
    stays = "nova.openstack.cloud.sap/aggregates" in annotations(node)
    stays = stays and "no-aggregate" not in odd
    if world.memo(hypervisor).get("aggregate") != stays:
        set_aggregate(labels(node)["topology.kubernetes.io/zone"], host, stays)
        world.memo(hypervisor)["aggregate"] = stays
    done = LABELS.items() <= labels(node).items() and "stall:Hypervisor" not in odd
    up = has_libvirt(world, host) and "no-libvirt" not in odd
    seen = generation(hypervisor)
    conditions = [
        condition("Onboarding", not done, "Succeeded" if done else "Testing", "", seen),
        condition("Ready", done, "Ready" if done else "Onboarding", "", seen),
        *(
            condition(kind, up, "Reported")
            for kind in (
                "libvirtd.service",
                "LibVirtConnection",
                "TLSCertificateInstalled",
            )
        ),
    ]
    extra = EXTRA_CONDITIONS.get("Hypervisor", lambda *_: [])(world, hypervisor)
    by_type = {each["type"]: each for each in conditions + extra}
    world.status(hypervisor, conditions=list(by_type.values()))


def move_a_server(world: World, eviction: Obj) -> bool:
    """One at a time, as the operator does. True once none is left."""
    query = f"servers/detail?all_tenants=1&host={name(eviction)}"
    servers = nova("GET", query)["servers"]
    if servers and all(not each["OS-EXT-STS:task_state"] for each in servers):
        action = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
        nova("POST", f"servers/{servers[0]['id']}/action", action)
    return not servers


def evict(world: World, hypervisor: Obj) -> None:
    host, odd = name(hypervisor), quirks()
    is_wanted = dig(hypervisor, "spec.maintenance") == "manual"
    if is_wanted and not dig(hypervisor, "spec.maintenanceReason"):
        world.violation(f"the maintenance of {host} has no reason")
    is_enabled = not is_wanted and "stays-disabled" not in odd
    if world.memo(hypervisor).get("enabled") != is_enabled:
        set_service(host, is_enabled)
        world.memo(hypervisor)["enabled"] = is_enabled
    if not is_wanted:
        if leftover := world.find("Eviction", "", host):
            world.delete(leftover)
        return
    eviction = provide(world, new(API, "Eviction", host, spec={"hypervisor": host}))
    if not eviction or world.memo(eviction).get("done"):
        return
    done = "eviction-lies" in odd
    if not done and "stall:Eviction" not in odd:
        if not world.resting(eviction):
            done = move_a_server(world, eviction)
            world.rest(eviction, 1)
        world.resting(eviction)
    world.memo(eviction)["done"] = done
    evicting = condition("Evicting", not done, "Succeeded" if done else "Running")
    world.status(eviction, conditions=[evicting])


def reconcile(world: World) -> None:
    if not provide(world, schemaless(API, "Hypervisor*")):
        return
    if not world.find("HelmRelease", "openstack", "openstack-hypervisor-operator"):
        return
    for node in world.all("Node"):
        if labels(node).get("nova.openstack.cloud.sap/virt-driver") != "kvm":
            continue
        if hypervisor := provide(world, new(API, "Hypervisor", name(node), spec={})):
            onboard(world, node, hypervisor)
            evict(world, hypervisor)


STEPS.insert(0, reconcile)
