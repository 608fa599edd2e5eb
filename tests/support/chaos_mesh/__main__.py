"""Reconciles PodChaos and NetworkChaos until it is killed or its parent ends."""

import argparse
import os
import queue
import sys
from pathlib import Path

from stack.api import Api, ApiError, Resource
from stack.cluster import Cluster

from .actions import Actions
from .experiments import Experiments
from .network import Networks

KINDS = ["PodChaos", "NetworkChaos"]
PAUSE_SECONDS = 1
FLAWS = {
    "unfiltered": "selects in every namespace",
    "inert": "records an injection and does nothing",
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="chaos_mesh", description=__doc__)
    parser.add_argument("--sandbox", type=Path, required=True, help="its state")
    parser.add_argument("--labrig", required=True, help="the binary, to enter nodes")
    parser.add_argument(
        "--flaw", action="append", default=[], choices=FLAWS, help=str(FLAWS)
    )
    return parser.parse_args()


def main() -> None:
    given, parent = arguments(), os.getppid()
    kinds = [Resource("chaos-mesh.org/v1alpha1", kind, kind.lower()) for kind in KINDS]
    cluster = Cluster(Api(given.sandbox / "kubeconfig"), kinds)
    actions = Actions(cluster, Networks(given.labrig, given.sandbox), given.flaw)
    experiments = Experiments(cluster, actions, "unfiltered" not in given.flaw)
    for kind in KINDS:
        cluster.all(kind)
    print("watching", flush=True)
    while os.getppid() == parent:
        for experiment in [found for kind in KINDS for found in cluster.all(kind)]:
            try:
                experiments.reconcile(experiment)
            except ApiError as error:
                print(error, file=sys.stderr, flush=True)
        try:
            cluster.inbox.get(timeout=PAUSE_SECONDS)()
            while True:
                cluster.inbox.get_nowait()()
        except queue.Empty:
            pass


main()
