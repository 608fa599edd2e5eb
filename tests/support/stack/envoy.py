"""Envoy Gateway: a Gateway is programmed once its proxy settings and certificates exist."""

from .objects import Obj, condition, dig, generation, is_true, name, namespace, new
from .world import Controller, World

OPERATOR = "gateway-helm"
CONTROLLER_NAME = "gateway.envoyproxy.io/gatewayclass-controller"


def stamped(obj: Obj, kind: str, status: bool, reason: str) -> Obj:
    """A condition for a nested list, whose time World.status does not fill in."""
    since = {"lastTransitionTime": obj["metadata"]["creationTimestamp"]}
    return condition(kind, status, reason, reason, generation(obj)) | since


def reconcile_class(world: World, obj: Obj) -> None:
    ref = dig(obj, "spec.parametersRef")
    valid = (
        not ref or world.find("EnvoyProxy", ref["namespace"], ref["name"]) is not None
    )
    reason = "Accepted" if valid else "InvalidParameters"
    world.status(
        obj, conditions=[condition("Accepted", valid, reason, reason, generation(obj))]
    )


def finalize_class(world: World, obj: Obj) -> bool:
    return all(g["spec"]["gatewayClassName"] != name(obj) for g in world.all("Gateway"))


def listener_status(world: World, gateway: Obj, listener: Obj) -> Obj:
    resolved = all(
        world.find("Secret", ref.get("namespace", namespace(gateway)), ref["name"])
        for ref in dig(listener, "tls.certificateRefs", [])
    )
    conditions = [
        stamped(
            gateway, "Programmed", resolved, "Programmed" if resolved else "Invalid"
        ),
        stamped(gateway, "Accepted", True, "Accepted"),
        stamped(
            gateway,
            "ResolvedRefs",
            resolved,
            "ResolvedRefs" if resolved else "InvalidCertificateRef",
        ),
    ]
    kinds = [{"kind": "HTTPRoute"}]
    return {
        "name": listener["name"],
        "attachedRoutes": 0,
        "supportedKinds": kinds,
        "conditions": conditions,
    }


def proxy_service(gateway: Obj) -> Obj:
    owner = {
        "gateway.envoyproxy.io/owning-gateway-name": name(gateway),
        "gateway.envoyproxy.io/owning-gateway-namespace": namespace(gateway),
    }
    path = f"envoy-gateway-system/envoy-{namespace(gateway)}-{name(gateway)}"
    return new(
        "v1", "Service", path, {"labels": owner}, spec={"ports": [{"port": 443}]}
    )


def reconcile_gateway(world: World, gateway: Obj) -> None:
    if not is_true(
        world.find("GatewayClass", "", gateway["spec"]["gatewayClassName"]), "Accepted"
    ):
        return
    world.ensure(proxy_service(gateway))
    listeners = [
        listener_status(world, gateway, entry) for entry in gateway["spec"]["listeners"]
    ]
    up = all(is_true({"status": entry}, "Programmed") for entry in listeners)
    seen, reason = generation(gateway), "Programmed" if up else "Pending"
    conditions = [
        condition("Accepted", True, "Accepted", "The Gateway has been scheduled", seen),
        condition("Programmed", up, reason, reason, seen),
    ]
    world.status(gateway, conditions=conditions, listeners=listeners)


def reconcile_route(world: World, route: Obj) -> None:
    conditions = [
        stamped(route, kind, True, kind) for kind in ("Accepted", "ResolvedRefs")
    ]
    parents = [
        {"parentRef": ref, "controllerName": CONTROLLER_NAME, "conditions": conditions}
        for ref in dig(route, "spec.parentRefs", [])
        if world.find("Gateway", ref.get("namespace", namespace(route)), ref["name"])
    ]
    world.status(route, parents=parents)


CONTROLLERS = [
    Controller(
        "GatewayClass",
        OPERATOR,
        reconcile_class,
        "gateway-exists-finalizer.gateway.networking.k8s.io",
        finalize_class,
    ),
    Controller("Gateway", OPERATOR, reconcile_gateway),
    Controller("HTTPRoute", OPERATOR, reconcile_route),
]
