"""The HTTP server as its clients and its owner meet it."""

import asyncio
import json
import re
import signal
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from sql_helper import settings
from sql_helper.errors import Error
from sql_helper.server.app import open_server
from sql_helper.server.http import address, service
from sql_helper.server.http.access import Access
from tests.support.client import clean_environment, executable
from tests.support.proxy import proxied
from tests.support.reply import Reply
from tests.support.waiting import eventually

TOKEN = "a-token+for/the-tests-0123456789"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
LISTED = "https://app.example.com"
TRANSPORTS = "modern", "legacy", "sse"
ROUTES = ("POST", "/mcp"), ("GET", "/mcp"), ("DELETE", "/mcp"), ("GET", "/sse"), ("POST", "/messages/")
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
async def limited(db, **limits):
    """In this process, as the limits are not settings."""
    stopping, access = asyncio.Event(), Access(settings.Settings(http_token=TOKEN))
    with address.listen(address.parse("0")) as listener:
        async with open_server(settings.load(db.url)) as server, asyncio.TaskGroup() as tasks:
            tasks.create_task(service.serve(server, listener, access, stopping, service.SessionLimits(**limits)))
            try:
                async with web(f"http://127.0.0.1:{listener.getsockname()[1]}") as http:
                    yield http
            finally:
                stopping.set()


def web(url, headers=BEARER):
    return httpx2.AsyncClient(base_url=url, headers=JSON | headers, timeout=30, trust_env=False, verify=False)


