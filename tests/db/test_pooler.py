import asyncio

import asyncpg
import pytest

from tests.support.bouncer import bounced
from tests.support.client import serve
from tests.support.waiting import eventually

pytestmark = pytest.mark.external


async def test_reads_tasks_cancelling_and_writes(shop):
    async with (
        bounced(shop.url, 4) as url,
        serve(url, writes="all", lock_timeout_seconds=2, wait_seconds=0.5) as server,
    ):
        sql = "SELECT method, {} FROM payments ORDER BY payment_id LIMIT 3"
        replies = await asyncio.gather(*(server.read(sql.format(n)) for n in range(40)))
        assert [(await server.settle(reply)).rows[0][1] for reply in replies] == [str(n) for n in range(40)]
        assert (
            "more than 10000" in (await server.settle(await server.read("SELECT generate_series(1, 1e9::int)"))).status
        )
        task = (await server.call("start_long_query", sql="SELECT pg_sleep(600)")).next_call
        await eventually(shop.sleepers)
        await server.call("cancel_query", **task)

        async def stopped():
            return not await shop.sleepers()

        await eventually(stopped)
        for word in "committed", "replayed":
            for key, sql in (
                ("a", "UPDATE products SET price = price + 1 WHERE product_id = 1"),
                ("b", "VACUUM products"),
            ):
                assert (
                    await server.settle(await server.call("execute_write", sql=sql, idempotency_key=key))
                ).text.startswith(word)
        async with shop.connect() as holder:
            await holder.execute("BEGIN; LOCK categories")
            assert f"pid {holder.get_server_pid()}" in (await server.settle(await server.read("TABLE categories"))).text
        for tool, arguments in [
            ("describe_tables", {"tables": ["orders"]}),
            ("review_sql", {"sql": "SELECT * FROM orders WHERE order_id = $1"}),
            ("diagnose_database", {}),
        ]:
            assert not (await server.settle(await server.call(tool, **arguments))).is_error
        assert not server.log()


async def test_no_setting_of_ours_reaches_another_client(shop):
    state = """SELECT array_agg(name || setting ORDER BY name), (SELECT count(*) FROM pg_prepared_statements),
               pg_backend_pid() FROM pg_settings WHERE name !~ '^plpgsql'"""
    async with bounced(shop.url, 1) as url, serve(url + "?schema=public", writes="all") as server:
        other = await asyncpg.connect(url, statement_cache_size=0)
        before = await other.fetchrow(state)
        await server.read("SELECT method FROM payments LIMIT 1")
        await server.call("search_schema")
        reply = await server.call("execute_write", sql="SET work_mem = '77MB'; CREATE TABLE t ()", idempotency_key="k")
        assert reply.text.startswith("committed")
        after = await other.fetchrow(state)
        assert (set(after[0]) ^ set(before[0]), after[1:]) == (set(), before[1:])
        await other.close()
