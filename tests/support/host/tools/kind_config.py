"""Validates a kind config: the fields of pkg/apis/config/v1alpha4/types.go, and no others."""

import json
import subprocess
import tomllib
from typing import Any

from .call import Obj, Rejected

PATCHES = {
    "kubeadmConfigPatches": [str],
    "kubeadmConfigPatchesJSON6902": [
        dict.fromkeys(("group", "version", "kind", "patch"), str)
    ],
}
MOUNT = {
    "containerPath": str,
    "hostPath": str,
    "readOnly": bool,
    "selinuxRelabel": bool,
    "propagation": {"None", "HostToContainer", "Bidirectional"},
}
PORT = {
    "containerPort": range(65536),
    "hostPort": range(-1, 65536),
    "listenAddress": str,
    "protocol": {"TCP", "UDP", "SCTP", "tcp", "udp", "sctp"},
}
NODE = {
    "role": {"control-plane", "worker"},
    "image": str,
    "labels": dict,
    "extraMounts": [MOUNT],
    "extraPortMappings": [PORT],
    **PATCHES,
}
NETWORKING = {
    "ipFamily": {"ipv4", "ipv6", "dual"},
    "apiServerPort": range(-1, 65536),
    "disableDefaultCNI": bool,
    "dnsSearch": [str],
    **dict.fromkeys(
        ("apiServerAddress", "podSubnet", "serviceSubnet", "kubeProxyMode"), str
    ),
}
CLUSTER = {
    "kind": {"Cluster"},
    "apiVersion": {"kind.x-k8s.io/v1alpha4"},
    "name": str,
    "nodes": [NODE],
    "networking": NETWORKING,
    "featureGates": dict,
    "runtimeConfig": dict,
    "containerdConfigPatches": [str],
    "containerdConfigPatchesJSON6902": [str],
    **PATCHES,
}


def check(value: Any, shape: Any, where: str) -> None:
    if value is None:
        return
    if isinstance(shape, dict) and isinstance(value, dict):
        for key, item in value.items():
            if key not in shape:
                raise Rejected(
                    f"ERROR: unable to decode config: field {key} not found in {where}"
                )
            check(item, shape[key], f"{where}.{key}")
    elif isinstance(shape, list) and isinstance(value, list):
        for item in value:
            check(item, shape[0], where)
    elif (
        isinstance(shape, set | range)
        and isinstance(value, str | int)
        and value in shape
    ):
        return
    elif type(value) is not shape:
        raise Rejected(f"ERROR: invalid config: {where} cannot be {value!r}")


def read(text: str) -> Obj:
    convert = "kubectl patch --local --type=merge --patch={} -o json -f -"
    result = subprocess.run(
        convert.split(), input=text, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise Rejected(f"ERROR: unable to decode config: {result.stderr.strip()}")
    config: Obj = json.loads(result.stdout)
    check(config, CLUSTER, "Cluster")
    for patch in config.get("containerdConfigPatches") or []:
        try:
            tomllib.loads(patch)
        except tomllib.TOMLDecodeError as error:
            raise Rejected(
                f"ERROR: failed to patch containerd config: {error}"
            ) from error
    return config
