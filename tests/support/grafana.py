"""A stand-in for Grafana: its dashboard search, and instant queries to a Prometheus data source."""

import argparse
import base64
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dashboards", type=Path, help="a directory of JSON files")
parser.add_argument("--listen", default="127.0.0.1:0")
parser.add_argument("--password", help="admin's; without it anyone may look")
parser.add_argument("--datasource", action="append", default=[], metavar="UID=URL")
ARGUMENTS = parser.parse_args()
DATASOURCES = dict(given.split("=", 1) for given in ARGUMENTS.datasource)


def search(wanted):
    hits = [{"uid": "a-folder", "title": "A folder", "type": "dash-folder"}]
    for path in sorted(ARGUMENTS.dashboards.glob("*.json")):
        dashboard = json.loads(path.read_text())
        hits.append({key: dashboard[key] for key in ("uid", "title")})
        hits[-1] |= {"type": "dash-db", "url": f"/d/{dashboard['uid']}", "tags": []}
    return [hit for hit in hits if wanted in ("", hit["type"])]


def evaluate(query):
    url = DATASOURCES[query["datasource"]["uid"]]
    parameters = urlencode({"query": query["expr"], "time": time.time()})
    try:
        with build_opener(ProxyHandler({})).open(
            f"{url}/api/v1/query?{parameters}", timeout=10
        ) as answer:
            series = json.load(answer)["data"]["result"]
    except OSError as error:
        status = error.code if isinstance(error, HTTPError) else 502
        return {"status": status, "error": str(error)}
    points = [one["value"] for one in series]
    columns = [[[round(at * 1000)], [float(value)]] for at, value in points]
    # Without a series there is still one frame, which is empty.
    frames = [
        {"schema": {"refId": query["refId"]}, "data": {"values": values}}
        for values in columns or [[]]
    ]
    return {"status": 200, "frames": frames}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/api/health":
            self.reply(200, {"database": "ok"})
        elif not self.is_signed_in():
            self.reply(401, {"message": "Invalid username or password"})
        elif url.path == "/api/search":
            self.reply(200, search(parse_qs(url.query).get("type", [""])[0]))
        else:
            self.reply(404, {"message": "Not found"})

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.is_signed_in():
            return self.reply(401, {"message": "Invalid username or password"})
        if urlsplit(self.path).path != "/api/ds/query":
            return self.reply(404, {"message": "Not found"})
        is_json = self.headers.get_content_type() == "application/json"
        queries = json.loads(body).get("queries") if is_json else None
        if not queries or not all(query.get("instant") for query in queries):
            return self.reply(400, {"message": "bad request data"})
        if any(query["datasource"]["uid"] not in DATASOURCES for query in queries):
            return self.reply(404, {"message": "Data source not found"})
        results = {query["refId"]: evaluate(query) for query in queries}
        has_failed = any("error" in result for result in results.values())
        return self.reply(400 if has_failed else 200, {"results": results})

    def is_signed_in(self):
        login = base64.b64encode(f"admin:{ARGUMENTS.password}".encode()).decode()
        given = self.headers.get("Authorization")
        return ARGUMENTS.password is None or given == f"Basic {login}"

    def reply(self, code, value):
        body = json.dumps(value).encode()
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


host, port = ARGUMENTS.listen.split(":")
server = ThreadingHTTPServer((host, int(port)), Handler)
print(f"listening on {server.server_port}", flush=True)
server.serve_forever(poll_interval=60)
