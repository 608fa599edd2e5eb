"""The VPA's recommender, updater and admission controller, for Placement's one container.

A recommendation is published only once the updater is done with it, so that no test has to guess a hold.
"""

from stack.objects import deleting, dig, labels, name

from . import api, node

SELECTOR = "labelSelector=app.kubernetes.io/name=placement"
REQUESTS = "/spec/containers/0/resources/requests"
MEMORY = "109814751"
DEFAULT_MIN_REPLICAS = 2


def recommendation(vpa):
    """Placement idles, so the target is the least that is allowed."""
    (policy,) = dig(vpa, "spec.resourcePolicy.containerPolicies")
    least = {"cpu": policy["minAllowed"]["cpu"], "memory": MEMORY}
    most = {"cpu": policy["maxAllowed"]["cpu"], "memory": MEMORY}
    bounds = {"target": least, "lowerBound": least, "upperBound": most}
    return {"containerName": "placement-api"} | bounds


def vpas():
    found = api.items(api.VPAS)
    return [
        vpa
        for vpa in found
        if dig(vpa, "spec.targetRef.name") == "controlplane-placement"
    ]


def admit(pod):
    """The JSON patch for a new pod."""
    if labels(pod).get("app.kubernetes.io/name") != "placement":
        return []
    changes = {}
    for vpa in vpas():
        policy = vpa["spec"]["updatePolicy"]
        if policy["updateMode"] != "Off":
            changes[REQUESTS] = recommendation(vpa)["target"]
        # V4's successor is the pod that V6 resizes.
        if "minReplicas" in policy:
            changes["/spec/nodeName"] = node.NAME
    return [{"op": "add", "path": at, "value": new} for at, new in changes.items()]


def update(vpa, pods):
    """Returns whether there is nothing left to do."""
    policy, target = vpa["spec"]["updatePolicy"], recommendation(vpa)["target"]
    if policy["updateMode"] in ("Off", "Initial"):
        return True
    if len(pods) != 1 or not dig(pods[0], "status.containerStatuses"):
        return False
    (pod,) = pods
    if len(pods) < policy.get("minReplicas", DEFAULT_MIN_REPLICAS):
        return True
    if dig(pod["spec"]["containers"][0], "resources.requests.cpu") == target["cpu"]:
        status = pod["status"]["containerStatuses"][0]
        return (
            status["ready"] and dig(status, "resources.requests.cpu") == target["cpu"]
        )
    if policy["updateMode"] == "Recreate":
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name(pod)},
        }
        api.call("POST", f"{api.PODS}/{name(pod)}/eviction", eviction)
    elif pod["spec"]["nodeName"] == node.NAME:
        container = {"name": "placement-api", "resources": {"requests": target}}
        patch = {"spec": {"containers": [container]}}
        content = "application/strategic-merge-patch+json"
        api.call("PATCH", f"{api.PODS}/{name(pod)}/resize", patch, content)
    return False


def reconcile():
    for vpa in vpas():
        pods = [pod for pod in api.items(f"{api.PODS}?{SELECTOR}") if not deleting(pod)]
        if update(vpa, pods):
            advice = {"containerRecommendations": [recommendation(vpa)]}
            api.merge(
                f"{api.VPAS}/{name(vpa)}/status", {"status": {"recommendation": advice}}
            )
