"""Network faults inside a pod's own namespace: drop rules, and a relay in place of netem."""

import os
import subprocess
from collections.abc import Callable
from itertools import count
from pathlib import Path

from stack.objects import Obj, dig

RELAY = Path(__file__).with_name("relay.pl").read_text()
# Runs "$@" in the namespace that has the address $0. Without one the pod has gone.
ENTER = """
for namespace in /run/netns/*; do
  if nsenter --net="$namespace" ip -o address | grep -qF " $0/"; then
    exec nsenter --net="$namespace" "$@"
  fi
done
exit 1
"""
TIMEOUT_SECONDS = 120


class Networks:
    """`peers` are addresses, and none means every address."""

    def __init__(self, labrig: str, sandbox: Path) -> None:
        self.labrig = labrig
        self.environment = os.environ | {"LABRIG_SANDBOX": str(sandbox)}
        self.tables = (f"chaos_{os.getpid()}_{number}" for number in count())

    def cut(self, pod: Obj, direction: str, peers: list[str]) -> Callable[[], None]:
        """A caller that comes through a Service has its own address only on the server's side."""
        leaving = (
            "filter hook output",
            f'oifname != "lo" {among("daddr", peers)} drop',
        )
        arriving = (
            "filter hook input",
            f'iifname != "lo" {among("saddr", peers)} drop',
        )
        chains = {"to": [leaving], "from": [arriving], "both": [leaving, arriving]}
        return self.add_table(pod, chains[direction])

    def delay(self, pod: Obj, latency: float, peers: list[str]) -> Callable[[], None]:
        """Delays the pod's answers on the TCP connections that reach it from now on."""
        relay = subprocess.Popen(
            self.inside(pod, "perl", "-e", RELAY, str(latency)),
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert relay.stdout
        port = int(relay.stdout.readline())
        rule = f"{among('saddr', peers)} ip protocol tcp redirect to :{port}"
        delete_table = self.add_table(pod, [("nat hook prerouting", rule)])

        def release() -> None:
            delete_table()
            relay.communicate(timeout=TIMEOUT_SECONDS)

        return release

    def add_table(self, pod: Obj, chains: list[tuple[str, str]]) -> Callable[[], None]:
        table = next(self.tables)
        body = "".join(
            f"chain c{index} {{ type {hook} priority 0; {rule}; }}\n"
            for index, (hook, rule) in enumerate(chains)
        )
        self.nft(pod, f"table ip {table} {{\n{body}}}", check=True)
        return lambda: self.nft(pod, f"delete table ip {table}", check=False)

    def nft(self, pod: Obj, rules: str, check: bool) -> None:
        command = self.inside(pod, "nft", rules)
        subprocess.run(
            command, env=self.environment, timeout=TIMEOUT_SECONDS, check=check
        )

    def inside(self, pod: Obj, *command: str) -> list[str]:
        node, address = dig(pod, "spec.nodeName"), dig(pod, "status.podIP")
        on_node = [self.labrig, "sandbox", "exec", node, "--"]
        return [*on_node, "sh", "-c", ENTER, address, *command]


def among(field: str, peers: list[str]) -> str:
    return f"ip {field} {{ {', '.join(peers)} }}" if peers else ""
