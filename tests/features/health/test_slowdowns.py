import asyncio

import pytest

from tests.support.client import serve

QUERY = "SELECT * FROM posts WHERE user_id = 5;"
STEADY = "SELECT count(*) FROM posts WHERE id < 500;"


@pytest.fixture
async def quick_history(db):
    await db.execute("""
        CREATE EXTENSION pg_stat_statements;
        CREATE TABLE posts AS SELECT g AS id, g AS user_id FROM generate_series(1, 150000) g;
        CREATE INDEX quick ON posts (user_id); ANALYZE posts""")
    await db.execute(QUERY * 2000 + STEADY * 10)


@pytest.mark.external
async def test_a_watch_sees_what_is_slower_than_its_history(db, quick_history):
    await db.execute("DROP INDEX quick")
    async with serve(db.url) as server:
        watching = asyncio.create_task(server.call("diagnose_database", topic="slow_queries", seconds=1.5))
        while not watching.done():
            await db.execute(QUERY * 3)
    text = watching.result().text
    assert "times slower than it was: SELECT * FROM posts WHERE user_id = $1" in text
    assert "It reads more pages" in text and "wait events, of" in text
    assert "count(*)" not in text.partition("watched:")[2]


@pytest.mark.external
async def test_a_later_call_compares_with_an_earlier_one_even_across_a_reset(db, quick_history):
    async with serve(db.url) as server:
        first = await server.call("diagnose_database")
        await db.execute("DROP INDEX quick; SELECT pg_stat_statements_reset()")
        await db.execute(QUERY * 10)
        second = await server.call("diagnose_database")
    assert "not checked: slowdowns: there is no earlier call" in first.text
    assert second.text.count("slower than it was") == 1 and "not checked" not in second.text


async def test_a_watch_counts_waits_without_the_extension(db, client, diagnose):
    await db.execute("CREATE TABLE t ()")
    await client("BEGIN; LOCK t")
    await client("TABLE t", waits="Lock")
    found = await diagnose(db.url, "slow_queries", seconds=0.2)
    assert "Lock:relation 100%" in found.finding("1.0 sessions waited for locks")
    assert "not installed" in found.gap("slowdowns")


async def test_a_watch_is_at_most_a_minute_and_does_not_keep_other_diagnoses_waiting(db):
    async with serve(db.url, wait_seconds=1) as server:
        assert "0 to 60" in (await server.call("diagnose_database", seconds=61)).text
        running = await server.call("diagnose_database", seconds=60)
        assert (await server.settle(await server.call("diagnose_database", topic="locks"))).text.startswith(
            "no problems"
        )
        assert "cancelled" in (await server.call("cancel_query", **running.next_call)).text
