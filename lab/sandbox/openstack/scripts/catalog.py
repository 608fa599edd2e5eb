"""Gives Keystone the services' endpoints, and the account that they share."""

import os

from cloud import COMPUTE, IDENTITY, IMAGE, NETWORK, PLACEMENT, Cloud

SERVICES = {
    "network": ("neutron", NETWORK),
    "placement": ("placement", PLACEMENT),
    "image": ("glance", IMAGE),
    "compute": ("nova", COMPUTE),
}


def add_endpoints(cloud: Cloud) -> None:
    for kind, (name, url) in SERVICES.items():
        service = cloud.ensure(f"{IDENTITY}/services", {"type": kind}, name=name)
        for interface in ("public", "internal"):
            key = {"service_id": service["id"], "interface": interface}
            cloud.ensure(f"{IDENTITY}/endpoints", key, url=url, region_id="RegionOne")


def add_service_account(cloud: Cloud) -> None:
    key = {"name": "service", "domain_id": "default"}
    project = cloud.ensure(f"{IDENTITY}/projects", key)
    password = os.environ["SERVICE_PASSWORD"]
    user = cloud.ensure(f"{IDENTITY}/users", key, password=password)
    grants = f"{IDENTITY}/projects/{project['id']}/users/{user['id']}/roles"
    for name in ("admin", "service"):
        role = cloud.ensure(f"{IDENTITY}/roles", {"name": name})
        cloud.call("PUT", f"{grants}/{role['id']}")


if __name__ == "__main__":
    admin = Cloud()
    add_endpoints(admin)
    add_service_account(admin)
