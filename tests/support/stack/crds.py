"""The CRDs that the stand-ins serve, in named sets: the corpus's, and schemaless ones."""

import fcntl
import json
import subprocess
from pathlib import Path
from typing import Any

from .api import Resource
from .cluster import CRD, plural
from .objects import Obj, digest, name, new

# Set, API version and kinds; a star marks a cluster-scoped kind. An entry replaces the
# corpus's CRD of the same name, which is then too old or has no schema either.
SCHEMALESS = [
    ("cobaltcore", "c5c3.io/v1alpha1", "ControlPlane RabbitMQVhost"),
    ("cobaltcore", "cinder.openstack.c5c3.io/v1alpha1", "Cinder CinderBackend"),
    ("cobaltcore", "cinder.openstack.c5c3.io/v1alpha1", "CinderBackupBackend"),
    (
        "cobaltcore",
        "neutron.openstack.c5c3.io/v1alpha1",
        "Neutron NeutronMetadataAgent",
    ),
    ("cobaltcore", "nova.openstack.c5c3.io/v1alpha1", "Nova NovaCompute"),
    ("cobaltcore", "ovn.openstack.c5c3.io/v1alpha1", "OVNCentral OVNChassis"),
    ("chaos-mesh", "chaos-mesh.org/v1alpha1", "PodIOChaos PodHttpChaos WorkflowNode"),
    ("flux-notification", "notification.toolkit.fluxcd.io/v1", "Receiver"),
    ("hypervisor", "kvm.cloud.sap/v1", "Hypervisor* Eviction*"),
    ("k-orc", "openstack.k-orc.cloud/v1alpha1", "Network Subnet VolumeType"),
    ("node-agent", "kvm.cloud.sap/v1alpha1", "Migration"),
    ("openbao", "openbao.org/v1alpha1", "OpenBaoCluster OpenBaoTenant"),
    (
        "prometheus",
        "monitoring.coreos.com/v1",
        "PodMonitor PrometheusRule ServiceMonitor",
    ),
    ("vpa", "autoscaling.k8s.io/v1", "VerticalPodAutoscaler"),
]


def schemaless(api_version: str, kind: str) -> Obj:
    group, version = api_version.split("/")
    scope = "Cluster" if kind.endswith("*") else "Namespaced"
    kind = kind.rstrip("*")
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": schema},
    }
    names = {"kind": kind, "plural": plural(kind)}
    spec = {"group": group, "scope": scope, "names": names, "versions": [served]}
    # The API server demands this annotation in the groups under k8s.io.
    meta = {"annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}}
    return new(
        "apiextensions.k8s.io/v1", CRD, f"{plural(kind)}.{group}", meta, spec=spec
    )


def without_descriptions(pairs: list[tuple[str, Any]]) -> Obj:
    """Prose is most of a schema's size and validates nothing."""
    return {k: v for k, v in pairs if not (k == "description" and isinstance(v, str))}


def read_yaml(folder: Path) -> list[Obj]:
    convert = "kubectl patch --local --type=merge --patch={} -o json"
    text = subprocess.check_output([*convert.split(), "-f", str(folder)], text=True)
    decoder = json.JSONDecoder(object_pairs_hook=without_descriptions)
    documents = []
    while text := text.lstrip():
        document, end = decoder.raw_decode(text)
        documents.append(document)
        text = text[end:]
    return documents


def read_corpus(corpus: Path, cache: Path) -> dict[str, list[Obj]]:
    files = sorted(corpus.glob("crds/*/*.yaml"))
    if not files:
        raise SystemExit(f"{corpus} holds no crds/*/*.yaml")
    key = digest([(str(f), f.stat().st_size, f.stat().st_mtime) for f in files])
    cache.mkdir(parents=True, exist_ok=True)
    converted = cache / f"crds-{key[:16]}.json"
    with (cache / "crds.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not converted.exists():
            folders = sorted({file.parent for file in files})
            partial = converted.with_suffix(".part")
            partial.write_text(json.dumps({f.name: read_yaml(f) for f in folders}))
            partial.rename(converted)
    return dict(json.loads(converted.read_text()))


class Catalogue:
    def __init__(self, corpus: Path, cache: Path) -> None:
        self.sets = {
            title: {name(crd): crd for crd in crds}
            for title, crds in read_corpus(corpus, cache).items()
        }
        for title, api_version, kinds in SCHEMALESS:
            for kind in kinds.split():
                crd = schemaless(api_version, kind)
                self.sets.setdefault(title, {})[name(crd)] = crd
        # Each CobaltCore operator ships the CRDs of its own group.
        for title, crd in self.sets.pop("cobaltcore").items():
            operator = crd["spec"]["group"].split(".")[0]
            self.sets.setdefault(operator, {})[title] = crd

    def of(self, *titles: str) -> list[Obj]:
        return [crd for title in titles for crd in self.sets[title].values()]

    def resources(self) -> list[Resource]:
        return [
            Resource(
                f"{spec['group']}/{v['name']}",
                names["kind"],
                names["plural"],
                name(crd),
            )
            for crd in self.of(*self.sets)
            for spec, names in [(crd["spec"], crd["spec"]["names"])]
            for v in spec["versions"]
            if v["storage"]
        ]
