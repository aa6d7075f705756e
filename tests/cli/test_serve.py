"""However the server ends, nothing of it goes on running."""

import asyncio
import signal
import sys

import pytest

from tests.support.client import serve
from tests.support.proxy import proxied
from tests.support.waiting import eventually

SLEEP = "SELECT pg_sleep(600)"
ENDINGS = {
    "closed stdin": lambda process: process.stdin.close(),
}
if sys.platform != "win32":
    ENDINGS |= {
        "SIGTERM": lambda process: process.send_signal(signal.SIGTERM),
        "SIGHUP": lambda process: process.send_signal(signal.SIGHUP),
        "SIGINT": lambda process: process.send_signal(signal.SIGINT),
        "broken stdout": lambda process: process._transport.get_pipe_transport(1).close(),
    }


async def start_two_sleepers(server, db):
    await server.call("start_long_query", sql=SLEEP)
    server.begin("run_read_query", sql=SLEEP)

    async def both():
        return await db.sleepers() == 2

    await eventually(both)


async def none_left(db):
    async def gone():
        return not await db.sleepers() and not await db.open_transactions()

    await eventually(gone)


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_ending_stops_every_query(db, ending):
    async with serve(db.url) as server:
        await start_two_sleepers(server, db)
        ENDINGS[ending](server.process)
        assert await asyncio.wait_for(server.process.wait(), 10) == 0
        await none_left(db)
        assert not server.log()


@pytest.mark.parametrize("ending", ENDINGS)
async def test_an_ending_does_not_wait_for_a_silent_database(db, ending):
    async with proxied(db.url) as proxy, serve(proxy.url) as server:
        await start_two_sleepers(server, db)
        proxy.silent = True
        ENDINGS[ending](server.process)
        assert await asyncio.wait_for(server.process.wait(), 10) == 0
        assert not server.log()


if sys.platform != "win32":  # PostgreSQL on Windows cannot check for a lost client

    async def test_postgres_notices_a_killed_server(db):
        async with serve(db.url) as server:
            await start_two_sleepers(server, db)
            server.process.kill()
            await none_left(db)
