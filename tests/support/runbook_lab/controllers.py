"""The kinds that the runbook lab serves, and the controller of those that only turn Ready.

The quirk `stall:KIND` keeps a kind from being ready, and `absent:KIND` from being made.
"""

import threading
from collections.abc import Callable

from stack.crds import Catalogue, schemaless
from stack.objects import Obj, condition, generation, name, namespace
from stack.world import Options, World

from .in_cluster import STORE, PodApi, quirks

ORC = "openstack.k-orc.cloud/v1alpha1"
# A star marks a cluster-scoped kind.
KINDS = [
    ("c5c3.io/v1alpha1", "ControlPlane"),
    ("cinder.openstack.c5c3.io/v1alpha1", "Cinder CinderBackend"),
    ("neutron.openstack.c5c3.io/v1alpha1", "NeutronMetadataAgent"),
    ("nova.openstack.c5c3.io/v1alpha1", "Nova NovaCompute"),
    ("ovn.openstack.c5c3.io/v1alpha1", "OVNCentral OVNChassis"),
    ("k8s.mariadb.com/v1alpha1", "MariaDB"),
    ("kvm.cloud.sap/v1", "Hypervisor* Eviction*"),
    ("ceph.rook.io/v1", "CephClient"),
    ("cert-manager.io/v1", "Certificate Issuer"),
    ("gateway.networking.k8s.io/v1", "Gateway"),
    ("helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ("source.toolkit.fluxcd.io/v1", "OCIRepository"),
    (ORC, "Domain Flavor Image Project Role RoleAssignment User"),
]
OWN_STATUS = {"Hypervisor", "Eviction"}
EXTRA_CONDITIONS: dict[str, Callable[[World, Obj], list[Obj]]] = {}
WORLDS: list[World] = []


class Schemaless(Catalogue):
    def __init__(self) -> None:
        crds = [schemaless(api, kind) for api, kinds in KINDS for kind in kinds.split()]
        self.sets = {"lab": {name(crd): crd for crd in crds}}


def report_ready(world: World) -> None:
    stalled = quirks()
    for api, kinds in KINDS:
        for kind in {each.rstrip("*") for each in kinds.split()} - OWN_STATUS:
            up = f"stall:{kind}" not in stalled
            title = "Available" if api == ORC else "Ready"
            for obj in world.all(kind):
                seen, reason = generation(obj), "Success" if up else "Progressing"
                extra = EXTRA_CONDITIONS.get(kind, lambda *_: [])(world, obj)
                own = [condition(title, up, reason, reason, seen)]
                own = [c for c in own if all(c["type"] != e["type"] for e in extra)]
                world.status(obj, conditions=own + extra, observedGeneration=seen)


def provide(world: World, obj: Obj) -> Obj | None:
    """Makes an operator's child, unless the quirk says that it never appears."""
    if f"absent:{obj['kind']}" not in quirks():
        return world.ensure(obj)
    if existing := world.find(obj["kind"], namespace(obj), name(obj)):
        world.delete(existing)
    return None


def settle() -> None:
    """Returns after a whole pass of the controllers, so that new quirks have had their effect."""
    # The first end may be that of a pass which began earlier.
    for _ in range(2):
        ended = threading.Event()
        AFTER_PASS.append(ended)
        WORLDS[0].wake()
        ended.wait()


def end_pass(world: World) -> None:
    while AFTER_PASS:
        AFTER_PASS.pop().set()


AFTER_PASS: list[threading.Event] = []
STEPS: list[Callable[[World], None]] = [report_ready]


def start() -> World:
    crds = Schemaless()
    world = World(
        PodApi(),
        crds,
        Options(STORE, delay=0.3, slow={}, stall=[], platform=False, nodes=0),
    )
    for crd in crds.of("lab"):
        world.create(crd)
    STEPS.append(end_pass)
    WORLDS.append(world)
    return world
