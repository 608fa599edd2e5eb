"""Every chart repository and registry, as a mirror of them.

It has each chart that the overlays name, in each version that they name, and every image. The
exceptions are K-ORC's expired builds, and what a test writes to registry.json in the state folder:
`gone`, texts that no name or digest here holds, and `floors`, the Kubernetes minor of a chart.
"""

import hashlib
import json
import re
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from .objects import Obj
from .serving import Request, reply, serve
from .world import World

ROOT = Path(__file__).parents[3]
EXPIRED = ["commit-da276e4", "sha256:bf8553c5"]
FLOORS = {"openbao-operator": 33}
HEAD_COMMIT = "2" * 40
INDEX = "application/vnd.oci.image.index.v1+json"
CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
ATTESTATION, PROVENANCE = (f"sha256:{digit * 64}" for digit in "ab")
PAGE = 25


def quirks(world: World) -> Obj:
    file = world.options.state / "registry.json"
    return dict(json.loads(file.read_text())) if file.exists() else {}


def is_gone(world: World, name: str) -> bool:
    return any(text in name for text in EXPIRED + quirks(world).get("gone", []))


def floor(world: World, chart: str) -> int:
    return int((FLOORS | quirks(world).get("floors", {})).get(chart, 0))


def chart_yaml(world: World, chart: str, version: str) -> Obj:
    minor = floor(world, chart)
    needs = {"kubeVersion": f">=1.{minor}.0-0"} if minor else {}
    return {"name": chart, "version": version} | needs


def stock(corpus: Path) -> tuple[list[str], list[str]]:
    trees = [ROOT / "overlays", ROOT / "lab/metal-stack", ROOT / "tests/data"]
    trees.append(corpus / "cobaltcore/deploy")
    text = "\n".join(f.read_text() for tree in trees for f in tree.rglob("*.yaml"))
    named = re.findall(r'(?:version|value): "?[>=~^v]*(\d+\.\d+\.[\dx]+)', text)
    versions = {version.replace("x", "0") for version in named}
    return sorted(set(re.findall(r"chart: ([\w-]+)", text))), sorted(versions)


def content(world: World, repository: str, shelf: str, wanted: str) -> Obj:
    """A manifest or a blob."""
    if wanted == ATTESTATION:
        kind = {"in-toto.io/predicate-type": "https://slsa.dev/provenance/v1"}
        return {"layers": [{"digest": PROVENANCE, "annotations": kind}]}
    if wanted == PROVENANCE:
        build = {"buildkit_metadata": {"vcs": {"revision": HEAD_COMMIT}}}
        return {"predicate": {"runDetails": {"metadata": build}}}
    if shelf == "blobs":
        version = bytes.fromhex(wanted.removeprefix("sha256:")).decode().strip()
        return chart_yaml(world, repository.rpartition("/")[2], version)
    if "/charts/" in repository or repository.endswith("-helm"):
        # The config's digest spells the version, so nothing need be remembered.
        spelt = ("0.0.0" if ":" in wanted else wanted).ljust(32).encode().hex()
        return {"config": {"mediaType": CHART_CONFIG, "digest": f"sha256:{spelt}"}}
    kind = {"vnd.docker.reference.type": "attestation-manifest"}
    return {"manifests": [{"digest": ATTESTATION, "annotations": kind}]}


def send(request: Request, document: Obj, headers: dict[str, str]) -> None:
    reply(request, 200, json.dumps(document).encode(), "application/json", headers)


def handle(
    world: World, charts: list[str], versions: list[str], request: Request
) -> None:
    url = urlsplit(request.path)
    query = {key: values[0] for key, values in parse_qs(url.query).items()}
    if url.path.endswith("/index.yaml"):
        entries = {
            chart: [chart_yaml(world, chart, version) for version in versions]
            for chart in charts
            if not is_gone(world, chart)
        }
        return send(request, {"apiVersion": "v1", "entries": entries}, {})
    if url.path == "/grants" and query.get("service") == "stand-in":
        return send(request, {"token": query["scope"]}, {})
    found = re.fullmatch(r"/v2/(.+)/(tags|manifests|blobs)/([^/]+)", url.path)
    if found is None:
        return reply(request, 404, b"")
    repository, shelf, wanted = found.groups()
    if request.headers["Authorization"] != f"Bearer repository:{repository}:pull":
        realm = f"http://{request.headers['Host']}/grants"
        challenge = f'Bearer realm="{realm}",service="stand-in"'
        return reply(request, 401, b"", headers={"WWW-Authenticate": challenge})
    if is_gone(world, f"{repository}:{wanted}") or (
        shelf == "manifests" and INDEX not in request.headers["Accept"]
    ):
        return reply(request, 404, b"")
    if shelf == "tags":
        rest = [version for version in versions if version > query.get("last", "")]
        more = {}
        if len(rest) > PAGE:
            more["Link"] = f'<{url.path}?last={rest[PAGE - 1]}>; rel="next"'
        return send(request, {"tags": rest[:PAGE]}, more)
    digest = f"sha256:{hashlib.sha256(url.path.encode()).hexdigest()}"
    stated = {"Docker-Content-Digest": wanted if ":" in wanted else digest}
    return send(request, content(world, repository, shelf, wanted), stated)


def start(world: World, corpus: Path) -> dict[str, str]:
    """Returns the setting that points a deploy here."""
    port = serve(partial(handle, world, *stock(corpus)))
    return {"REGISTRY_MIRROR": f"http://127.0.0.1:{port}"}
