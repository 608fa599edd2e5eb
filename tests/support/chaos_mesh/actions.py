"""What each action does to one pod, and how it is taken back."""

from collections.abc import Callable

from stack.cluster import Cluster
from stack.objects import Obj, dig, name, namespace, seconds, uid

from .network import Networks

# No node has it, so the kubelet stops the container and cannot start another.
PAUSE_IMAGE = "localhost/labrig/absent:1"

Undo = Callable[[], None]


class Refused(Exception):
    pass


class Actions:
    def __init__(self, cluster: Cluster, networks: Networks, flaws: list[str]) -> None:
        self.cluster = cluster
        self.networks = networks
        self.flaws = flaws
        self.undos: dict[tuple[str, str, str], Undo] = {}

    def inject(self, experiment: Obj, record: Obj, records: list[Obj]) -> None:
        pod = self.pod(record["id"])
        if pod is None:
            raise Refused(f"the pod {record['id']} is not found")
        if experiment["kind"] == "NetworkChaos" and dig(pod, "spec.hostNetwork"):
            raise Refused(
                f"It's dangerous to inject network chaos on a pod({record['id']}) with `hostNetwork`"
            )
        if "inert" in self.flaws:
            return
        spec, key = experiment["spec"], key_of(experiment, record)
        match spec["action"]:
            case "pod-kill":
                self.cluster.delete(pod, gracePeriodSeconds=spec.get("gracePeriod", 0))
            case "pod-failure":
                self.undos[key] = self.fail(pod)
            case "delay" | "partition" if record["selectorKey"] == ".Target":
                pass
            case "delay":
                latency = seconds(spec["delay"]["latency"])
                self.undos[key] = self.networks.delay(pod, latency, self.peers(records))
            case "partition":
                direction = spec.get("direction", "to")
                self.undos[key] = self.networks.cut(pod, direction, self.peers(records))
            case other:
                raise Refused(f"the stand-in lacks the action {other}")

    def recover(self, experiment: Obj, record: Obj) -> None:
        key = key_of(experiment, record)
        if key in self.undos:
            self.undos[key]()
            del self.undos[key]

    def fail(self, pod: Obj) -> Undo:
        def restore() -> None:
            live = self.pod(f"{namespace(pod)}/{name(pod)}")
            if live and uid(live) == uid(pod):
                self.set_images(pod, None)

        self.set_images(pod, PAUSE_IMAGE)
        return restore

    def set_images(self, pod: Obj, image: str | None) -> None:
        """None puts back the images that `pod` has."""
        containers = [
            {"name": container["name"], "image": image or container["image"]}
            for container in pod["spec"]["containers"]
        ]
        body = {"spec": {"containers": containers}}
        strategic = "application/strategic-merge-patch+json"
        self.cluster.api.call("PATCH", self.cluster.path(pod), body, strategic)

    def peers(self, records: list[Obj]) -> list[str]:
        targets = [r["id"] for r in records if r["selectorKey"] == ".Target"]
        addresses = [dig(self.pod(target), "status.podIP") for target in targets]
        if not all(addresses):
            raise Refused("a target pod has no address")
        return addresses

    def pod(self, path: str) -> Obj | None:
        space, title = path.split("/")
        return self.cluster.fetch("Pod", space, title)


def key_of(experiment: Obj, record: Obj) -> tuple[str, str, str]:
    return uid(experiment), record["selectorKey"], record["id"]