@asynccontextmanager
async def sdk_client(url, transport, **options):
    async with web(url) as http:
        wire = (
            sse_client(f"{url}/sse", BEARER)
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
            headers |= {"Mcp-Name": params["name"]} if "name" in params else {}
        return await self.open("POST", self.path, headers, content=edit(json.dumps(frame(method, params))))

    async def answer(self, response):
        if response.headers.get("content-type") == "application/json":
            return json.loads(await response.aread())
        return json.loads(await next_data(self.lines or response.aiter_lines()))

    async def call(self, tool, edit=str, **arguments):
        answer = await self.answer(await self.send("tools/call", {"name": tool, "arguments": arguments}, edit))
        return Reply(answer["result"]["content"], answer["result"].get("isError", False))

    async def begin_sleeping(self):
        # The first report of progress is what makes a modern call send its headers.
        await self.send("tools/call", {"name": "run_read_query", "arguments": SLEEP, "_meta": {"progressToken": 1}})


async def awake(db):
    return not await db.sleepers()


@pytest.fixture(scope="module")
async def shared(shop, tmp_path_factory):
    values = {"http_hosts": "db.example.com", "http_origins": LISTED, "writes": "rows", "confirm": "always"}
    async with running(tmp_path_factory.mktemp("http"), shop.url, log_level="debug", **values) as server:
        yield server


@pytest.fixture(scope="module", autouse=True)
async def quiet_streams(shared):
    """Opened first and read last, so that the other tests run during the wait for a keep-alive."""
    async with web(shared.url) as http, AsyncExitStack() as stack:
        modern, legacy, old = [await stack.enter_async_context(Session(http, name)) for name in TRANSPORTS]
        listening = await modern.send("subscriptions/listen", {"notifications": {"resourcesListChanged": True}})
        yield listening.aiter_lines(), (await legacy.open("GET", "/mcp")).aiter_lines(), old.lines


@pytest.fixture
async def http(shared):
    async with web(shared.url) as client:
        yield client


@pytest.fixture
async def stranger(shared):
    async with web(shared.url, {}) as client:
        yield client


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_read_reports_progress_and_answers(shared, transport):
    reports = []

    async def note(progress, total, message):
        reports.append(message)

    async with sdk_client(shared.url, transport) as client:
        sql = "SELECT 'žluť 🐘' AS word FROM pg_sleep(1.3)"
        result = await client.call_tool("run_read_query", {"sql": sql}, progress_callback=note)
    assert result.content[0].text.endswith("word:text\nžluť 🐘")
    assert reports[0].startswith("running")


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_write_happens_only_if_the_person_approves(shared, shop, transport):
    await shop.execute(f"CREATE TABLE asked_{transport} (n int)")
    answers = [True, False]

    async def person(context, question):
        assert f"asked_{transport}" in question.message
        return types.ElicitResult(action="accept", content={"approve": answers.pop()})

    write = {
        "sql": f"INSERT INTO asked_{transport} VALUES ($1::numeric)",
        "params": [1.25],
        "idempotency_key": transport,
    }
    async with sdk_client(shared.url, transport, elicitation_callback=person) as client:
        assert (await client.call_tool("execute_write", write)).content[0].text.startswith("declined")
        assert (await client.call_tool("execute_write", write)).content[0].text.startswith("committed")
    assert await shop.rows(f"SELECT n FROM asked_{transport}") == [(1,)]


async def test_a_task_outlives_its_session_and_is_found_on_any_transport(http):
    async with Session(http, "sse") as first:
        started = await first.call("start_long_query", sql="SELECT 7 FROM pg_sleep(0.2)")
    for transport in TRANSPORTS:
        async with Session(http, transport) as session:
            assert (await session.call("get_query_result", **started.next_call)).rows == [["7"]]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_number_keeps_all_its_digits(http, transport):
    digits = "0.12345678901234567890123"
    async with Session(http, transport) as session:
        reply = await session.call(
            "run_read_query", lambda body: body.replace("0.5", digits), sql="SELECT $1::numeric", params=[0.5]
        )
    assert reply.rows == [[digits]]


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_session_survives_bad_bodies(http, transport):
    bodies = {
        400: [
            lambda body: body.replace("WORD", r"\ud800"),
            lambda body: body.replace('"id": 1', r'"id": "\ud800"'),
            lambda body: body.encode().replace(b"WORD", b"\xff"),
            lambda body: body[:-1],
            lambda body: f"[{body}]",
        ],
        413: [lambda body: body + " " * (4 << 20), lambda body: in_chunks(body + " " * (4 << 20))],
    }
    call = {"name": "run_read_query", "arguments": {"sql": "SELECT 'WORD'"}}
    async with Session(http, transport) as session:
        for status, edits in bodies.items():
            assert [(await session.send("tools/call", call, edit)).status_code for edit in edits] == [status] * len(
                edits
            )
        # Inside a string of JSON, a lone surrogate gets past the SDK's parser.
        write = {"sql": "DELETE FROM customers WHERE email = $1", "idempotency_key": "k", "params": r'["\ud800"]'}
        assert (await session.call("execute_write", **write)).code == "invalid_argument"
        assert (await session.call("run_read_query", lambda body: body.ljust(4 << 20), sql="SELECT 1")).rows == [["1"]]


async def in_chunks(text):
    yield text.encode()


@pytest.mark.parametrize(("method", "path"), ROUTES)
async def test_every_route_wants_the_token_in_the_header_alone(http, stranger, method, path):
    for wrong in None, "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN, b"Bearer \xff":
        response = await stranger.request(method, path, headers={"Authorization": wrong} if wrong else {})
        assert (response.status_code, response.headers["www-authenticate"].split()[0]) == (401, "Bearer")
    response = await stranger.request(method, path, params={"token": TOKEN})
    assert response.status_code == 401 and "in the URL" in response.text
    for query in {"access_token": "another"}, {"anything": TOKEN}, {"session_id": TOKEN}:
        response = await http.request(method, path, params=query)
        assert response.status_code == 400 and "in the URL" in response.text


@pytest.mark.parametrize(("method", "path"), [*ROUTES, ("GET", "/healthz")])
async def test_every_route_checks_host_and_origin(http, method, path):
    response = await http.request(method, path, headers={"Host": "other.example.com"})
    assert response.status_code == 421 and "SQL_HELPER_HTTP_HOSTS" in response.text
    for origin in "https://other.example.com", "http://localhost:1", "null":
        response = await http.request(method, path, headers={"Origin": origin})
        assert response.status_code == 403 and "SQL_HELPER_HTTP_ORIGINS" in response.text
        assert "access-control-allow-origin" not in response.headers


async def test_a_listed_host_and_the_servers_own_origin_are_served(http):
    headers = {"Host": "db.example.com", "Origin": "https://db.example.com"}
    response = await http.post("/mcp/", json=frame("initialize", INITIALIZE), headers=headers)
    assert response.status_code == 200 and "access-control-allow-origin" not in response.headers


async def test_cors_is_open_to_a_listed_origin_only(http, stranger):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,mcp-name"}
    allowed = await stranger.options("/mcp", headers=asking | {"Origin": LISTED})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (204, LISTED)
    assert allowed.headers["access-control-allow-headers"] == "authorization,mcp-name"
    assert (await stranger.options("/mcp", headers=asking | {"Origin": LISTED + ".net"})).status_code == 403
    for client, status in (http, 200), (stranger, 401):
        response = await client.post("/mcp", json=frame("initialize", INITIALIZE), headers={"Origin": LISTED})
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (status, LISTED)
        assert "Mcp-Session-Id" in response.headers["access-control-expose-headers"]


async def test_health_needs_no_token_and_other_paths_point_the_way(http, stranger):
    health = await stranger.get("/healthz")
    assert (health.status_code, health.text, health.headers.get("server")) == (200, "ok\n", None)
    lost = await stranger.get("/.well-known/oauth-protected-resource")
    assert lost.status_code == 404 and "/mcp" in lost.text
    assert (await http.post("/sse")).status_code == 405


async def test_the_log_holds_no_token_query_string_or_body(shared, http):
    await http.get(f"/{TOKEN}")
    await http.post("/mcp", params={"token": TOKEN})
    await http.post("/messages/?session_id=private", json={})
    async with Session(http, "sse") as session:
        await http.post(session.path, json={"private": 1})
        await session.call("diagnose_database", topic="locks")
    await eventually(lambda: "tool=diagnose_database" in shared.log.read_text())
    assert not re.search("0123456789|private|session_id", shared.log.read_text())


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_client_that_leaves_stops_its_call(http, shop, transport):
    async with Session(http, transport) as session:
        await session.begin_sleeping()
        await eventually(shop.sleepers)
        if transport == "legacy":
            assert (await http.delete("/mcp", headers=session.headers)).status_code == 200
    await eventually(lambda: awake(shop))


async def test_an_idle_session_is_cleared_and_its_call_stopped(db):
    async with limited(db, idle_seconds=1) as http:
        async with Session(http, "legacy") as session:
            await session.begin_sleeping()
            await eventually(db.sleepers)
        await eventually(lambda: awake(db))
        assert (await http.post("/mcp", json=frame("ping", {}), headers=session.headers)).status_code == 404


async def test_sessions_are_capped_until_one_ends(db):
    async def status(method, path, **request):
        async with http.stream(method, path, **request) as response:
            return response.status_code

    async def has_room_for_sse():
        return await status("GET", "/sse") == 200

    async with limited(db, most=1) as http:
        async with Session(http, "sse"), Session(http, "legacy") as legacy:
            assert await status("GET", "/sse") == 503
            assert await status("POST", "/mcp", json=frame("initialize", INITIALIZE)) == 503
        await http.delete("/mcp", headers=legacy.headers)
        assert await status("POST", "/mcp", json=frame("initialize", INITIALIZE)) == 200
        await eventually(has_room_for_sse)


async def test_sigterm_stops_every_backend_answers_calls_and_ends_streams(db, tmp_path):
    async def all_asleep():
        return await db.sleepers() == 4

    async with running(tmp_path, db.url) as server, web(server.url) as http, AsyncExitStack() as stack:
        modern, legacy, old = [await stack.enter_async_context(Session(http, name)) for name in TRANSPORTS]
        await modern.call("start_long_query", **SLEEP)
        await legacy.begin_sleeping()
        await old.begin_sleeping()
        unanswered = asyncio.create_task(modern.send("tools/call", {"name": "run_read_query", "arguments": SLEEP}))
        streams = [
            await legacy.open("GET", "/mcp"),
            await modern.send("subscriptions/listen", {"notifications": {"resourcesListChanged": True}}),
        ]
        await eventually(all_asleep)
        server.process.terminate()
        assert await asyncio.wait_for(server.process.wait(), 10) == 0
        await eventually(lambda: awake(db))
        assert (await modern.answer(await unanswered))["error"]["message"] == "The server is stopping."
        for stream in streams:
            await stream.aread()  # raises if the stream was cut
    assert len(server.log.read_text().splitlines()) == 1


async def test_sigint_ends_a_server_with_no_stdin_and_a_silent_database(db, tmp_path):
    without_stdin = sys.executable, "-c", "import os, sys; os.close(0); os.execv(sys.argv[1], sys.argv[1:])"
    file = tmp_path / "settings.toml"
    async with proxied(db.url) as proxy:
        file.write_text(f'http_token = "{TOKEN}"\n[databases.main]\nurl = "{proxy.url}"')
        async with (
            running(tmp_path, "--config", file, launcher=without_stdin, http_token="") as server,
            web(server.url) as http,
            Session(http, "sse") as session,
        ):
            await session.begin_sleeping()
            await eventually(db.sleepers)
            proxy.silent = True
            server.process.send_signal(signal.SIGINT)
            assert await asyncio.wait_for(server.process.wait(), 10) == 0


def refused_start(where, **values):
    command = [executable(), "--http", where]
    ended = subprocess.run(command, env=environment(**values), capture_output=True, text=True, timeout=60)
    assert ended.returncode == 1 and ended.stderr.startswith("invalid_setting: ")
    return ended.stderr


def test_it_does_not_start_without_a_token():
    assert "SQL_HELPER_HTTP_TOKEN=$(openssl rand -hex 32)" in refused_start("0")


def test_a_busy_port_is_named(shared):
    where = shared.url.removeprefix("http://")
    complaint = refused_start(where, http_token=TOKEN)
    assert f"cannot listen on {where}" in complaint and "give --http another" in complaint


@pytest.mark.parametrize("token", ["hunter2", "hunter2 with spaces in it", "hunter2-žluťoučký-kůň", " " * 20])
def test_a_poor_token_is_refused_and_not_shown(token):
    with pytest.raises(Error, match="openssl rand") as raised:
        Access(settings.Settings(http_token=token))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "meant"),
    [("80", "127.0.0.1:80"), (":80", "127.0.0.1:80"), ("0.0.0.0:80", "0.0.0.0:80"), ("[::1]:80", "[::1]:80")],
)
def test_an_address_is_loopback_unless_it_names_a_host(text, meant):
    assert str(address.parse(text)) == meant


