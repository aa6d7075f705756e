"""Opens one page in headless Chromium from two origins: the listed one can run a query, and the other cannot."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scripts.programs import TOKEN, find, http_server, report

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # Chromium does not start as root with its sandbox on.
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]


class _Site(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Pages)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.target: dict[str, str] = {}
        self.outcomes: queue.Queue[str] = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def visit(self, port: int) -> str:
        """What the page got from the server on `port`."""
        self.target = {"url": f"http://127.0.0.1:{port}/mcp", "token": TOKEN}
        chromium = find("chromium", "chromium-browser", "google-chrome")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
            command = [chromium, *_FLAGS, f"--user-data-dir={profile}", self.origin]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as browser:
                try:
                    return self.outcomes.get(timeout=60)
                except queue.Empty:
                    return "the page reported nothing"
                finally:
                    browser.terminate()


class _Pages(BaseHTTPRequestHandler):
    server: _Site

    def do_GET(self) -> None:
        page = Path(__file__).with_suffix(".html").read_bytes()
        self._answer(json.dumps(self.server.target).encode() if self.path == "/target" else page)

    def do_POST(self) -> None:
        outcome = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._answer(b"")
        self.server.outcomes.put(outcome)

    def _answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    listed, other = _Site(), _Site()
    with http_server(origins=listed.origin) as port:
        served, refused = listed.visit(port), other.visit(port)
    results = [
        report("a page from a listed origin runs a query", "connected" in served, served),
        report("a page from another origin is blocked", refused == "TypeError: Failed to fetch", refused),
    ]
    sys.exit(not all(results))
