"""What the ControlPlane's operators make of its two autoscaling blocks."""

from stack.objects import dig, generation, name

from . import api

PLACEMENT, KEYSTONE = "controlplane-placement", "controlplane-keystone"


def child(api_version, kind, of, spec):
    metadata = {"name": of, "labels": {"app.kubernetes.io/instance": of}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def deployment(called):
    return {"apiVersion": "apps/v1", "kind": "Deployment", "name": called}


def render_vpa(block):
    if not block:
        api.call("DELETE", f"{api.VPAS}/{PLACEMENT}")
        return
    limits = {key: block[key] for key in ("minAllowed", "maxAllowed")}
    spec = {
        "targetRef": deployment(PLACEMENT),
        "updatePolicy": {key: block[key] for key in block.keys() - limits.keys()},
        "resourcePolicy": {"containerPolicies": [{"containerName": "*"} | limits]},
    }
    api.apply(
        api.VPAS,
        child("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", PLACEMENT, spec),
    )


def render_hpa(block):
    if not block:
        api.call("DELETE", f"{api.HPAS}/{KEYSTONE}")
        api.merge(f"{api.DEPLOYMENTS}/{KEYSTONE}", {"spec": {"replicas": 1}})
        return
    target = {
        "type": "Utilization",
        "averageUtilization": block["targetCPUUtilization"],
    }
    spec = {key: block[key] for key in ("minReplicas", "maxReplicas", "behavior")}
    spec["scaleTargetRef"] = deployment(KEYSTONE)
    spec["metrics"] = [
        {"type": "Resource", "resource": {"name": "cpu", "target": target}}
    ]
    api.apply(
        api.HPAS, child("autoscaling/v2", "HorizontalPodAutoscaler", KEYSTONE, spec)
    )


def report(collection, obj, workloads, more):
    found = [api.get(f"{api.DEPLOYMENTS}/{workload}") for workload in workloads]
    is_ready = all(dig(one, "status.readyReplicas") for one in found)
    ready = {"type": "Ready", "status": str(is_ready), "reason": "StandIn"}
    status = {"observedGeneration": generation(obj), "conditions": [ready, *more]}
    api.merge(f"{collection}/{name(obj)}/status", {"status": status})


def reconcile():
    control_plane = api.get(f"{api.CONTROL_PLANES}/controlplane")
    placement = api.get(f"{api.PLACEMENTS}/{PLACEMENT}")
    # Read last, so that they are no older than the objects.
    quirks = api.quirks()
    if not control_plane or not placement or "operators-stall" in quirks:
        return
    vertical = dig(control_plane, "spec.sizing.placement.api.verticalAutoscaling")
    horizontal = dig(control_plane, "spec.sizing.keystone.api.autoscaling")
    render_vpa(vertical)
    if horizontal or "keeps-hpa" not in quirks:
        render_hpa(horizontal)
    reason = "VPAReady" if vertical else "VPANotRequired"
    vpa_ready = {"type": "VPAReady", "status": "True", "reason": reason}
    report(api.PLACEMENTS, placement, [PLACEMENT], [vpa_ready])
    report(api.CONTROL_PLANES, control_plane, [PLACEMENT, KEYSTONE], [])
