"""Asks for this guest's metadata again and again, and prints a line per request:

probe SEQ START_EPOCH_MS LATENCY_MS ok|fail DETAIL
"""

import argparse
import errno
import itertools
import json
import socket
import sys
import time
from pathlib import Path

METADATA = ("169.254.169.254", 80)
REQUEST = b"GET /openstack/latest/meta_data.json HTTP/1.0\r\n\r\n"
# Only a guest has this link, so the request can never reach a cloud's own service.
LINK = b"guest0"
INTERVAL_SECONDS = 0.1
TIMEOUT_SECONDS = 1.0


def fetch() -> bytes:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, LINK)
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(METADATA)
        connection.sendall(REQUEST)
        response = b""
        while (remaining := deadline - time.monotonic()) > 0:
            connection.settimeout(remaining)
            if not (chunk := connection.recv(65536)):
                return response
            response += chunk
        raise TimeoutError


def ask(instance: str) -> tuple[bool, str]:
    """Returns whether the guest got its own metadata, and one word on the answer."""
    try:
        head, _, body = fetch().partition(b"\r\n\r\n")
        status = int(head.split()[1])
        if status != 200:
            return False, str(status)
        is_own = json.loads(body)["uuid"] == instance
    except TimeoutError:
        return False, "timeout"
    except OSError as error:
        return False, errno.errorcode.get(error.errno or 0, "error")
    except (LookupError, TypeError, ValueError):
        return False, "malformed"
    return is_own, "200" if is_own else "wrong-uuid"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instance", help="the UUID that the answer must hold")
    parser.add_argument("--mark", type=Path, help="a file to create at the first ok")
    parser.add_argument("--count", type=int, help="stop; exit 1 if the last one failed")
    parser.add_argument(
        "--within",
        type=float,
        metavar="SECONDS",
        help="stop at the first ok; exit 1 if none comes in this time",
    )
    options = parser.parse_args()

    began = time.monotonic()
    ok = False
    for sequence in itertools.islice(itertools.count(1), options.count):
        epoch_ms, start = time.time_ns() // 1_000_000, time.monotonic()
        ok, detail = ask(options.instance)
        latency = time.monotonic() - start
        verdict = "ok" if ok else "fail"
        line = f"probe {sequence} {epoch_ms} {round(latency * 1000)} {verdict} {detail}"
        print(line, flush=True)
        if ok and options.mark:
            options.mark.touch()
        if options.within is not None and (
            ok or time.monotonic() - began >= options.within
        ):
            break
        time.sleep(max(0.0, INTERVAL_SECONDS - latency))
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
