"""A bare JSON-RPC client of the real server process, which sees and can send what an SDK would hide."""

import asyncio
import itertools
import json
import os
import shutil
import sysconfig
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE

from tests.support.reply import Reply

# About what a host passes on, and what Windows needs to run anything.
_INHERITED = "PATH", "HOME", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "USERPROFILE", "APPDATA", "PROGRAMFILES"
_LONGEST_LINE = 1 << 30
_ANSWER_SECONDS = 90
_EXIT_SECONDS = 10


def executable():
    return shutil.which("sql-helper", path=sysconfig.get_path("scripts"))


def clean_environment():
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


@asynccontextmanager
async def serve(url, env=None, args=(), cwd=None, command=None, capabilities=None, handshake=True, **settings):
    """A running server. `command` is a program or a list; other keywords become SQL_HELPER_* variables."""
    environment = clean_environment() | ({} if url is None else {"DB_URL": url})
    environment |= {f"SQL_HELPER_{name.upper()}": str(value) for name, value in settings.items()}
    environment |= {name: str(value) for name, value in (env or {}).items()}
    program = command if isinstance(command, list | tuple) else [command or executable()]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        log_file = Path(folder, "stderr")
        with log_file.open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *program, *args, stdin=PIPE, stdout=PIPE, stderr=log, env=environment, cwd=cwd, limit=_LONGEST_LINE
            )
        server = Server(process, log_file)
        try:
            if handshake:
                await server.initialize(capabilities or {})
            yield server
        finally:
            await server.close()


class Server:
    def __init__(self, process, log_file):
        self.process = process
        self.pid = process.pid
        self.notifications = []
        self.null_id_errors = []
        self.on_request = None
        """An async function from a request of the server's, as a whole frame, to its result."""
        self.initialized = None
        """The result of the handshake."""
        self._log_file = log_file
        self._ids = itertools.count(1)
        self._answers = {}
        self._responders = []
        self._reader = asyncio.create_task(self._read_frames())

    def log(self):
        return self._log_file.read_text(encoding="utf-8", errors="replace")

    def send(self, frame):
        """Writes a dict as one frame, and bytes exactly as they are."""
        if isinstance(frame, dict):
            frame = json.dumps({"jsonrpc": "2.0"} | frame).encode() + b"\n"
        self.process.stdin.write(frame)

    async def request(self, method, params=None):
        return await self.answer(self._ask(method, params))

    async def call(self, tool, /, **arguments):
        return await self.finish(self.begin(tool, **arguments))

    async def read(self, sql, **arguments):
        return await self.call("run_read_query", sql=sql, **arguments)

    def begin(self, tool, /, **arguments):
        return self._ask("tools/call", {"name": tool, "arguments": arguments})

    async def finish(self, request_id):
        answer = await self.answer(request_id)
        assert "result" in answer, answer
        return Reply(answer["result"]["content"], answer["result"].get("isError", False))

    async def settle(self, reply, **arguments):
        async with asyncio.timeout(_ANSWER_SECONDS):
            while reply.status.startswith("running"):
                reply = await self.call("get_query_result", **{"wait_seconds": 5} | reply.next_call | arguments)
        return reply

    def answered(self, request_id):
        return self._slot(request_id).done()

    async def answer(self, request_id):
        """The whole frame that answers a request, also one that was written with `send`."""
        slot = self._slot(request_id)
        await asyncio.wait([slot, self._reader], timeout=_ANSWER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        if self._reader.done():
            self._reader.result()
        assert slot.done(), f"request {request_id} got no answer; stderr:\n{self.log()}"
        return self._answers.pop(request_id).result()

    async def initialize(self, capabilities):
        client = {"name": "tests", "version": "1"}
        answer = await self.request(
            "initialize", {"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client}
        )
        self.initialized = answer["result"]
        self.send({"method": "notifications/initialized"})

    async def close(self):
        self.process.stdin.close()
        try:
            await asyncio.wait_for(self.process.wait(), _EXIT_SECONDS)
        except TimeoutError:
            self.process.kill()
            await self.process.wait()
            raise AssertionError(f"the server outlived its stdin; stderr:\n{self.log()}") from None
        finally:
            for responder in self._responders:
                responder.cancel()
                with suppress(asyncio.CancelledError):
                    await responder
            await asyncio.wait_for(self._reader, _EXIT_SECONDS)

    def _ask(self, method, params):
        request_id = next(self._ids)
        self.send({"id": request_id, "method": method} | ({} if params is None else {"params": params}))
        return request_id

    def _slot(self, request_id):
        return self._answers.setdefault(request_id, asyncio.get_running_loop().create_future())

    async def _read_frames(self):
        async for line in self.process.stdout:
            frame = _parse(line)
            if "method" not in frame:
                if frame["id"] is None:
                    self.null_id_errors.append(frame)
                else:
                    self._slot(frame["id"]).set_result(frame)
            elif "id" in frame:
                self._responders.append(asyncio.create_task(self._respond(frame)))
            else:
                self.notifications.append(frame)

    async def _respond(self, request):
        if self.on_request:
            self.send({"id": request["id"], "result": await self.on_request(request)})
        else:
            self.send({"id": request["id"], "error": {"code": -32601, "message": "Method not found"}})


def _parse(line):
    with suppress(ValueError):
        frame = json.loads(line.decode())
        if isinstance(frame, dict) and frame.get("jsonrpc") == "2.0":
            return frame
    raise AssertionError(f"stdout carried something that is not a frame: {line[:500]!r}")
