"""Idle connections, with the pool's minutes shortened."""

import asyncio

from sql_helper import dsn
from sql_helper.db import pool
from sql_helper.db.limits import Lane, Limits, Timeout
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Query
from tests.support.waiting import eventually

LIMITS = Limits(Lane.SHORT, Timeout(10, "the test"), Timeout(10, "the test"))
OURS = "SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND application_name = 'sql-helper'"


async def test_one_idle_connection_outlasts_the_others(db, monkeypatch):
    async def is_open(count):
        return count == await db.value(OURS, db.name)

    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.05)
    connections = pool.Pool(dsn.parse(db.url), password_command=(), size=4)
    async with connections.session(Purpose.READ, LIMITS) as first, connections.session(Purpose.READ, LIMITS) as second:
        await first.send(Query("SELECT"))
        await second.send(Query("SELECT"))
        assert await is_open(2)
    await eventually(lambda: is_open(1))
    await asyncio.sleep(4 * pool.IDLE_SECONDS)
    assert await is_open(1)
    monkeypatch.setattr(pool, "LAST_IDLE_SECONDS", 0.05)
    await eventually(lambda: is_open(0))
    await connections.close(1)
