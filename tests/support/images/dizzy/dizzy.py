#!/usr/bin/env python3
"""Stands in for the dizzy binary: its flags, login, signals, records, leak line and OTLP export.

It is one file, because a soak's pod copies one. It misbehaves by `--set stand_in.KEY=VALUE`:
exit, leaked, records, failed, p95_ms, and silent, which exports nothing.
"""

import argparse
import functools
import json
import os
import re
import secrets
import signal
import socket
import ssl
import struct
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

LEAKS = {"keystone": "run-named resource", "glance": "run-tagged image"}
UNITS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
TICK = 0.5


def go_duration(text):
    if not re.fullmatch(r"0|(\d+(\.\d+)?(ms|h|m|s))+", text):
        raise ValueError(text)
    parts = re.findall(r"([\d.]+)(ms|h|m|s)", text)
    return sum(float(count) * UNITS[unit] for count, unit in parts)


def parse():
    parser = argparse.ArgumentParser(prog="dizzy", allow_abbrev=False)
    parser.add_argument("service", choices=["mix", "keystone", "glance", "nova"])
    commands = parser.add_subparsers(dest="command", required=True)
    load = commands.add_parser("chaos", aliases=["pressure"], allow_abbrev=False)
    load.add_argument("--scenario", required=True, type=Path)
    load.add_argument("--os-cloud", default=os.environ.get("OS_CLOUD"))
    load.add_argument("--otel", action="store_true")
    load.add_argument("--duration", type=go_duration, default=TICK)
    load.add_argument("--seed", type=int, default=0)
    load.add_argument("--set", action="append", default=[])
    report = commands.add_parser("report", allow_abbrev=False)
    report.add_argument("--run", required=True, type=Path)
    report.add_argument("--compare", type=Path)
    report.add_argument("--format", choices=["table", "json", "html"], default="table")
    return parser.parse_args()


@functools.cache
def address_of(host):
    """Without asking DNS: a Service's name leads to the pod that has it as its label `app`."""
    if host == "localhost" or host.endswith(".127-0-0-1.nip.io"):
        return "127.0.0.1"
    if not host.endswith(".svc"):
        return host if host == "127.0.0.1" else sys.exit(f"error: no such host {host}")
    name, namespace, _ = host.split(".")
    path = f"/api/v1/namespaces/{namespace}/pods?labelSelector=app%3D{name}"
    pods = json.loads(subprocess.check_output(["kubectl", "get", "--raw", path]))
    return pods["items"][0]["status"]["podIP"]


def post(url, body, content_type, context=None):
    request = urllib.request.Request(url, body, {"Content-Type": content_type})
    urllib.request.urlopen(request, timeout=30, context=context).close()


def log_in(name):
    path = os.environ.get("OS_CLIENT_CONFIG_FILE") or "/etc/openstack/clouds.yaml"
    cloud = json.loads(Path(path).read_text())["clouds"][name]
    context = ssl.create_default_context(
        cafile=os.environ.get("OS_CACERT") or cloud.get("cacert")
    )
    # As in Go, a certificate in the CA file is trusted even if it is no root.
    context.verify_flags = ssl.VERIFY_X509_PARTIAL_CHAIN
    if cloud.get("verify") is False:
        sys.exit("error: the password would cross unverified TLS")
    auth = cloud["auth"]
    if ".svc" in auth["auth_url"] and cloud.get("interface") != "internal":
        sys.exit("error: the public endpoints lead nowhere from a pod")
    user = {
        "name": auth["username"],
        "password": auth["password"],
        "domain": {"name": auth["user_domain_name"]},
    }
    domain = {"name": auth["project_domain_name"]}
    request = {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": {"name": auth["project_name"], "domain": domain}},
    }
    body = json.dumps({"auth": request}).encode()
    post(f"{auth['auth_url']}/auth/tokens", body, "application/json", context)


def nested(number, *parts):
    """A length-delimited protobuf field."""
    content = b"".join(parts)
    head, length = [number << 3 | 2], len(content)
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + content


