"""One person cannot take what everyone needs."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

import pytest

from sql_helper.jobs.registry import Capacity
from tests.support.bouncer import bounced
from tests.support.http import INITIALIZE, SLEEP, Session, frame, web
from tests.support.proxy import proxied
from tests.support.waiting import eventually

CANCEL_REQUEST = (80877102).to_bytes(4)
ALL_IDLE = (
    "SELECT bool_and(state = 'idle') FROM pg_stat_activity WHERE datname = $1 AND application_name ~ '^sql-helper'"
)
EITHER_WAY = pytest.mark.parametrize("is_pooled", [False, pytest.param(True, marks=pytest.mark.external)])


@asynccontextmanager
async def people(url, issuer):
    async with web(url, issuer.bearer("alice")) as first, web(url, issuer.bearer("bob")) as second:
        yield Session(first, "modern"), Session(second, "modern")


async def asleep(db, count):
    async def are_there():
        return await db.sleepers() == count

    return await eventually(are_there)


async def settled(session, tool, **arguments):
    reply = await session.call(tool, **arguments)
    if reply.status.startswith("running"):
        return await session.call("get_query_result", **reply.next_call, wait_seconds=10)
    return reply


@pytest.mark.parametrize(("size", "share"), [(8, 4), (3, 1), (2, 1)])
async def test_a_person_gets_half_the_pool(serving, issuer, db, size, share):
    async with serving(db.url, wait_seconds=0, max_connections=size) as url, people(url, issuer) as (alice, bob):
        tasks = [await alice.call("run_read_query", **SLEEP) for _ in range(10)]
        await asleep(db, share)
        assert (await settled(bob, "run_read_query", sql="SELECT 1")).rows == [["1"]]
        last = await alice.call("get_query_result", **tasks[-1].next_call)
        assert "waiting for a free connection slot" in last.status and await db.sleepers() == share
        for task in reversed(tasks):
            await alice.call("cancel_query", **task.next_call)
        assert (await settled(alice, "run_read_query", sql="SELECT 2")).rows == [["2"]]


async def test_a_person_who_waits_for_a_slot_does_not_hold_up_the_shared_schema(serving, issuer, shop):
    async with serving(wait_seconds=0) as url, people(url, issuer) as (alice, bob):
        for _ in range(6):
            await alice.call("run_read_query", **SLEEP)
        await asleep(shop, 4)
        await alice.call("search_schema", search="orders")
        assert "customers" in (await settled(bob, "search_schema", search="customers")).text


async def test_long_queries_leave_room_for_others_and_for_short_ones(serving, issuer, db):
    async with serving(db.url, Capacity(queued=16)) as url, people(url, issuer) as (alice, bob):
        codes = [(await alice.call("start_long_query", **SLEEP)).code for _ in range(5)]
        assert codes == [None] * 4 + ["busy"]
        await asleep(db, 2)
        assert (await settled(bob, "start_long_query", sql="SELECT 1")).rows == [["1"]]
        assert (await alice.call("run_read_query", sql="SELECT 2")).rows == [["2"]]


async def test_a_person_gets_a_quarter_of_the_calls(serving, issuer, db):
    async with serving(db.url, Capacity(unfinished=8), wait_seconds=0) as url, people(url, issuer) as (alice, bob):
        assert [(await alice.call("run_read_query", **SLEEP)).code for _ in range(3)] == [None, None, "busy"]
        assert (await settled(bob, "run_read_query", sql="SELECT 1")).rows == [["1"]]


@pytest.mark.parametrize("capacity", [Capacity(finished=4), Capacity(memory_bytes=20_000)])
async def test_a_persons_results_push_out_their_own(serving, issuer, db, capacity):
    paged = {"sql": "SELECT generate_series(1, 500)"}
    async with serving(db.url, capacity) as url, people(url, issuer) as (alice, bob):
        bobs = await bob.call("run_read_query", **paged)
        alices = [await alice.call("run_read_query", **paged) for _ in range(20)]
        assert (await bob.call("get_query_result", **bobs.next_call)).rows[0] == ["101"]
        assert (await alice.call("get_query_result", **alices[0].next_call)).code == "unknown_task"


def megabytes(count):
    return {"sql": f"SELECT repeat('x', 1023) FROM generate_series(1, {count * 1024})"}


async def test_results_that_a_person_leaves_unread_do_not_take_the_room_of_others(serving, issuer, db):
    async with serving(db.url, Capacity(total_bytes=24 << 20)) as url, people(url, issuer) as (alice, bob):
        bobs = await bob.call("run_read_query", **megabytes(3))
        alices = await alice.call("start_long_query", **megabytes(30))
        await eventually(lambda: db.value(ALL_IDLE, db.name))
        assert not (await bob.call("get_query_result", **bobs.next_call)).is_error
        assert "not kept" not in (await bob.call("run_read_query", **megabytes(5))).status
        assert "12 MB for all of your tasks" in (await alice.call("get_query_result", **alices.next_call)).status


async def test_a_lack_of_memory_drops_no_result_that_is_on_disk(serving, issuer, db):
    async with serving(db.url, Capacity(memory_bytes=20_000)) as url, people(url, issuer) as (alice, bob):
        bobs = await bob.call("run_read_query", **megabytes(3))
        for _ in range(20):
            await alice.call("run_read_query", sql="SELECT generate_series(1, 500)")
        assert not (await bob.call("get_query_result", **bobs.next_call)).is_error


async def test_a_persons_sessions_push_out_their_own(serving, issuer):
    async with AsyncExitStack() as stack:
        url = await stack.enter_async_context(serving(limits={"most": 4, "most_for_a_person": 2}))
        alice, bob = [await stack.enter_async_context(web(url, issuer.bearer(sub))) for sub in ("alice", "bob")]
        bobs = await stack.enter_async_context(Session(bob, "legacy"))
        alices = [await stack.enter_async_context(Session(alice, "legacy")) for _ in range(6)]
        assert [await session.status() for session in (bobs, *alices)] == [200, 404, 404, 404, 404, 200, 200]
        for session in alices[-2:]:
            await session.open("GET", "/mcp")
            await stack.enter_async_context(Session(alice, "sse"))
        assert (await alice.post("/mcp", json=frame("initialize", INITIALIZE))).status_code == 503
        assert (await alice.get("/sse")).status_code == 503
        for transport in "legacy", "sse":
            async with Session(bob, transport) as session:
                assert (await session.call("run_read_query", sql="SELECT 1")).rows == [["1"]]


@EITHER_WAY
async def test_the_name_costs_no_round_trip_and_ends_with_its_transaction(serving, issuer, db, is_pooled):
    names = "SELECT application_name FROM pg_stat_activity WHERE datname = $1"
    async with AsyncExitStack() as stack:
        direct = await stack.enter_async_context(bounced(db.url, 2)) if is_pooled else db.url
        proxy = await stack.enter_async_context(proxied(f"{direct}?sslmode=disable"))
        url = await stack.enter_async_context(serving(proxy.url))
        alice, bob = await stack.enter_async_context(people(url, issuer))
        sql = "SELECT current_setting('application_name')"
        assert (await alice.call("run_read_query", sql=sql)).rows[0][0].startswith("sql-helper alice")
        before = proxy.round_trips
        assert (await bob.call("run_read_query", sql=sql)).rows[0][0].startswith("sql-helper bob")
        assert proxy.round_trips == before + 1
        assert not any("bob" in name for (name,) in await db.rows(names, db.name))


@EITHER_WAY
async def test_a_named_statement_is_found_to_be_stopped(serving, issuer, db, is_pooled):
    async with AsyncExitStack() as stack:
        direct = await stack.enter_async_context(bounced(db.url, 4)) if is_pooled else db.url
        proxy = await stack.enter_async_context(proxied(direct))
        proxy.withholds = CANCEL_REQUEST
        url = await stack.enter_async_context(serving(proxy.url, wait_seconds=0))
        http = await stack.enter_async_context(web(url, issuer.bearer(email="ž" * 80)))
        session = await stack.enter_async_context(Session(http, "modern"))
        tasks = [await session.call("run_read_query", **SLEEP) for _ in range(2)]
        await asleep(db, 2)
        for left, task in zip((1, 0), tasks, strict=True):
            await session.call("cancel_query", **task.next_call)
            assert await db.sleepers() == left


async def test_a_statement_outside_a_transaction_is_named_too(serving, issuer, db):
    await db.execute("CREATE TABLE t (n int)")
    waiting = "SELECT application_name FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock'"
    write = {"sql": "CREATE INDEX CONCURRENTLY ON t (n)", "idempotency_key": "k"}
    async with serving(db.url, writes="all") as url, people(url, issuer) as (alice, _), db.connect() as other:
        await other.execute("BEGIN; INSERT INTO t VALUES (1)")
        building = asyncio.create_task(alice.call("execute_write", **write))
        assert await eventually(lambda: db.value(waiting, db.name)) == "sql-helper alice"
        await other.execute("COMMIT")
        assert not (await building).is_error
