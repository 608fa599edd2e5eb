"""The openbao chart: its objects, the servers behind its pods, and what was asked of them."""

import json
import ssl
from functools import partial

from . import pki
from .objects import (
    Obj,
    claim_spec,
    dig,
    labels,
    name,
    namespace,
    new,
    secret_values,
    uid,
)
from .vault import Session, Vault, VaultError
from .world import World

SELECTOR = {
    "app.kubernetes.io/name": "openbao",
    "app.kubernetes.io/instance": "openbao",
}
MOUNTS = {"tls": "openbao-tls", "client-tls": "openbao-client-tls"}


def objects(space: str, values: Obj) -> list[Obj]:
    replicas = (
        dig(values, "server.ha.replicas", 3) if dig(values, "server.ha.enabled") else 1
    )
    port = {"name": "https", "containerPort": 8200}
    pod = {
        "containers": [{"name": "openbao", "image": "stand-in", "ports": [port]}],
        "volumes": [
            {"name": k, "secret": {"secretName": v}} for k, v in MOUNTS.items()
        ],
    }
    data = claim_spec(dig(values, "server.dataStorage.storageClass"))
    stateful_set = {
        "replicas": replicas,
        "serviceName": "openbao-internal",
        "podManagementPolicy": "Parallel",
        "updateStrategy": {"type": "OnDelete"},
        "selector": {"matchLabels": SELECTOR},
        "template": {"metadata": {"labels": SELECTOR}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": data}],
    }
    ports = [{"name": "https", "port": 8200}]
    service = {"selector": SELECTOR, "ports": ports, "publishNotReadyAddresses": True}
    meta = {"labels": SELECTOR}
    return [
        new("v1", "Service", f"{space}/openbao", meta, spec=service),
        new(
            "v1",
            "Service",
            f"{space}/openbao-internal",
            meta,
            spec=service | {"clusterIP": "None"},
        ),
        new("apps/v1", "StatefulSet", f"{space}/openbao", meta, spec=stateful_set),
    ]


def is_server(pod: Obj) -> bool:
    return SELECTOR.items() <= labels(pod).items()


def servers(world: World) -> dict[str, Vault]:
    """By the UID of their pod."""
    return world.memory["vaults"]


def start(world: World, pod: Obj) -> Vault | None:
    """The data lives in a folder named after the claim's UID, so it goes with the claim."""
    if uid(pod) not in servers(world):
        space = namespace(pod)
        volume = world.find("PersistentVolumeClaim", space, f"data-{name(pod)}")
        stateful_set = world.find("StatefulSet", space, "openbao")
        if not volume or not stateful_set:
            return None
        folder = world.options.state / "openbao" / uid(volume)
        for mount, title in MOUNTS.items():
            (folder / mount).mkdir(parents=True, exist_ok=True)
            for key, value in secret_values(world.find("Secret", space, title)).items():
                (folder / mount / key).write_text(value)
        ordinal, replicas = (
            int(name(pod).rpartition("-")[2]),
            stateful_set["spec"]["replicas"],
        )

        def notify(vault: Vault, request: Obj) -> None:
            world.inbox.put(partial(judge, world, vault, request))

        vault = servers(world)[uid(pod)] = Vault(folder, ordinal, replicas, notify)
        access = {
            "host": vault.address[0],
            "port": vault.address[1],
            "folder": str(folder),
        }
        (world.options.state / f"{name(pod)}.json").write_text(json.dumps(access))
    return servers(world)[uid(pod)]


def stop_orphans(world: World) -> None:
    pods = {uid(pod) for pod in world.all("Pod")}
    for gone in servers(world).keys() - pods:
        servers(world).pop(gone).stop()


def judge(world: World, vault: Vault, request: Obj) -> None:
    """Looks at one request that came through a tunnel."""
    if vault.process.returncode not in (None, -9):
        world.violation(f"a stand-in failed: Vault exited: {list(vault.log)[-3:]}")
    if request.get("request_method") not in ("PUT", "POST", "PATCH"):
        return
    path, accepted = request["request_path"], int(request["status_code"]) < 300
    world.memory["vault"]["writes"] = writes(world) + 1
    written = world.memory[str(vault.folder)]
    if path == "/v1/sys/init":
        peers = [world.memory[str(peer.folder)] for peer in servers(world).values()]
        if any(path in peer for peer in peers):
            world.violation("OpenBao was asked to initialise a second time")
    elif accepted and path.startswith("/v1/kv-v2/data/") and path in written:
        world.violation(f"the seed {path.removeprefix('/v1/')} was overwritten")
    if accepted:
        written[path] = True


def writes(world: World) -> int:
    return int(world.memory["vault"].get("writes", 0))


def ready_pod(world: World) -> Obj | None:
    for pod in sorted(world.all("Pod"), key=name):
        vault = servers(world).get(uid(pod))
        if vault and vault.unsealed:
            return pod
    return None


def session(
    world: World, tls: ssl.SSLContext | None = None, server_name: str = ""
) -> Session:
    """Connects with the stored root token: a real login would need a TokenReview."""
    pod = ready_pod(world)
    if pod is None:
        raise VaultError("Code: 503. Vault is sealed, or no pod of it is Ready")
    vault = servers(world)[uid(pod)]
    stored = secret_values(world.fetch("Secret", namespace(pod), "openbao-init-keys"))
    try:
        token = json.loads(stored["init-output"])["root_token"]
    except (KeyError, ValueError) as error:
        raise VaultError("Secret openbao-init-keys holds no root_token") from error
    if tls is None:
        tls = ssl.create_default_context(cafile=vault.folder / "tls/ca.crt")
        pair = [
            (vault.folder / "client-tls" / f).read_text()
            for f in ("tls.crt", "tls.key")
        ]
        pki.present(tls, *pair)
    return Session(vault, tls, server_name or f"openbao.{namespace(pod)}.svc", token)
