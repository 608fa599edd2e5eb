"""Gives a domain the CPU of the pool's file, which nova-compute reads once, as it starts."""

import configparser
from typing import Any

from ..driver import DEFINE_HOOKS, Spec

POOL = configparser.ConfigParser()
POOL.read("/etc/nova/compute-pool.conf.d/compute-pool.conf")


def add_cpu(instance: Any, spec: Spec) -> None:
    mode = POOL.get("libvirt", "cpu_mode", fallback="host-model")
    if mode != "custom":
        spec["xml"] += f"<cpu mode='{mode}' check='none'/>\n"
    else:
        model = f"<model fallback='forbid'>{POOL['libvirt']['cpu_models']}</model>"
        spec["xml"] += f"<cpu mode='custom' match='exact'>\n{model}\n</cpu>\n"


DEFINE_HOOKS.append(add_cpu)
