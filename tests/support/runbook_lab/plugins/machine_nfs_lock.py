"""With the quirk `nfs-forgets-clients`, an NFS server that has restarted refuses QEMU's lock.

Every write of that QEMU fails from then on. A hard reboot starts another, which takes a new lock.
"""

from http.client import HTTPConnection
from weakref import WeakKeyDictionary

from .. import guest_tools, storage
from ..domains import Domain
from ..remote import NFS_SERVER, Refused, has_quirk

GRANTED_BY: WeakKeyDictionary[Domain, bytes] = WeakKeyDictionary()
plain_sync = guest_tools.TOOLS["sync"]


def running_server() -> bytes:
    """The name of its pod. The stand-in is a web server on the pod's root."""
    while True:
        storage.await_nfs_server()
        connection = HTTPConnection(*NFS_SERVER, timeout=5)
        try:
            connection.request("GET", "/etc/hostname")
            return connection.getresponse().read()
        except OSError:
            continue
        finally:
            connection.close()


def sync(domain: Domain, arguments: list[str]) -> str:
    is_on_nfs = any(map(storage.is_nfs, list(domain.disks.values())))
    if is_on_nfs and has_quirk("nfs-forgets-clients"):
        server = running_server()
        if GRANTED_BY.setdefault(domain, server) != server:
            raise Refused("sync: Input/output error")
    return plain_sync(domain, arguments)


guest_tools.TOOLS["sync"] = sync
