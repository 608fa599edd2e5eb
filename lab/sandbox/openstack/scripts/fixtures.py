"""Adds the image and the flavor that servers boot with, under a real lab's names."""

from pathlib import Path

from cloud import COMPUTE, FLAVOR_ID, IMAGE, IMAGE_NAME, Cloud

# Only the hypervisor's image has it. The fake driver reads no disk.
GUEST = Path("/opt/guest.qcow2")


def add_image(cloud: Cloud) -> None:
    images = f"{IMAGE}/v2/images"
    fields = {
        "name": IMAGE_NAME,
        "visibility": "public",
        "disk_format": "qcow2" if GUEST.exists() else "raw",
        "container_format": "bare",
    }
    found = cloud.find(images, name=IMAGE_NAME)
    image = found[0] if found else cloud.call("POST", images, fields)
    if image["status"] == "queued":
        disk = GUEST.read_bytes() if GUEST.exists() else bytes(1024 * 1024)
        cloud.call("PUT", f"{images}/{image['id']}/file", disk)


def add_flavor(cloud: Cloud) -> None:
    flavors = f"{COMPUTE}/flavors"
    if all(flavor["id"] != FLAVOR_ID for flavor in cloud.find(flavors)):
        size = {"vcpus": 1, "ram": 256, "disk": 1}
        flavor = {"id": FLAVOR_ID, "name": "hvo-smoke-test"} | size
        cloud.call("POST", flavors, {"flavor": flavor})


if __name__ == "__main__":
    admin = Cloud()
    add_image(admin)
    add_flavor(admin)
