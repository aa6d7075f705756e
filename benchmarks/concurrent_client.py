"""A client for many callers at once, which counts every answer that it did not expect."""

import asyncio
import json
import os
import sys
from collections.abc import Mapping
from itertools import count
from typing import Any, Self

from benchmarks.client import HELLO, encode_frame


class ConcurrentClient:
    def __init__(self, url: str, **settings: object) -> None:
        variables = {f"SQL_HELPER_{name.upper()}": str(value) for name, value in settings.items()}
        self._env = {"PATH": os.environ["PATH"], "DB_URL": url, **variables}
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[str | None]] = {}
        self.unexpected = 0
        """Second answers, and answers under an id that was never sent."""

    async def start(self) -> Self:
        pipe = asyncio.subprocess.PIPE
        command = sys.executable, "-m", "sql_helper"
        self.process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, env=self._env, limit=1 << 24
        )
        self._reader = asyncio.create_task(self._read())
        await self._send("initialize", HELLO)[1]
        return self

    async def kill(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
        await self._reader
        await self.process.wait()

    def begin(self, tool: str, **arguments: Any) -> tuple[int, "asyncio.Future[str | None]"]:
        """The request's id, and its reply's text: None if the server ends first."""
        return self._send("tools/call", {"name": tool, "arguments": arguments})

    async def call(self, tool: str, **arguments: Any) -> str | None:
        return await self.begin(tool, **arguments)[1]

    def cancel(self, request_id: int) -> None:
        self._write(method="notifications/cancelled", params={"requestId": request_id})

    def _send(self, method: str, params: Mapping[str, Any]) -> tuple[int, "asyncio.Future[str | None]"]:
        request_id, answer = next(self._ids), asyncio.get_running_loop().create_future()
        if self._reader.done():
            answer.set_result(None)
        else:
            self._waiting[request_id] = answer
            self._write(id=request_id, method=method, params=params)
        return request_id, answer

    def _write(self, **fields: Any) -> None:
        if not self.process.stdin.is_closing():
            self.process.stdin.write(encode_frame(**fields))

    async def _read(self) -> None:
        while (line := await self.process.stdout.readline()).endswith(b"\n"):
            message = json.loads(line)
            if (answer := self._waiting.pop(message.get("id"), None)) is None:
                self.unexpected += "method" not in message
            elif not answer.done():
                answer.set_result("".join(block["text"] for block in message["result"].get("content", [])))
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(None)