@pytest.mark.parametrize("text", ["", "localhost", "65536", "::1:80", "postgresql://reader:hunter2@db:5432"])
def test_a_bad_address_is_refused_and_not_shown(text):
    with pytest.raises(Error, match=r"\[HOST:\]PORT") as raised:
        address.parse(text)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("entry", "accepted", "refused"),
    [
        ("", "localhost LOCALHOST:80 127.0.0.1:1 [::1]:1", "localhost.example 127.0.0.1.example 0.0.0.0 a@localhost"),
        ("DB.example", "db.example db.example:8000 db.example. localhost", "a.db.example db.example.net db.example,a"),
        ("db.example:8000", "db.example:8000", "db.example db.example:8001"),
        ("db.example:443", "db.example db.example:443", "db.example:8000"),
        ("db.example:*", "db.example db.example:1", "example"),
        ("https://db.example/mcp/", "db.example", "https://db.example"),
        ("2001:db8::1", "[2001:db8::1]:8000", "[2001:db8::2]"),
    ],
)
def test_host_entries(entry, accepted, refused):
    access = Access(settings.Settings(http_token=TOKEN, http_hosts=entry))
    assert list(filter(access.accepts_host, f"{accepted} {refused}".split())) == accepted.split()


@pytest.mark.parametrize(
    ("entry", "accepted", "refused"),
    [
        ("", "", "http://localhost null"),
        ("https://App.example/", "https://app.example", "http://app.example https://app.example:1 app.example"),
        ("https://app.example:443", "https://app.example", "https://a.app.example"),
        ("app.example", "https://app.example", "http://app.example"),
        ("localhost:3000", "http://localhost:3000 https://localhost:3000", "http://localhost http://127.0.0.1:3000"),
        ("http://localhost:*", "http://localhost http://localhost:5173", "https://localhost"),
        ("chrome-extension://abc", "chrome-extension://abc", "chrome-extension://abd"),
    ],
)
def test_origin_entries(entry, accepted, refused):
    access = Access(settings.Settings(http_token=TOKEN, http_origins=entry))
    assert list(filter(access.lists_origin, f"{accepted} {refused}".split())) == accepted.split()


@pytest.mark.parametrize("field", ["http_hosts", "http_origins"])
@pytest.mark.parametrize("entry", ["*", "https://*.example", "a b", "https://reader:hunter2@app.example"])
def test_an_entry_that_could_never_match_stops_start_up(field, entry):
    with pytest.raises(Error, match=field.upper()) as raised:
        Access(settings.Settings(http_token=TOKEN, **{field: entry}))
    assert "hunter2" not in str(raised.value)


async def test_quiet_streams_get_keep_alives(quiet_streams):
    for lines in quiet_streams:
        assert await anext(line async for line in lines if line.startswith(": ping"))
