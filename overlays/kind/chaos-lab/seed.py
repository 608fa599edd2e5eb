"""Adds the flavor and the image that dizzy-scenario.yaml names, unless they are there."""

import openstack  # type: ignore[import-not-found]

NAME = "chaos-lab"

cloud = openstack.connect()
if not cloud.compute.find_flavor(NAME):
    cloud.compute.create_flavor(name=NAME, vcpus=1, ram=128, disk=1)

image = cloud.image.find_image(NAME) or cloud.image.create_image(
    NAME, disk_format="raw", container_format="bare", visibility="public"
)
# Also an image that an earlier run left without data. The fake driver never reads it.
if image.status == "queued":
    image.upload(cloud.image, data=bytes(1024 * 1024))
status = cloud.image.get_image(image.id).status
if status != "active":
    raise SystemExit(f"the image {NAME} is {status}, not active")
print(f"the flavor and the image {NAME} are there")
