"""Writes what the stand-ins need of the corpus, where there is none: CRDs without a schema, and Cinder's replies.

Usage: python3 -m stack.minimal_corpus FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

from .crds import schemaless
from .objects import Obj

ORC = "Domain Flavor Image Project Role RoleAssignment User"

# As in crds.SCHEMALESS.
KINDS = [
    ("cert-manager", "cert-manager.io/v1", "Certificate ClusterIssuer* Issuer"),
    ("chaos-mesh", "chaos-mesh.org/v1alpha1", "NetworkChaos PodChaos PodNetworkChaos"),
    ("chaos-mesh", "chaos-mesh.org/v1alpha1", "Schedule StressChaos Workflow"),
    ("cobaltcore", "c5c3.io/v1alpha1", "KeystoneService"),
    ("cobaltcore", "barbican.openstack.c5c3.io/v1alpha1", "Barbican"),
    ("cobaltcore", "glance.openstack.c5c3.io/v1alpha1", "Glance"),
    ("cobaltcore", "horizon.openstack.c5c3.io/v1alpha1", "Horizon"),
    ("cobaltcore", "keystone.openstack.c5c3.io/v1alpha1", "Keystone"),
    ("cobaltcore", "placement.openstack.c5c3.io/v1alpha1", "Placement"),
    ("envoy-gateway", "gateway.envoyproxy.io/v1alpha1", "Backend EnvoyProxy"),
    ("external-secrets", "external-secrets.io/v1", "ClusterSecretStore* SecretStore"),
    ("external-secrets", "external-secrets.io/v1", "ExternalSecret"),
    ("external-secrets", "external-secrets.io/v1alpha1", "PushSecret"),
    ("flux-helm", "helm.toolkit.fluxcd.io/v2", "HelmRelease"),
    ("flux-kustomize", "kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
    (
        "flux-operator",
        "fluxcd.controlplane.io/v1",
        "FluxInstance FluxReport ResourceSet",
    ),
    ("flux-source", "source.toolkit.fluxcd.io/v1", "GitRepository OCIRepository"),
    ("flux-source", "source.toolkit.fluxcd.io/v1", "HelmChart HelmRepository"),
    ("garage", "garage.rajsingh.info/v1beta1", "GarageBucket GarageKey"),
    ("garage", "garage.rajsingh.info/v1beta2", "GarageCluster"),
    ("gateway-api", "gateway.networking.k8s.io/v1", "GatewayClass* Gateway HTTPRoute"),
    ("k-orc", "openstack.k-orc.cloud/v1alpha1", ORC),
    ("mariadb", "k8s.mariadb.com/v1alpha1", "Database Grant MariaDB User"),
    ("memcached", "memcached.c5c3.io/v1beta1", "Memcached"),
    ("rabbitmq-cluster", "rabbitmq.com/v1beta1", "RabbitmqCluster"),
    ("rabbitmq-topology", "rabbitmq.com/v1beta1", "Permission User Vhost"),
    ("rook", "ceph.rook.io/v1", "CephBlockPool CephClient CephCluster"),
]

SHORT_NAMES = {"HelmRelease": "hr", "Kustomization": "ks", "ExternalSecret": "es"}
WITHOUT_STATUS = ["NetworkChaos", "PodChaos", "Schedule", "StressChaos"]


def minimal(api_version: str, kind: str) -> Obj:
    crd = schemaless(api_version, kind)
    if kind in SHORT_NAMES:
        crd["spec"]["names"]["shortNames"] = [SHORT_NAMES[kind]]
    if kind in WITHOUT_STATUS:
        del crd["spec"]["versions"][0]["subresources"]
    return crd


def write(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    replies = Path(__file__).parents[2] / "data/cinder-api"
    shutil.copytree(replies, folder / "cinder-api")
    for title, api_version, kinds in KINDS:
        (folder / "crds" / title).mkdir(parents=True, exist_ok=True)
        for kind in kinds.split():
            crd = minimal(api_version, kind)
            name = f"{crd['spec']['group']}_{crd['spec']['names']['plural']}.yaml"
            (folder / "crds" / title / name).write_text(json.dumps(crd) + "\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
