"""Envoy Gateway: a Gateway gets its Service once it has its proxy settings and a certificate.

It is programmed once that Service has an address.
"""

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


def proxy_service(world: World, gateway: Obj, gateway_class: Obj) -> Obj:
    ref = dig(gateway_class, "spec.parametersRef")
    proxy = ref and world.find("EnvoyProxy", ref["namespace"], ref["name"])
    settings = dig(proxy, "spec.provider.kubernetes.envoyService", {})
    spec = {"ports": [{"port": 443}], "type": settings.get("type", "LoadBalancer")}
    if "loadBalancerSourceRanges" in settings:
        spec["loadBalancerSourceRanges"] = settings["loadBalancerSourceRanges"]
    owner = {
        "gateway.envoyproxy.io/owning-gateway-name": name(gateway),
        "gateway.envoyproxy.io/owning-gateway-namespace": namespace(gateway),
    }
    path = f"envoy-gateway-system/envoy-{namespace(gateway)}-{name(gateway)}"
    return new("v1", "Service", path, {"labels": owner}, spec=spec)


def publish(world: World, gateway: Obj, service: Obj) -> bool:
    """Returns whether the Service has an address."""
    if world.memo(gateway).get("service") != service:
        world.apply(service)
        world.memo(gateway)["service"] = service
    live = world.find("Service", namespace(service), name(service))
    is_balanced = service["spec"]["type"] == "LoadBalancer"
    return not is_balanced or bool(dig(live, "status.loadBalancer.ingress"))


def reconcile_gateway(world: World, gateway: Obj) -> None:
    gateway_class = world.find("GatewayClass", "", gateway["spec"]["gatewayClassName"])
    if not gateway_class or not is_true(gateway_class, "Accepted"):
        return
    listeners = [
        listener_status(world, gateway, entry) for entry in gateway["spec"]["listeners"]
    ]
    valid = [is_true({"status": entry}, "Programmed") for entry in listeners]
    service = proxy_service(world, gateway, gateway_class)
    up = any(valid) and publish(world, gateway, service) and all(valid)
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
