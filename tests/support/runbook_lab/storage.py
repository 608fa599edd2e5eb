"""A node's side of Ceph and NFS: libvirt's secret, the share's mount, and a disk's content."""

import ctypes
import hashlib
import os
import socket
import time
from pathlib import Path
from typing import Any

from .remote import NFS_SERVER, Refused, has_quirk, hub

Info = dict[str, Any]

MOUNTS = Path("/var/lib/nova/mnt")
CINDER_ID = 42424
MS_BIND = 4096

LIBC = ctypes.CDLL(None, use_errno=True)
# A file for each UUID. That of a secret which is defined and not yet set is empty.
SECRETS = Path("/run/libvirt/secrets")


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    words = [word.encode() for word in (source, target, kind)]
    if LIBC.mount(*words, ctypes.c_ulong(flags), None):
        raise OSError(ctypes.get_errno(), f"cannot mount {target}")


def is_nfs(info: Info) -> bool:
    return bool(info["driver_volume_type"] == "nfs")


def share_of(info: Info) -> Path:
    return MOUNTS / hashlib.md5(info["data"]["export"].encode()).hexdigest()


def connect(info: Info) -> None:
    data = info["data"]
    if has_quirk("attach-fails"):
        raise Refused("the test asked for it")
    if not is_nfs(info):
        secret = SECRETS / data["secret_uuid"]
        if not secret.exists() or secret.read_bytes() != hub("GET", "ceph-key"):
            raise Refused("error connecting: Permission denied")
        return
    share = share_of(info)
    share.mkdir(parents=True, exist_ok=True)
    if not share.is_mount():
        mount(data["export"], str(share), "tmpfs")
    file = share / data["name"]
    file.touch()
    file.chmod(0o660)
    owner = 0 if has_quirk("dynamic-ownership") else CINDER_ID
    os.chown(file, owner, owner)


def disconnect(info: Info) -> None:
    if is_nfs(info):
        share = share_of(info)
        (share / info["data"]["name"]).unlink(missing_ok=True)
        if not any(share.iterdir()) and not has_quirk("share-stays"):
            LIBC.umount(str(share).encode())


def await_nfs_server() -> None:
    """As a hard mount does, for ever."""
    while True:
        try:
            return socket.create_connection(NFS_SERVER, timeout=1).close()
        except OSError:
            time.sleep(0.5)


def place(info: Info) -> str:
    if is_nfs(info):
        await_nfs_server()
    return f"{'nfs' if is_nfs(info) else 'rbd'}/{info['data']['name']}"


def read(info: Info) -> bytes:
    content = hub("GET", place(info))
    if content is None:
        raise Refused(f"{info['data']['name']}: No such file or directory")
    return content


def write(info: Info, content: bytes) -> None:
    if not has_quirk("writes-lost"):
        hub("PUT", place(info), content)