def fixed(number, layout, value):
    return bytes([number << 3 | 1]) + struct.pack(layout, value)


def metric(name, count):
    now, cumulative = fixed(3, "<Q", time.time_ns()), b"\x10\x02"
    if name.endswith(("duration", "time_to_ready")):
        buckets = (
            nested(6, struct.pack("<QQ", count, 0)),
            nested(7, struct.pack("<d", 1)),
        )
        point = nested(1, now, fixed(4, "<Q", count), fixed(5, "<d", count), *buckets)
        data = nested(3, b"s") + nested(9, point, cumulative)
    else:
        data = nested(7, nested(1, now, fixed(6, "<q", count)), cumulative, b"\x18\x01")
    return nested(2, nested(1, f"dizzy.{name}".encode()), data)


def export(service, counts):
    label = nested(1, nested(1, b"service"), nested(2, nested(1, service.encode())))
    metrics = [metric(name, count) for name, count in counts.items() if count]
    body = nested(1, nested(1, label), nested(2, *metrics))
    try:
        url = os.environ["OTEL_EXPORTER_OTLP_METRICS_ENDPOINT"]
        post(url, body, "application/x-protobuf")
    except OSError as error:
        print(f"level=WARN msg=export error={error}", file=sys.stderr)


def churn(given):
    quirks = dict(one.removeprefix("stand_in.").split("=") for one in given.set)
    quirks = {name: int(value) for name, value in quirks.items()}
    if not re.search(r"^name: ", given.scenario.read_text(), re.MULTILINE):
        sys.exit("error: the scenario has no name")
    if given.command == "pressure" and given.service != "keystone":
        sys.exit('error: unknown command "pressure"')
    exports = given.otel and not quirks.get("silent")

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    log_in(given.os_cloud)
    print(f"level=INFO starting churn run seed={given.seed}", file=sys.stderr)
    Path("started").touch()
    counts, ticks, end = {}, 0, time.monotonic() + (given.duration or float("inf"))
    while not ticks or time.monotonic() < end:
        ticks += 1
        counts["operation.duration"] = counts["resource.time_to_ready"] = ticks * 100
        counts["operation.errors"] = ticks * quirks.get("failed", 0)
        if exports:
            export(given.service, counts)
        if signal.sigtimedwait([signal.SIGTERM], TICK):
            print("level=INFO interrupted", file=sys.stderr)
            break
    # A second signal kills it in the middle of its clean-up.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    overall = {
        "attempted": counts["operation.duration"],
        "failed": counts["operation.errors"],
        "latency": {"p95": quirks.get("p95_ms", 200) * 1_000_000},
    }
    for _ in range(quirks.get("records", 1)):
        record = Path(f"run-{secrets.token_hex(4)}.json")
        record.write_text(json.dumps({"metrics": {"overall": overall}}))
        print(f"run record written to {record}")
    time.sleep(2 * TICK)
    Path("started").unlink()
    what = LEAKS.get(given.service, "run-tagged resource")
    if leaked := quirks.get("leaked"):
        print(f"leak check: {leaked} {what}(s) still present after teardown")
    else:
        print(f"leak check: no {what}s remain")
    if exports:
        ended = {"iterations": 1, "iteration.duration": 1, "iteration.operations": 1}
        export(given.service, counts | ended)
    return quirks.get("exit", 0)


def report(given):
    records = [path.read_text() for path in (given.run, given.compare) if path]
    counts = [json.loads(one)["metrics"]["overall"]["attempted"] for one in records]
    table = "Run metrics: " + " vs ".join(f"{count} ops" for count in counts)
    forms = {"json": records[0], "table": table, "html": f"<pre>{table}</pre>"}
    print(forms[given.format])


if __name__ == "__main__":
    resolve = socket.getaddrinfo
    socket.getaddrinfo = lambda host, *rest: resolve(address_of(host), *rest)
    sys.stdout.reconfigure(line_buffering=True)
    arguments = parse()
    try:
        sys.exit((report if arguments.command == "report" else churn)(arguments))
    except OSError as failure:
        sys.exit(f"error: {failure}")
