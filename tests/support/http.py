"""Starts the HTTP server, and talks to it as clients of each transport do."""

import asyncio
import json
import re
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from sql_helper import settings
from sql_helper.server.app import open_server
from sql_helper.server.http import address, service
from sql_helper.server.http.access import Access
from sql_helper.server.http.sessions import SessionLimits
from sql_helper.server.http.signin.resource import open_sign_in
from tests.support.client import clean_environment, executable
from tests.support.reply import Reply
from tests.support.waiting import eventually

TOKEN = "a-token+for/the-tests-0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
TRANSPORTS = "modern", "legacy", "sse"
CLIENT = {"name": "tests", "version": "1"}
INITIALIZE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": CLIENT}
MODERN = "2026-07-28"
SLEEP = {"sql": "SELECT pg_sleep(60)"}


@dataclass
class Running:
    url: str
    process: asyncio.subprocess.Process
    log: Path


def environment(**values):
    return clean_environment() | {f"SQL_HELPER_{name.upper()}": str(value) for name, value in values.items()}


@asynccontextmanager
async def running(folder, *args, launcher=(), **values):
    log = folder / "log"
    with log.open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *(*launcher, executable(), "--http", "0", *args),
            env=environment(**{"http_token": TOKEN} | values),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        found = await eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()), 60)
        yield Running(found[0], process, log)
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await asyncio.wait_for(process.wait(), 10)
    assert "Traceback" not in log.read_text()


@asynccontextmanager
async def in_process(config, capacity=None, **limits):
    """For limits that are not settings. Gives the URL."""
    stopping, access = asyncio.Event(), Access(config.settings)
    signing_in = open_sign_in(config) if config.settings.oauth_issuer else nullcontext()
    with address.listen(address.parse("0")) as listener:
        async with open_server(config, capacity) as server, signing_in as sign_in, asyncio.TaskGroup() as tasks:
            tasks.create_task(service.serve(server, listener, access, stopping, SessionLimits(**limits), sign_in))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                stopping.set()


@asynccontextmanager
async def limited(db, **limits):
    config = replace(settings.load(db.url), settings=settings.Settings(http_token=TOKEN))
    async with in_process(config, **limits) as url, web(url) as http:
        yield http


def web(url, headers=BEARER):
    return httpx2.AsyncClient(base_url=url, headers=JSON | headers, timeout=30, trust_env=False, verify=False)


@asynccontextmanager
async def sdk_client(url, transport, headers=BEARER, **options):
    async with web(url, headers) as http:
        wire = (
            sse_client(f"{url}/sse", headers)
            if transport == "sse"
            else streamable_http_client(f"{url}/mcp", http_client=http)
        )
        async with Client(wire, mode=MODERN if transport == "modern" else "legacy", **options) as client:
            yield client


def frame(method, params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


async def next_data(lines):
    async for line in lines:
        if line.startswith("data: "):
            return line.removeprefix("data: ")
    raise AssertionError("the stream ended")


class Session:
    """A bare client of any transport, which can send what an SDK would not and leave without a word."""

    def __init__(self, http, transport):
        self.http, self.transport = http, transport
        self.path, self.headers, self.lines = "/mcp", {}, None
        self._streams = AsyncExitStack()

    async def __aenter__(self):
        if self.transport == "sse":
            self.lines = (await self.open("GET", "/sse")).aiter_lines()
            self.path = await next_data(self.lines)
        if self.transport != "modern":
            response = await self.send("initialize", INITIALIZE)
            await self.answer(response)
            self.headers = {name: value for name, value in response.headers.items() if name == "mcp-session-id"}
            initialized = {"jsonrpc": "2.0", "method": "notifications/initialized"}
            await self.http.post(self.path, json=initialized, headers=self.headers)
        return self

    async def __aexit__(self, *_):
        await self._streams.aclose()

    async def open(self, method, path, headers=None, **request):
        stream = self.http.stream(method, path, headers=self.headers | (headers or {}), **request)
        return await self._streams.enter_async_context(stream)

    async def send(self, method, params, edit=str):
        headers = {}
        if self.transport == "modern":
            meta = {types.PROTOCOL_VERSION_META_KEY: MODERN, types.CLIENT_CAPABILITIES_META_KEY: {}}
            params = params | {"_meta": meta | params.get("_meta", {})}
            headers = {"Mcp-Protocol-Version": MODERN, "Mcp-Method": method}
            name = params.get("name") or params.get("uri")
            headers |= {"Mcp-Name": name} if name else {}
        return await self.open("POST", self.path, headers, content=edit(json.dumps(frame(method, params))))

    async def answer(self, response):
        if response.headers.get("content-type") == "application/json":
            return json.loads(await response.aread())
        return json.loads(await next_data(self.lines or response.aiter_lines()))

    async def request(self, method, **params):
        return await self.answer(await self.send(method, params))

    async def call(self, tool, edit=str, **arguments):
        answer = await self.answer(await self.send("tools/call", {"name": tool, "arguments": arguments}, edit))
        return Reply(answer["result"]["content"], answer["result"].get("isError", False))

    async def status(self):
        """Of a ping in this session."""
        return (await self.http.post(self.path, json=frame("ping", {}), headers=self.headers)).status_code

    async def begin_sleeping(self):
        # The first report of progress is what makes a modern call send its headers.
        await self.send("tools/call", {"name": "run_read_query", "arguments": SLEEP, "_meta": {"progressToken": 1}})
