"""The HTTP server as its clients and its owner meet it."""

import asyncio
import re
import signal
import subprocess
import sys
from contextlib import AsyncExitStack

import pytest
from mcp import types

from sql_helper import settings
from sql_helper.errors import Error
from sql_helper.server.http import address
from sql_helper.server.http.access import Access
from tests.support.client import executable
from tests.support.http import (
    INITIALIZE,
    SLEEP,
    TOKEN,
    TRANSPORTS,
    Session,
    environment,
    frame,
    limited,
    running,
    sdk_client,
    web,
)
from tests.support.proxy import proxied
from tests.support.waiting import eventually

LISTED = "https://app.example.com"
ROUTES = ("POST", "/mcp"), ("GET", "/mcp"), ("DELETE", "/mcp"), ("GET", "/sse"), ("POST", "/messages/")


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
    await eventually(lambda: awake(shop))
    if transport == "legacy":
        assert (await session.call("run_read_query", sql="SELECT 1")).rows == [["1"]]


async def test_deleting_a_session_stops_its_call(http, shop):
    async with Session(http, "legacy") as session:
        await session.begin_sleeping()
        await eventually(shop.sleepers)
        assert (await http.delete("/mcp", headers=session.headers)).status_code == 200
        await eventually(lambda: awake(shop))


async def test_dropped_clients_do_not_fill_the_pool(http, shop):
    async def is_full():
        return await shop.sleepers() == 7

    async with AsyncExitStack() as stack:
        for _ in range(7):
            await (await stack.enter_async_context(Session(http, "legacy"))).begin_sleeping()
        await eventually(is_full)
    async with Session(http, "legacy") as session:
        assert (await session.call("run_read_query", sql="SELECT 1")).rows == [["1"]]


async def test_a_task_runs_on_when_a_wait_for_it_is_dropped(http, shop):
    async with Session(http, "legacy") as session:
        task = (await session.call("start_long_query", sql="SELECT 7 FROM pg_sleep(1)")).next_call
        await session.send("tools/call", {"name": "get_query_result", "arguments": task})
    async with Session(http, "legacy") as session:
        assert (await session.call("get_query_result", **task)).rows == [["7"]]


@pytest.mark.parametrize(
    ("slow_step", "is_kept"), [("INSERT ON t", False), ("UPDATE ON sql_helper.write_ledger", True)]
)
async def test_a_dropped_write_is_stopped_unless_it_is_committing(db, tmp_path, slow_step, is_kept):
    async def has_ended():
        return not await db.open_transactions()

    await db.execute(
        """CREATE TABLE t (n int);
        CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(2); RETURN NULL; END'"""
    )
    write = {"name": "execute_write", "arguments": {"sql": "INSERT INTO t VALUES (1)", "idempotency_key": "k"}}
    async with running(tmp_path, db.url, writes="rows") as server, web(server.url) as http:
        async with Session(http, "legacy") as session:
            await session.call("execute_write", sql="DELETE FROM t WHERE n = 0", idempotency_key="makes the ledger")
            await db.execute(f"CREATE TRIGGER nap AFTER {slow_step} FOR EACH ROW EXECUTE FUNCTION nap()")
            await session.send("tools/call", write)
            await eventually(db.sleepers)
        await eventually(has_ended)
        assert await db.value("SELECT count(*) FROM t") == is_kept


async def test_an_idle_session_is_cleared(db):
    async with limited(db, idle_seconds=0.2) as http, Session(http, "legacy") as session:
        await asyncio.sleep(1)
        assert await session.status() == 404


async def test_the_session_that_has_been_idle_longest_gives_way(db):
    async with limited(db, most=3) as http, AsyncExitStack() as stack:
        listening, used, unused = [await stack.enter_async_context(Session(http, "legacy")) for _ in range(3)]
        await listening.open("GET", "/mcp")
        assert await used.status() == 200
        async with Session(http, "legacy") as new:
            assert [await session.status() for session in (listening, used, unused, new)] == [200, 200, 404, 200]
        for _ in range(20):
            assert (await http.post("/mcp", json=frame("initialize", INITIALIZE))).status_code == 200
        assert await listening.status() == 200


async def test_sessions_in_use_are_capped_until_one_ends(db):
    async def status(method, path, **request):
        async with http.stream(method, path, **request) as response:
            return response.status_code

    async def has_room_for_sse():
        return await status("GET", "/sse") == 200

    async with limited(db, most=1) as http:
        async with Session(http, "sse"), Session(http, "legacy") as legacy:
            await legacy.open("GET", "/mcp")
            assert await status("GET", "/sse") == 503
            assert await status("POST", "/mcp", json=frame("initialize", INITIALIZE)) == 503
            async with Session(http, "modern") as modern:
                assert (await modern.call("run_read_query", sql="SELECT 1")).rows == [["1"]]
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
