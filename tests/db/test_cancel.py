from contextlib import AsyncExitStack

import pytest

from tests.support.bouncer import bounced
from tests.support.client import serve
from tests.support.proxy import proxied
from tests.support.waiting import eventually

CANCEL_REQUEST = (80877102).to_bytes(4)


@pytest.mark.parametrize("is_pooled", [False, pytest.param(True, marks=pytest.mark.external)])
async def test_a_statement_ends_though_a_proxy_drops_the_cancel_request(db, is_pooled):
    async with AsyncExitStack() as stack:
        url = await stack.enter_async_context(bounced(db.url, pool_size=4)) if is_pooled else db.url
        proxy = await stack.enter_async_context(proxied(url))
        proxy.withholds = CANCEL_REQUEST
        server = await stack.enter_async_context(serve(proxy.url, wait_seconds=0))
        unwanted, _ = [await server.read(f"SELECT pg_sleep({seconds})") for seconds in (60, 61)]

        async def both_run():
            return await db.sleepers() == 2

        await eventually(both_run)
        await server.call("cancel_query", **unwanted.next_call)
        [(left,)] = await db.rows(
            "SELECT query FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = $1", db.name
        )
        assert "61" in left
        assert (await server.settle(await server.read("SELECT 1"))).rows == [["1"]]
