"""Nova's fake driver, which also has the node's machine run each domain and its disks."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nova import context as contexts
from nova import exception, objects
from nova.virt import fake

from . import load_plugins
from .remote import Refused, has_quirk, machine

Spec = dict[str, Any]

DEFINE_HOOKS: list[Callable[[Any, Spec], None]] = []


def describe(instance: Any, network_info: Any) -> Spec:
    spec: Spec = {"name": instance.name, "uuid": instance.uuid, "xml": ""}
    spec |= {"hostname": instance.hostname, "address": "", "mtu": 0}
    for port in network_info or []:
        spec["mtu"] = port["network"].get_meta("mtu")
        spec["address"] = next((ip["address"] for ip in port.fixed_ips()), "")
    for hook in DEFINE_HOOKS:
        hook(instance, spec)
    return spec


def disks(block_device_info: Any) -> Spec:
    mappings = (block_device_info or {}).get("block_device_mapping", [])
    return {
        Path(each["mount_device"]).name: each["connection_info"] for each in mappings
    }


def lingering(update_trait: Callable[..., None]) -> Callable[..., None]:
    """As when Nova's update loses to a migration's, but made up in less than its minute."""

    def update(context: Any, provider: str, enabled: bool) -> None:
        if enabled and has_quirk("disabled-trait-lingers"):
            threading.Timer(10, update_trait, (context, provider, enabled)).start()
        else:
            update_trait(context, provider, enabled)

    return update


class Driver(fake.FakeDriverWithoutFakeNodes):  # type: ignore[misc]
    def init_host(self, host: str) -> None:
        """The fake driver forgets its servers at a restart, and libvirt does not."""
        super().init_host(host)
        api = self.virtapi
        api.update_compute_provider_status = lingering(
            api.update_compute_provider_status
        )
        admin = contexts.get_admin_context()
        for instance in objects.InstanceList.get_by_host(admin, host, ["flavor"]):
            super().spawn(admin, instance, None, None, None, None)

    def spawn(  # type: ignore[no-untyped-def]
        self,
        context,
        instance,
        image_meta,
        files,
        password,
        allocations,
        *more,
        **named,
    ) -> None:
        arguments = (context, instance, image_meta, files, password, allocations)
        super().spawn(*arguments, *more, **named)
        # Without an image it is the end of a migration, which has brought the domain.
        if image_meta is not None:
            spec = describe(instance, named.get("network_info"))
            machine("start", spec=spec, disks={})

    def destroy(self, context: Any, instance: Any, *more: Any, **named: Any) -> None:
        super().destroy(context, instance, *more, **named)
        machine("stop", name=instance.name)

    def reboot(
        self, context: Any, instance: Any, network_info: Any, *more: Any, **named: Any
    ) -> None:
        self.power_on(context, instance, network_info, named.get("block_device_info"))

    def power_off(self, instance: Any, *more: Any, **named: Any) -> None:
        super().power_off(instance, *more, **named)
        machine("stop", name=instance.name)

    def power_on(
        self,
        context: Any,
        instance: Any,
        network_info: Any,
        block_device_info: Any = None,
        *more: Any,
        **named: Any,
    ) -> None:
        super().power_on(context, instance, network_info)
        spec = describe(instance, network_info)
        machine("start", spec=spec, disks=disks(block_device_info))

    def get_device_name_for_instance(
        self, instance: Any, mappings: Any, new: Any
    ) -> str:
        taken = {mapping.device_name for mapping in mappings}
        return min({f"/dev/vd{letter}" for letter in "bcdefgh"} - taken)

    def attach_volume(
        self, context: Any, info: Spec, instance: Any, device: str, **named: Any
    ) -> None:
        machine("attach", name=instance.name, device=Path(device).name, info=info)

    def detach_volume(
        self, context: Any, info: Spec, instance: Any, device: str, **named: Any
    ) -> None:
        if has_quirk("detach-fails"):
            raise exception.DeviceDetachFailed(device=device, reason="a quirk")
        machine("detach", name=instance.name, device=Path(device).name)

    def pre_live_migration(
        self,
        context: Any,
        instance: Any,
        block_device_info: Any,
        network_info: Any,
        disk_info: Any,
        migrate_data: Any,
    ) -> Any:
        """The guest starts anew on the destination: only its disks come along."""
        if has_quirk("migration-fails"):
            raise exception.MigrationError(reason="the test asked for it")
        spec = describe(instance, network_info)
        try:
            machine("start", spec=spec, disks=disks(block_device_info), migrated=True)
        except Refused as error:
            raise exception.MigrationError(reason=str(error)) from error
        return migrate_data

    def post_live_migration(self, context: Any, instance: Any, *more: Any) -> None:
        self.destroy(context, instance, None)

    def get_console_output(self, context: Any, instance: Any) -> bytes | str:
        log: str | None = machine("console-log", uuid=instance.uuid)
        if log is None:
            return str(super().get_console_output(context, instance))
        return log.encode()


load_plugins("driver")
