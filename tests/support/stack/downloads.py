"""Serves the manifests and the archive that a deploy fetches."""

import gzip
import io
import json
import tarfile

from .flux_operator import OPERATOR
from .objects import OPERATOR_LABEL, RBAC, Obj, annotations, deployment, new
from .serving import Request, reply, serve
from .webhooks import ADMISSION, WRITES
from .world import World

GATEWAY_API_VERSION = "v1.6.3"
FLUX_ROLES = [
    "flux-operator-edit",
    "flux-operator-view",
    "flux-web-admin",
    "flux-web-user",
]


def stream(objects: list[Obj]) -> bytes:
    return "".join(f"---\n{json.dumps(obj)}\n" for obj in objects).encode()


def flux_operator(world: World) -> list[Obj]:
    account = {
        "kind": "ServiceAccount",
        "name": "flux-operator",
        "namespace": "flux-system",
    }
    role = {
        "apiGroup": RBAC.split("/")[0],
        "kind": "ClusterRole",
        "name": "cluster-admin",
    }
    binding = "flux-operator-cluster-admin"
    return [
        new("v1", "Namespace", "flux-system"),
        *world.crds.of("flux-operator"),
        new("v1", "ServiceAccount", "flux-system/flux-operator"),
        *(new(RBAC, "ClusterRole", title) for title in FLUX_ROLES),
        new(RBAC, "ClusterRoleBinding", binding, roleRef=role, subjects=[account]),
        deployment("flux-system/flux-operator", {OPERATOR_LABEL: OPERATOR}),
    ]


def gateway_api(world: World) -> list[Obj]:
    crds = world.crds.of("gateway-api")
    bundle = {"gateway.networking.k8s.io/bundle-version": GATEWAY_API_VERSION}
    for crd in crds:
        crd["metadata"]["annotations"] = annotations(crd) | bundle
    return crds + gateway_policy()


def gateway_policy() -> list[Obj]:
    """The bundle is not only CRDs: it has a policy that refuses the oldest releases."""
    title = "safe-upgrades.gateway.networking.k8s.io"
    rule = {
        "apiGroups": ["apiextensions.k8s.io"],
        "apiVersions": ["v1"],
        "operations": WRITES,
        "resources": ["customresourcedefinitions"],
    }
    version = (
        "object.metadata.?annotations[?'gateway.networking.k8s.io/bundle-version']"
    )
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": f"!{version}.orValue('').startsWith('v0.')"}],
    }
    binding = {"policyName": title, "validationActions": ["Deny"]}
    return [
        new(ADMISSION, "ValidatingAdmissionPolicy", title, spec=policy),
        new(ADMISSION, "ValidatingAdmissionPolicyBinding", title, spec=binding),
    ]


def dizzy_archive() -> bytes:
    """The same bytes on every start, since a deploy records its checksum."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for title in ("overview", "api-operations", "time-to-ready"):
            body = json.dumps({"uid": title, "title": title, "panels": []}).encode()
            entry = tarfile.TarInfo(
                f"dizzy-stand-in/contrib/otel/dashboards/{title}.json"
            )
            entry.size = len(body)
            archive.addfile(entry, io.BytesIO(body))
    return gzip.compress(buffer.getvalue(), mtime=0)


def start(world: World) -> dict[str, str]:
    """Returns the settings that point a deploy here."""
    files = {
        "FLUX_OPERATOR_URL": ("/install.yaml", stream(flux_operator(world))),
        "GATEWAY_API_CRDS_URL": ("/standard-install.yaml", stream(gateway_api(world))),
        "ENVOY_GATEWAY_CRDS_URL": (
            "/envoy-gateway-crds.yaml",
            stream(world.crds.of("envoy-gateway")),
        ),
        "DIZZY_ARCHIVE_URL": ("/dizzy.tar.gz", dizzy_archive()),
    }
    bodies = dict(files.values())

    def handle(request: Request) -> None:
        with (world.options.state / "downloads.log").open("a") as log:
            print(request.path, file=log)
        body = bodies.get(request.path)
        reply(request, 200 if body else 404, body or b"", "application/octet-stream")

    port = serve(handle)
    return {key: f"http://127.0.0.1:{port}{path}" for key, (path, _) in files.items()}
