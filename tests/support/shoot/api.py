"""The API server as a pod reaches it, and the quirks that a test has switched on."""

import json
import os
import ssl
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
TLS = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
TLS.verify_flags = ssl.VERIFY_DEFAULT

PODS = "/api/v1/namespaces/openstack/pods"
DEPLOYMENTS = "/apis/apps/v1/namespaces/openstack/deployments"
VPAS = "/apis/autoscaling.k8s.io/v1/namespaces/openstack/verticalpodautoscalers"
HPAS = "/apis/autoscaling/v2/namespaces/openstack/horizontalpodautoscalers"
CONTROL_PLANES = "/apis/c5c3.io/v1alpha1/namespaces/openstack/controlplanes"
PLACEMENTS = (
    "/apis/placement.openstack.c5c3.io/v1alpha1/namespaces/openstack/placements"
)
CONFIG_MAPS = "/api/v1/namespaces/default/configmaps"


def send(method, path, body=None, content="application/json"):
    token = (ACCOUNT / "token").read_text()
    request = Request(
        f"https://{os.environ['KUBERNETES_SERVICE_HOST']}{path}",
        json.dumps(body).encode() if body else None,
        {"Authorization": f"Bearer {token}", "Content-Type": content},
        method=method,
    )
    return urlopen(request, context=TLS)


def call(*request):
    """What is not there is an empty dictionary."""
    try:
        with send(*request) as answer:
            return json.load(answer)
    except HTTPError as error:
        if error.code == 404:
            return {}
        raise


def get(path):
    return call("GET", path)


def items(path):
    return get(path).get("items", [])


def merge(path, patch):
    return call("PATCH", path, patch, "application/merge-patch+json")


def apply(collection, obj):
    path = f"{collection}/{obj['metadata']['name']}?fieldManager=stand-in&force=true"
    return call("PATCH", path, obj, "application/apply-patch+yaml")


def quirks():
    return get(f"{CONFIG_MAPS}/quirks")["data"]["on"].split()
