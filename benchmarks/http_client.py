"""Our server over Streamable HTTP, timed as `Client` times stdio."""

import json
import os
import re
import secrets
import subprocess
import time
from collections.abc import Mapping
from http.client import HTTPConnection
from typing import Any, Self

from benchmarks.client import Client
from benchmarks.failure import Failure
from benchmarks.servers import Server

_VERSION = "2026-07-28"
_META = {"io.modelcontextprotocol/protocolVersion": _VERSION, "io.modelcontextprotocol/clientCapabilities": {}}


class HttpClient:
    call = Client.call

    def __init__(self, server: Server) -> None:
        self._server, self._name, self._token = server, server.name, secrets.token_hex(16)

    def __enter__(self) -> Self:
        env = {"PATH": os.environ["PATH"], **self._server.env, "SQL_HELPER_HTTP_TOKEN": self._token}
        self._process = subprocess.Popen(
            [*self._server.command, "--http", "0"], env=env, stderr=subprocess.PIPE, text=True
        )
        self._connection = HTTPConnection(
            re.search(r"http://(\S+)/mcp", self._process.stderr.readline())[1], timeout=60
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._process.terminate()
        self._process.wait()

    def request(self, method: str, params: Mapping[str, Any]) -> tuple[dict[str, Any], float]:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": _VERSION,
            "Mcp-Method": method,
            **({"Mcp-Name": name} if (name := params.get("name") or params.get("uri")) else {}),
        }
        frame = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": {**params, "_meta": _META}})
        start = time.perf_counter()
        self._connection.request("POST", "/mcp", frame.encode(), headers)
        body = self._connection.getresponse().read()
        message = json.loads(body if body.startswith(b"{") else body.rpartition(b"\ndata:")[2])
        seconds = time.perf_counter() - start
        if "error" in message:
            raise Failure(f"{method} failed over HTTP: {message['error']}")
        return message["result"], seconds
