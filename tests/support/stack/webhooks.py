"""Admission webhooks: slow to answer after an install, and gone with their operator."""

import base64
import functools
import json
import time
from collections.abc import Callable
from functools import partial

from . import pki
from .objects import Obj, describe, dig, new
from .serving import Request, reply, serve
from .world import World

WARM_UP_SECONDS = 1.5
ADMISSION = "admissionregistration.k8s.io/v1"
WRITES = ["CREATE", "UPDATE"]

# The operator, to its webhook's name and the operations, group and resources it sees.
HOOKS = {
    "cert-manager": ("webhook.cert-manager.io", WRITES, "cert-manager.io", "*"),
    "c5c3-operator": ("vcontrolplane.c5c3.io", WRITES, "c5c3.io", "controlplanes"),
    "external-secrets": (
        "validate.external-secrets.io",
        [*WRITES, "DELETE"],
        "external-secrets.io",
        "*",
    ),
    "openbao-operator": ("lock.openbao.org", ["DELETE"], "", "persistentvolumeclaims"),
}


def deny_controlplane(world: World, review: Obj) -> str:
    if dig(review, "object.spec.infrastructure.database.replicas") == 2:
        return (
            "spec.infrastructure.database.replicas: two replicas cannot keep a quorum"
        )
    return ""


def deny_claim_deletion(world: World, review: Obj) -> str:
    """Stands for the chart's admission policy, which could not log a violation."""
    if "openbao-operator" not in world.operators:
        return ""
    denial = f"{describe(review['oldObject'])} is locked while the openbao-operator is installed"
    if not review.get("dryRun"):
        world.violation(denial)
    return denial


DENIALS: dict[str, Callable[[World, Obj], str]] = {
    "c5c3-operator": deny_controlplane,
    "openbao-operator": deny_claim_deletion,
}


def warm_up(world: World, operator: str) -> None:
    world.memory["webhooks"][operator] = time.monotonic() + WARM_UP_SECONDS


def answers(world: World, operator: str) -> bool:
    opens = world.memory["webhooks"].get(operator)
    return (
        operator in world.operators and opens is not None and time.monotonic() >= opens
    )


def handle(world: World, request: Request) -> None:
    operator = request.path.split("?")[0].strip("/")
    review = json.loads(request.rfile.read(int(request.headers["Content-Length"])))
    if not answers(world, operator):
        request.close_connection = True
        return
    asked = review.pop("request")
    denial = DENIALS[operator](world, asked) if operator in DENIALS else ""
    verdict = {
        "uid": asked["uid"],
        "allowed": not denial,
        "status": {"message": denial},
    }
    reply(
        request,
        200,
        json.dumps(review | {"response": verdict}).encode(),
        "application/json",
    )


@functools.cache
def port(world: World) -> int:
    return serve(partial(handle, world), pki.loopback_identity()[0])


def configuration(world: World, operator: str) -> Obj:
    title, operations, group, resources = HOOKS[operator]
    rule = {"apiGroups": [group], "apiVersions": ["*"], "resources": [resources]}
    hook: Obj = {
        "name": title,
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [rule | {"operations": operations}],
        "clientConfig": {
            "url": f"https://127.0.0.1:{port(world)}/{operator}",
            "caBundle": base64.b64encode(pki.loopback_identity()[1].encode()).decode(),
        },
    }
    if operator == "openbao-operator":
        hook["objectSelector"] = {"matchLabels": {"app.kubernetes.io/name": "openbao"}}
        hook["failurePolicy"] = "Ignore"
    return new(
        ADMISSION,
        "ValidatingWebhookConfiguration",
        f"{operator}-webhook",
        webhooks=[hook],
    )
