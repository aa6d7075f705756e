"""The limits on kept results, made small. The server runs in this process, as they are not settings."""

import asyncio
import re
from contextlib import asynccontextmanager

from mcp import Client

from sql_helper.jobs.registry import Capacity
from sql_helper.server.app import open_server
from sql_helper.settings import load
from tests.support.client import serve
from tests.support.waiting import eventually


@asynccontextmanager
async def limited(db, **capacity):
    async with open_server(load(db.url), Capacity(**capacity)) as server, Client(server) as client:

        async def status(task_id, **more):
            result = await client.call_tool("get_query_result", {"task_id": task_id, **more})
            return result.content[0].text.partition("\n\n")[0]

        async def finished(megabytes):
            sql = f"SELECT repeat('x', 999) FROM generate_series(1, {megabytes * 1000})"
            result = await client.call_tool("start_long_query", {"sql": sql})
            task_id = re.search('task_id="(.*?)"', result.content[0].text)[1]
            await status(task_id)
            return task_id

        yield finished, status


async def test_a_task_stops_at_its_limit_and_keeps_the_rows_so_far(shop):
    async with limited(shop, task_bytes=3 << 20) as (finished, status):
        last = await status(await finished(9), offset=3144)
    assert last.startswith("rows 3145-3145 of more than 3145\n")
    assert "the limit is 3 MB" in last


async def test_the_least_recently_used_result_makes_room(shop):
    async with limited(shop, total_bytes=10 << 20) as (finished, status):
        first, second = await finished(3), await finished(3)
        await status(first)
        third = await finished(5)
        assert [(await status(task))[:4] for task in (first, second, third)] == ["rows", "unkn", "rows"]
        assert "10 MB for all tasks together" in await status(await finished(30))


async def test_an_unread_outcome_outlasts_later_reads(db):
    await db.execute("CREATE TABLE t (n int)")
    async with serve(db.url, writes="rows", wait_seconds=1) as server:
        slow = "INSERT INTO t SELECT 1 FROM pg_sleep(1.2) RETURNING n"
        write = await server.call("execute_write", sql=slow, idempotency_key="k")
        read = await server.call("start_long_query", sql="SELECT repeat('x', 900) FROM generate_series(1, 1000)")
        await eventually(lambda: db.value("SELECT count(*) FROM t"))
        for number in range(210):
            await server.settle(await server.read(f"SELECT repeat('x', 900), {number} FROM generate_series(1, 300)"))
        assert (await server.call("get_query_result", **write.next_call)).rows == [["1"]]
        assert " of 1000" in (await server.call("get_query_result", **read.next_call)).status


async def test_an_unused_result_expires(shop):
    async with limited(shop, idle_seconds=0.05) as (finished, status):
        task = await finished(1)

        async def expired():
            await asyncio.sleep(0.2)  # asking counts as a use
            return (await status(task)).startswith("unknown_task")

        await eventually(expired)
