"""Starts a server as a host does and talks to it. An SDK's client would hide the stray output that this looks for."""

import asyncio
import itertools
import json
import os
import re
import signal
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import IO, Any

from sql_helper import __version__
from sql_helper.cli.doctor.diagnostic import Diagnostic, Level, fail, for_a_person, ok, warn
from sql_helper.cli.doctor.masking import masked
from sql_helper.cli.hosts.table import NAME
from sql_helper.text.wording import MB, shorten

_ANSWER_SECONDS = 30
_EXIT_SECONDS = 3
_LONGEST_LINE = 4 * MB
_LOG_TAIL_BYTES = 65536
_LOG_LINES_SHOWN = 5
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": f"{NAME} doctor", "version": __version__},
}
_BY_HAND = "Run the command in a terminal to see why. `sql-helper config HOST` prints an entry that works."


@dataclass(frozen=True)
class Launch:
    words: list[str]
    env: dict[str, str]
    cwd: Path | None = None
    start_seconds: float = _ANSWER_SECONDS

    def quote(self, output: str) -> str:
        """A line that the program wrote, made fit to show."""
        # Masked before it is cut, or a secret's first half would show.
        safe = masked(output, self.words, self.env)
        printable = re.sub(r"[\x00-\x1f\x7f]", " ", safe)
        return shorten(printable.strip(), 300)


class _Ended(Exception):
    pass


class _Conversation:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._stdin = process.stdin
        self._stdout = process.stdout
        self._ids = itertools.count(1)
        self.stray: str | None = None
        """The first line that was not protocol."""

    def send(self, method: str, **fields: object) -> None:
        self._stdin.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode() + b"\n")

    async def ask(self, method: str, params: dict[str, Any]) -> Any:
        request_id = next(self._ids)
        self.send(method, id=request_id, params=params)
        while True:
            frame = await self._frame()
            if frame.get("id") == request_id and "method" not in frame:
                return frame["result"]

    async def hang_up(self) -> None:
        self._stdin.close()
        with suppress(_Ended):
            while True:
                await self._frame()

    async def _frame(self) -> dict[str, Any]:
        try:
            line = await self._stdout.readline()
        except ValueError:
            line = b"a line of several megabytes"
        if not line:
            raise _Ended
        with suppress(ValueError):
            frame = json.loads(line.decode())
            if isinstance(frame, dict) and frame.get("jsonrpc") == "2.0":
                return frame
        text = line.decode(errors="replace")
        if self.stray is None:
            self.stray = text
        # Output with no newline of its own is stuck to the front of a frame, which then never counts as an answer.
        if '"jsonrpc"' in text:
            raise _Ended
        return {}


async def check(launch: Launch, *, query: bool) -> list[Diagnostic]:
    """With `query`, also has the server read from each of its databases."""
    with tempfile.TemporaryFile() as log:
        try:
            process = await _start(launch, log)
        except (OSError, ValueError) as failure:
            reason = failure.strerror if isinstance(failure, OSError) else "it holds a character that no command may"
            return [fail("handshake", f"the command could not be started: {reason}", _BY_HAND)]
        talk = _Conversation(process)
        try:
            findings = await _converse(talk, launch, query)
            with suppress(TimeoutError):
                async with asyncio.timeout(_EXIT_SECONDS):
                    await talk.hang_up()
                    await process.wait()
        finally:
            await _stop(process)
        if findings[0].level is Level.FAIL:
            findings[0] = _with_stderr(findings[0], log, launch)
    if talk.stray is None:
        return findings
    fix = "Have whatever prints it, often a wrapper script or a shell's profile, write to stderr instead (>&2)."
    shown = launch.quote(talk.stray) or "an empty line"
    return [*findings, fail("stdout", f"it carries something other than the protocol: {shown}", fix)]


async def _converse(talk: _Conversation, launch: Launch, query: bool) -> list[Diagnostic]:
    findings = []
    started = time.monotonic()
    try:
        async with asyncio.timeout(launch.start_seconds):
            server = (await talk.ask("initialize", _HELLO))["serverInfo"]
            talk.send("notifications/initialized")
            tools = {tool["name"]: tool for tool in (await talk.ask("tools/list", {}))["tools"]}
        who = launch.quote(f"{server['name']} {server.get('version', '')}")
        findings.append(ok("handshake", f"{who} listed {len(tools)} tools in {time.monotonic() - started:.1f} s"))
        if server["name"] != NAME:
            findings.append(warn("handshake", f"that is not {NAME}", "`sql-helper config HOST` prints our entry."))
        elif query:
            choice = tools["run_read_query"]["inputSchema"]["properties"].get("database", {})
            findings += [await _query(talk, launch, name) for name in choice.get("enum", [None])]
    except TimeoutError:
        fix = f"A first start through uvx downloads packages, so try once more. {_BY_HAND}"
        findings.append(fail("handshake", f"no answer in {launch.start_seconds:g} s", fix))
    except _Ended:
        findings.append(fail("handshake", "the server's output ended or broke before its answer", _BY_HAND))
    except (LookupError, TypeError, AttributeError):
        findings.append(fail("handshake", "the answer is not that of an MCP server with tools", _BY_HAND))
    return findings


async def _query(talk: _Conversation, launch: Launch, database: str | None) -> Diagnostic:
    topic = f"query of {database}" if database else "query"
    fix = "Run `sql-helper doctor` with this entry's settings, which checks each step."
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            text, is_error = await _select_one(talk, database)
    except TimeoutError:
        return fail(topic, f"SELECT 1 got no answer in {_ANSWER_SECONDS} s", fix)
    if is_error:
        fault, _, step = for_a_person(text).partition("\nNext: ")
        return fail(topic, launch.quote(fault), launch.quote(step) or fix)
    return ok(topic, "the database answered")


async def _select_one(talk: _Conversation, database: str | None) -> tuple[str, bool]:
    """The final reply, and whether it is an error."""
    tool = "run_read_query"
    arguments: dict[str, object] = {"sql": "SELECT 1"}
    if database:
        arguments["database"] = database
    while True:
        result = await talk.ask("tools/call", {"name": tool, "arguments": arguments})
        text = result["content"][0]["text"]
        running = re.match(r'running.*?task_id="([^"]+)"', text, re.DOTALL)
        if not running:
            return text, bool(result.get("isError"))
        tool = "get_query_result"
        arguments = {"task_id": running[1], "wait_seconds": 5}


async def _start(launch: Launch, log: IO[bytes]) -> asyncio.subprocess.Process:
    return await asyncio.create_subprocess_exec(
        *launch.words,
        stdin=PIPE,
        stdout=PIPE,
        stderr=log,
        env=launch.env,
        cwd=launch.cwd,
        limit=_LONGEST_LINE,
        start_new_session=True,
    )


async def _stop(process: asyncio.subprocess.Process) -> None:
    """With its children, as a wrapper's would outlive it."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    with suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), _EXIT_SECONDS)


def _with_stderr(finding: Diagnostic, log: IO[bytes], launch: Launch) -> Diagnostic:
    said = [launch.quote(line) for line in _last_lines(log)]
    if not said:
        return finding
    return finding._replace(text="\n  ".join([f"{finding.text}. On stderr it said:", *said]))


def _last_lines(log: IO[bytes]) -> list[str]:
    length = log.seek(0, os.SEEK_END)
    start = log.seek(max(0, length - _LOG_TAIL_BYTES))
    lines = log.read().decode(errors="replace").splitlines()
    if start:
        # The first may begin inside a secret, which could then not be recognised and masked.
        lines = lines[1:]
    return [line for line in lines if line.strip()][-_LOG_LINES_SHOWN:]
