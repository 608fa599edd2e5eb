"""Posts tokens to Keystone from four threads. Arguments: a clouds.yaml with one application credential, and seconds."""

import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import yaml  # type: ignore[import-untyped]

THREADS = 4
OK = "ok"


def token_request(clouds: Path) -> tuple[str, bytes]:
    (cloud,) = yaml.safe_load(clouds.read_text())["clouds"].values()
    auth = cloud["auth"]
    credential = {
        "id": auth["application_credential_id"],
        "secret": auth["application_credential_secret"],
    }
    identity = {
        "methods": ["application_credential"],
        "application_credential": credential,
    }
    body = json.dumps({"auth": {"identity": identity}}).encode()
    return f"{auth['auth_url'].rstrip('/')}/auth/tokens", body


def post_until(deadline: float, url: str, body: bytes) -> Counter[str]:
    """Each request has a connection of its own, so that new replicas get their share."""
    opener = build_opener(ProxyHandler({}))
    outcomes: Counter[str] = Counter()
    while time.monotonic() < deadline:
        request = Request(url, body, {"Content-Type": "application/json"})
        try:
            with opener.open(request, timeout=30) as answer:
                answer.read()
            outcomes[OK] += 1
        except (OSError, HTTPException) as error:
            outcomes[str(error)] += 1
            time.sleep(0.5)
    return outcomes


def main() -> int:
    url, body = token_request(Path(sys.argv[1]))
    deadline = time.monotonic() + int(sys.argv[2])
    with ThreadPoolExecutor(THREADS) as pool:
        threads = [pool.submit(post_until, deadline, url, body) for _ in range(THREADS)]
    outcomes = sum((thread.result() for thread in threads), Counter[str]())
    succeeded = outcomes.pop(OK, 0)
    failed = outcomes.total()
    for error, count in outcomes.most_common(20):
        print(f"{count} times: {error}")
    print(f"RESULT total={succeeded + failed} ok={succeeded} fail={failed}")
    return 0 if succeeded and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
