"""A stand-in for a user's service. The file `mode` in the working directory says how it answers.

Without that file it answers 200 `open`. `down` gives 503, `wrong` another body, and a number one answer that is
so many seconds late.
"""

import http.server
import pathlib
import time

MODE = pathlib.Path("mode")


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        mode = MODE.read_text().strip() if MODE.exists() else ""
        if mode.isdigit():
            MODE.write_text("")
            time.sleep(int(mode))
        body = b"closed" if mode == "wrong" else b"open"
        self.send_response(503 if mode == "down" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"listening on {server.server_port}", flush=True)
server.serve_forever()
