"""What virsh's commands do on a node."""

import re
from collections.abc import Callable

from . import storage
from .domains import DOMAINS, find
from .remote import Refused, has_quirk


def list_domains(arguments: list[str], stdin: str) -> str:
    if "--name" in arguments:
        return "".join(f"{name}\n" for name in DOMAINS)
    rows = [f" {n + 1:<4} {name}   running\n" for n, name in enumerate(DOMAINS)]
    return " Id   Name                State\n" + "-" * 36 + "\n" + "".join(rows)


def domstate(arguments: list[str], stdin: str) -> str:
    domain = find(arguments[-1])
    state = "paused" if has_quirk("domains-paused") else "running"
    return f"{state} ({domain.reason})\n" if "--reason" in arguments else f"{state}\n"


def disk_xml(device: str, info: storage.Info) -> str:
    data = info["data"]
    if storage.is_nfs(info):
        source = f"<source file='{storage.share_of(info) / data['name']}'/>"
    else:
        secret = "other" if has_quirk("other-secret") else data["secret_uuid"]
        source = (
            f"<auth username='cinder'><secret type='ceph' uuid='{secret}'/></auth>\n"
            f"<source protocol='rbd' name='{data['name']}'/>"
        )
    return f"<disk device='disk'>\n{source}\n<target dev='{device}'/>\n</disk>\n"


def dumpxml(arguments: list[str], stdin: str) -> str:
    domain = find(arguments[-1])
    disks = "".join(disk_xml(*disk) for disk in domain.disks.items())
    head = f"<name>{domain.spec['name']}</name>\n{domain.spec['xml']}\n"
    return f"<domain type='kvm'>\n{head}<devices>\n{disks}</devices>\n</domain>\n"


def reset(arguments: list[str], stdin: str) -> str:
    domain = find(arguments[-1])
    domain.stop()
    domain.start()
    return f"Domain '{arguments[-1]}' was reset\n"


def secret_define(arguments: list[str], stdin: str) -> str:
    for uuid in re.findall("<uuid>(.*)</uuid>", stdin):
        storage.SECRETS.mkdir(exist_ok=True)
        (storage.SECRETS / uuid).touch()
        return f"Secret {uuid} created\n"
    raise Refused("the secret has no UUID")


def secret_dumpxml(arguments: list[str], stdin: str) -> str:
    if not (storage.SECRETS / arguments[0]).exists():
        raise Refused(f"failed to get secret '{arguments[0]}'")
    return f"<secret><uuid>{arguments[0]}</uuid></secret>\n"


def secret_set_value(arguments: list[str], stdin: str) -> str:
    secret_dumpxml(arguments, stdin)
    if has_quirk("secret-refused"):
        raise Refused("Failed to set secret value")
    (storage.SECRETS / arguments[0]).write_text(stdin)
    return "Secret value set\n"


COMMANDS: dict[str, Callable[[list[str], str], str]] = {
    "version": lambda arguments, stdin: "Running hypervisor: a stand-in\n",
    "list": list_domains,
    "domstate": domstate,
    "dumpxml": dumpxml,
    "reset": reset,
    "secret-define": secret_define,
    "secret-dumpxml": secret_dumpxml,
    "secret-set-value": secret_set_value,
}
