"""openbao-operator: tenants, and the proving instance that a wrong hand-over ruins."""

import secrets

from .eso import DATA_HASH
from .objects import (
    Obj,
    annotations,
    claim,
    condition,
    describe,
    dig,
    generation,
    is_owned_by,
    name,
    namespace,
    new,
    owned_by,
    secret,
)
from .world import Controller, World

OPERATOR = "openbao-operator"
OWN_EGRESS_PORT = 6443


def guardrails(tenant: Obj) -> list[Obj]:
    spec = tenant["spec"]
    path = f"{spec['targetNamespace']}/openbao-operator-tenant"
    fields = {"ResourceQuota": "quota", "LimitRange": "limitRange"}
    return [new("v1", k, path, spec=spec[f]) for k, f in fields.items() if f in spec]


def reconcile_tenant(world: World, tenant: Obj) -> None:
    target = world.find("Namespace", "", tenant["spec"]["targetNamespace"])
    is_due = target is not None and world.elapsed(tenant, "provisioning")
    if is_due and world.memo(tenant).get("provisioned") != generation(tenant):
        for guardrail in guardrails(tenant):
            world.apply(guardrail)
        world.memo(tenant)["provisioned"] = generation(tenant)
    world.status(tenant, provisioned=is_due)


def reaches_api_server(world: World, instance: Obj) -> bool:
    endpoints = world.fetch("EndpointSlice", "default", "kubernetes") or {}
    port, network = endpoints["ports"][0]["port"], dig(instance, "spec.network", {})
    blocks = {
        dig(peer, "ipBlock.cidr")
        for rule in network.get("egressRules", [])
        if any(entry.get("port") == port for entry in rule.get("ports", []))
        for peer in rule.get("to", [])
    }
    if port == OWN_EGRESS_PORT:
        blocks |= {f"{ip}/32" for ip in network.get("apiServerEndpointIPs", [])}
    return all(
        f"{ip}/32" in blocks for e in endpoints["endpoints"] for ip in e["addresses"]
    )


def hand_over_fault(world: World, instance: Obj) -> str:
    space, title = namespace(instance), f"{name(instance)}-unseal-key"
    key = world.fetch("Secret", space, title)
    if key is None:
        world.create(
            secret(f"{space}/{title}", {"key": secrets.token_hex()}, owned_by(instance))
        )
    if key is None or DATA_HASH not in annotations(key):
        return "before its unseal key was synced"
    if not is_owned_by(key, instance):
        return "before it owned its unseal key"
    return (
        ""
        if reaches_api_server(world, instance)
        else "without egress to the API server"
    )


def data_claim(instance: Obj) -> Obj:
    return claim(f"{namespace(instance)}/data-{name(instance)}-0")


def reconcile_instance(world: World, instance: Obj) -> None:
    memo, seen = world.memo(instance), generation(instance)
    if dig(instance, "spec.paused"):
        return
    if memo.get("judged") != seen and not memo.get("ruined"):
        memo.update(ruined=hand_over_fault(world, instance), judged=seen)
    if memo["ruined"]:
        world.violation(
            f"{describe(instance)} is ruined: it was un-paused {memo['ruined']}"
        )
    tenants = world.all("OpenBaoTenant")
    if not any(t["spec"]["targetNamespace"] == namespace(instance) for t in tenants):
        return
    bound = dig(world.ensure(data_claim(instance)), "status.phase") == "Bound"
    certificates = [f"{name(instance)}-tls-{part}" for part in ("server", "ca")]
    mounted = all(
        world.find("Secret", namespace(instance), title) for title in certificates
    )
    up = bound and mounted and not memo["ruined"] and world.elapsed(instance, "start")
    reason = "AllReplicasReady" if up else "NoReplicasReady"
    world.status(
        instance,
        conditions=[
            condition("Available", up, reason, f"{int(up)} of 1 replicas", seen)
        ],
        phase="Running" if up else "Initializing",
        observedGeneration=seen,
    )


def finalize_instance(world: World, instance: Obj) -> bool:
    if "judged" in world.memo(instance):
        if dig(instance, "spec.deletionPolicy") != "DeletePVCs":
            return world.stuck(instance, "the operator cannot finalize under Retain")
        world.delete(data_claim(instance))
    return True


CONTROLLERS = [
    Controller(
        "OpenBaoTenant",
        OPERATOR,
        reconcile_tenant,
        "openbao.org/openbaotenant-finalizer",
    ),
    Controller(
        "OpenBaoCluster",
        OPERATOR,
        reconcile_instance,
        "openbao.org/openbaocluster-finalizer",
        finalize_instance,
    ),
]
