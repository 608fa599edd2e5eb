"""cert-manager's Secrets for the nodes, and the Nova operator's work on its pool.

Rendering the pool restarts nova-compute, so only the quirk `nova-operator` has it done.
"""

from stack.objects import (
    Obj,
    condition,
    dig,
    digest,
    generation,
    name,
    new,
    secret,
    uid,
)
from stack.world import World

from ..controllers import EXTRA_CONDITIONS, STEPS
from ..in_cluster import STORE, quirks

POOL = "lab-nova-compute"


def issue(world: World) -> None:
    """The node agent's stand-in reads from the store which Secret is current."""
    for node in world.all("Node"):
        title = f"libvirt-{name(node)}"
        if not world.find("Certificate", "hypervisor-system", title):
            continue
        if "no-reissue" not in quirks():
            world.ensure(secret(f"hypervisor-system/tls-{title}", {}))
        issued = world.find("Secret", "hypervisor-system", f"tls-{title}")
        if issued and not world.memo(issued).get("is_stored"):
            (STORE / f"tls-{name(node)}").write_text(uid(issued))
            world.memo(issued)["is_stored"] = True


def publish_addresses(world: World) -> None:
    """For the log of a libvirtd that dials another node."""
    for node in world.all("Node"):
        file = STORE / f"address-of-{name(node)}"
        for each in dig(node, "status.addresses", []):
            if each["type"] == "InternalIP" and not file.exists():
                file.write_text(each["address"])


def render_config(world: World, pool: Obj) -> str:
    text = f"[libvirt]\ncpu_mode = {dig(pool, 'spec.libvirt.cpuMode')}\n"
    if models := dig(pool, "spec.libvirt.cpuModels"):
        text += f"cpu_models = {','.join(models)}\n"
    title = f"lab-pool-{digest(text)[:8]}"
    data = {"compute-pool.conf": text}
    world.ensure(new("v1", "ConfigMap", f"openstack/{title}", data=data))
    return title


def render_pods(world: World, pool: Obj, config: str) -> None:
    """The sandbox cannot pull the pool's image, so a change of it only rolls the pods."""
    mount = {"name": "pool-config", "mountPath": "/etc/nova/compute-pool.conf.d"}
    template = {
        "metadata": {"annotations": {"image-tag": dig(pool, "spec.image.tag", "")}},
        "spec": {
            "containers": [{"name": "nova-compute", "volumeMounts": [mount]}],
            "volumes": [{"name": "pool-config", "configMap": {"name": config}}],
        },
    }
    strategy = {"type": dig(pool, "spec.updateStrategy.type", "RollingUpdate")}
    spec = {"updateStrategy": strategy, "template": template}
    if world.memo(pool).get("rendered") != spec:
        world.apply(new("apps/v1", "DaemonSet", f"openstack/{POOL}", spec=spec))
        world.memo(pool)["rendered"] = spec


def pool_conditions(world: World, pool: Obj) -> list[Obj]:
    if "nova-operator" not in quirks():
        return []
    config = render_config(world, pool)
    render_pods(world, pool, config)
    pods = world.find("DaemonSet", "openstack", POOL) or {}
    counts = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    is_ready = len({dig(pods, f"status.{count}", 0) for count in counts}) == 1
    is_ready &= dig(pods, "status.observedGeneration") == generation(pods)
    seen = generation(pool)
    return [
        condition("ConfigReady", True, "ConfigReady", f"Rendered into {config}", seen),
        condition("DaemonSetReady", is_ready, "Counted", "", seen),
    ]


STEPS.extend([issue, publish_addresses])
EXTRA_CONDITIONS["NovaCompute"] = pool_conditions
