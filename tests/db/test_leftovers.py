"""One call leaves nothing for the next, or for a pooler's other clients."""

import secrets

import asyncpg
import pytest

from tests.support.bouncer import bounced
from tests.support.client import serve

OBJECTS = """
CREATE TABLE orders AS SELECT generate_series(1, 100) AS id;
CREATE SEQUENCE counter;
CREATE TABLE audited (id int);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
    EXECUTE 'SET work_mem = ''77MB'''; EXECUTE 'SELECT pg_advisory_lock(1)'; EXECUTE 'CREATE TEMP TABLE orders ()';
    RETURN NEW;
END$$;
CREATE TRIGGER audit BEFORE INSERT ON audited FOR EACH ROW EXECUTE FUNCTION audit();
"""
WRITES = [
    "CREATE TEMP TABLE orders AS SELECT * FROM orders WHERE id <= 3",
    "SELECT nextval('counter')",
    "SELECT nextval('counter'); SELECT 1 / (random() * 0)::int",
    "INSERT INTO audited VALUES (1)",
    "DO $$BEGIN SET work_mem = '77MB'; EXECUTE 'SELECT pg_advisory_lock(1)'; LISTEN news; END$$",
]
STATE = """
SELECT (SELECT count(*) FROM orders), current_setting('work_mem'), current_setting('TimeZone'),
    (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()),
    (SELECT count(*) FROM pg_listening_channels())"""


async def check_each_write(server, also=None):
    before = (await server.read(STATE)).rows
    assert before[0][2] == "Asia/Tokyo"
    for sql in WRITES:
        for dry_run in False, True:
            reply = await server.call("execute_write", sql=sql, idempotency_key=secrets.token_hex(8), dry_run=dry_run)
            assert reply.is_error == ("random" in sql), reply.text
            if also:
                await also()
            assert (await server.read(STATE)).rows == before, sql
            assert "not yet defined" in (await server.read("SELECT currval('counter')")).text, sql


async def test_nothing_reaches_the_next_call(db):
    await db.execute(OBJECTS)
    async with serve(db.url, env={"PGTZ": "Asia/Tokyo"}, writes="all", confirm="off", max_connections=1) as server:
        await check_each_write(server)
        await server.call(
            "execute_write", sql="SET app.tenant = '5'; INSERT INTO orders VALUES (0)", idempotency_key="k"
        )
        assert (await server.read("SELECT current_setting('app.tenant', true)")).rows == [[None]]


async def test_ordinary_writes_keep_their_connection(db):
    await db.execute(OBJECTS)
    async with serve(db.url, writes="all") as server:
        backend = (await server.read("SELECT pg_backend_pid(), current_setting('application_name')")).rows
        for sql in WRITES[:4]:
            await server.call("execute_write", sql=sql, idempotency_key=sql)
        assert (await server.read("SELECT pg_backend_pid(), current_setting('application_name')")).rows == backend


@pytest.mark.external
async def test_nothing_reaches_a_poolers_other_clients(db):
    await db.execute(OBJECTS)
    settings = {"env": {"PGTZ": "Asia/Tokyo"}, "writes": "all", "confirm": "off"}
    async with bounced(db.url, 1) as url, serve(url, **settings) as server:
        other = await asyncpg.connect(url, statement_cache_size=0, server_settings={"TimeZone": "UTC"})
        before = await other.fetchrow(STATE)

        async def is_untouched():
            assert await other.fetchrow(STATE) == before
            with pytest.raises(asyncpg.ObjectNotInPrerequisiteStateError):
                await other.fetchval("SELECT lastval()")

        await check_each_write(server, is_untouched)
        await other.close()
