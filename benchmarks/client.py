"""The one MCP client that every server is timed through.

It is raw, blocking JSON-RPC, since an SDK's validation and event loop would cost as much as a point read.
"""

import json
import math
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

import psutil

from benchmarks.failure import Failure

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmarks", "version": "1"}}
REPLY_TIMEOUT_SECONDS = 60
PIPE_BUFFER_BYTES = 1 << 20


@dataclass(frozen=True)
class Reply:
    texts: list[str]
    seconds: float
    """From writing the request to having parsed the reply's frame."""

    @property
    def text_bytes(self) -> int:
        return sum(len(text.encode()) for text in self.texts)


class Client:
    """Starts a server and shakes hands on entry; ends it on exit."""

    def __init__(self, name: str, command: Sequence[str], env: Mapping[str, str], folder: Path) -> None:
        self._name = name
        self._command = command
        self._env = env
        self._folder = folder
        self._ids = count(1)
        self._deadline = math.inf
        self._peak = 0.0
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        # A file, because a pipe that nobody reads would stall a server that logs each call.
        self._stderr = tempfile.TemporaryFile()
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr,
            env=self._env,
            cwd=self._folder,
            bufsize=PIPE_BUFFER_BYTES,
        )
        threading.Thread(target=self._kill_when_overdue, daemon=True).start()
        try:
            self.request("initialize", HELLO)
            self._write(encode_frame(method="notifications/initialized"))
        except BaseException:
            self.__exit__()
            raise
        return self

    def peak_megabytes(self) -> float:
        """Linux only. Of a server that has died, the last reading."""
        self._peak = _peak_megabytes(self._process.pid) or self._peak
        return self._peak

    def peak_megabytes_of_children(self) -> float:
        return sum(_peak_megabytes(child.pid) for child in psutil.Process(self._process.pid).children())

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        self._process.stdout.close()
        self._stderr.close()

    def call(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        result, seconds = self.request("tools/call", {"name": tool, "arguments": arguments})
        texts = [block["text"] for block in result["content"] if block["type"] == "text"]
        if result.get("isError"):
            raise Failure(f"{self._name} refused {arguments}: {' '.join(texts)}")
        return Reply(texts, seconds)

    def overlap(self, tool: str, calls: Sequence[Mapping[str, Any]], width: int) -> tuple[list[list[str]], float]:
        """Keeps `width` calls under way. Gives each one's texts, and the seconds for all."""
        ids = [next(self._ids) for _ in calls]
        frames = [
            encode_frame(id=n, method="tools/call", params={"name": tool, "arguments": a})
            for n, a in zip(ids, calls, strict=True)
        ]
        self._deadline, results = time.monotonic() + REPLY_TIMEOUT_SECONDS, {}
        start = time.perf_counter()
        self._write(b"".join(frames[:width]))
        while len(results) < len(calls):
            if "result" in (message := self._read()):
                self._write(b"".join(frames[width + len(results) : width + len(results) + 1]))
                results[message["id"]] = message["result"]
        seconds, self._deadline = time.perf_counter() - start, math.inf
        return [[block["text"] for block in results[n]["content"]] for n in ids], seconds

    def request(self, method: str, params: Mapping[str, Any]) -> tuple[dict[str, Any], float]:
        """The result, and the seconds that it took."""
        request_id = next(self._ids)
        frame = encode_frame(id=request_id, method=method, params=params)
        self._deadline = time.monotonic() + REPLY_TIMEOUT_SECONDS
        start = time.perf_counter()
        self._write(frame)
        while (message := self._read()).get("id") != request_id:
            pass
        seconds = time.perf_counter() - start
        self._deadline = math.inf
        if "error" in message:
            raise Failure(f"{self._name} failed {method}: {message['error']}")
        return message["result"], seconds

    def _write(self, frame: bytes) -> None:
        try:
            self._process.stdin.write(frame)
            self._process.stdin.flush()
        except BrokenPipeError:
            raise self._ended() from None

    def _read(self) -> dict[str, Any]:
        if line := self._process.stdout.readline():
            return json.loads(line)
        raise self._ended()

    def _ended(self) -> Failure:
        fate = f"gave no reply in {REPLY_TIMEOUT_SECONDS} s" if time.monotonic() > self._deadline else "exited"
        self._stderr.seek(0)
        return Failure(f"{self._name} {fate}. Its stderr ends:\n{self._stderr.read()[-2000:].decode(errors='replace')}")

    def _kill_when_overdue(self) -> None:
        # A timeout on the read itself would add system calls to what is timed.
        while not self._closed.wait(1):
            if time.monotonic() > self._deadline:
                self._process.kill()


def encode_frame(**fields: Any) -> bytes:
    return json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"


def _peak_megabytes(pid: int) -> float:
    """0 if the process has ended."""
    with suppress(OSError, TypeError):
        status = Path(f"/proc/{pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
    return 0
