"""The control plane of guest.sh in a lab with OpenStack. It takes the commands of
northbound.sh, and names each network, port and server `lab-NAME`."""

import os
import sys
from ipaddress import ip_interface, ip_network

from cloud import (
    COMPUTE,
    FLAVOR_ID,
    IMAGE,
    IMAGE_NAME,
    NETWORK,
    PLACEMENT,
    Cloud,
    CloudError,
    Resource,
    wait_for,
)

NETWORKS = f"{NETWORK}/v2.0/networks"
SUBNETS = f"{NETWORK}/v2.0/subnets"
PORTS = f"{NETWORK}/v2.0/ports"
SERVERS = f"{COMPUTE}/servers"


def create_network(cloud: Cloud, name: str, cidr: str, metadata_address: str) -> None:
    # Security groups need connection tracking, in which the userspace datapath of
    # Open vSwitch 3.1 loses requests and crashes.
    network = cloud.ensure(NETWORKS, {"name": name}, port_security_enabled=False)
    # Neutron gives the metadata port any address of the pool, so it starts with one.
    narrow = [{"start": metadata_address, "end": metadata_address}]
    key = {"name": name, "network_id": network["id"]}
    subnet = cloud.ensure(
        SUBNETS, key, cidr=cidr, ip_version=4, allocation_pools=narrow
    )
    if subnet["allocation_pools"] == narrow:
        wide = [{"start": metadata_address, "end": str(ip_network(cidr)[-2])}]
        change = {"subnet": {"allocation_pools": wide}}
        cloud.call("PUT", f"{SUBNETS}/{subnet['id']}", change)


def delete_network(cloud: Cloud, name: str) -> None:
    for network in cloud.find(NETWORKS, name=name):
        # As in OVN, where a switch takes its ports with it.
        for port in cloud.find(PORTS, network_id=network["id"]):
            if port["name"].startswith("lab-"):
                delete_guest(cloud, port["name"])
        cloud.delete(f"{NETWORKS}/{network['id']}")


def create_guest(cloud: Cloud, name: str, network: str, mac: str, address: str) -> None:
    networks = cloud.find(NETWORKS, name=f"lab-{network}")
    if not networks:
        raise CloudError(f"there is no network {network}")
    network_id, ip = networks[0]["id"], str(ip_interface(address).ip)
    fields = {"mac_address": mac, "fixed_ips": [{"ip_address": ip}]}
    port = cloud.ensure(PORTS, {"name": name}, network_id=network_id, **fields)
    if (port["network_id"], port["fixed_ips"][0]["ip_address"]) != (network_id, ip):
        raise CloudError(f"{name} has another network or address: unplug it first")
    found = servers_named(cloud, name)
    server = found[0] if found else boot(cloud, name, port)
    wait_for(f"{name} to be ACTIVE", lambda: is_active(cloud, server))
    print(server["id"], port["id"])


def delete_guest(cloud: Cloud, name: str) -> None:
    if servers := servers_named(cloud, name):
        for server in servers:
            cloud.delete(f"{SERVERS}/{server['id']}")
        wait_for(f"{name} to be deleted", lambda: not servers_named(cloud, name))
    for port in cloud.find(PORTS, name=name):
        cloud.delete(f"{PORTS}/{port['id']}")


def servers_named(cloud: Cloud, name: str) -> list[Resource]:
    # Nova reads the name as a regular expression, and ignores its case.
    found = cloud.find(SERVERS, name=f"^{name}$")
    return [server for server in found if server["name"] == name]


def boot(cloud: Cloud, name: str, port: Resource) -> Resource:
    node = os.environ["NODE_NAME"]
    wait_for(f"Nova to know the host {node}", lambda: takes_servers(cloud, node))
    images = cloud.find(f"{IMAGE}/v2/images", name=IMAGE_NAME)
    if not images:
        raise CloudError(f"there is no image {IMAGE_NAME}")
    server = {
        "name": name,
        "imageRef": images[0]["id"],
        "flavorRef": FLAVOR_ID,
        "networks": [{"port": port["id"]}],
        "host": node,
    }
    return dict(cloud.call("POST", SERVERS, {"server": server})["server"])


def takes_servers(cloud: Cloud, node: str) -> bool:
    """Whether the host has reported its resources, and the scheduler has mapped it."""
    providers = cloud.find(f"{PLACEMENT}/resource_providers", name=node)
    if not any(provider["generation"] > 0 for provider in providers):
        return False
    hypervisors = cloud.call("GET", f"{COMPUTE}/os-hypervisors")["hypervisors"]
    return any(each["hypervisor_hostname"] == node for each in hypervisors)


def is_active(cloud: Cloud, server: Resource) -> bool:
    now = cloud.call("GET", f"{SERVERS}/{server['id']}")["server"]
    if now["status"] == "ERROR":
        reason = now.get("fault", {}).get("message")
        raise CloudError(f"{now['name']} is in ERROR, so unplug it: {reason}")
    return bool(now["status"] == "ACTIVE")


def main(command: str, name: str, *arguments: str) -> None:
    cloud, name = Cloud(), f"lab-{name}"
    match command:
        case "create-network":
            create_network(cloud, name, *arguments)
        case "delete-network":
            delete_network(cloud, name)
        case "create-guest":
            create_guest(cloud, name, *arguments)
        case "delete-guest":
            delete_guest(cloud, name)
        case _:
            raise CloudError(f"there is no command {command}")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except CloudError as error:
        sys.exit(f"guest.sh: {error}")
