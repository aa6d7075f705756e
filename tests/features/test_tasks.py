import re
import sys

import psutil
import pytest

from tests.support.client import serve
from tests.support.waiting import eventually

SLEEP = "SELECT pg_sleep(600)"


@pytest.fixture(scope="module")
async def hasty(shop):
    async with serve(shop.url, wait_seconds=0.2) as server:
        yield server


async def sleeping(db, count):
    async def holds():
        return await db.sleepers() == count

    await eventually(holds)


async def test_a_slow_read_becomes_a_task_and_keeps_its_limit(hasty):
    first = await hasty.read("SELECT generate_series(1, 20000) FROM pg_sleep(1)")
    assert re.match(r"running for [\d.]+ s; 0 rows so far", first.status)
    page = await hasty.call("get_query_result", **first.next_call, wait_seconds=40)
    assert page.status.startswith("rows 1-100 of more than 10000")
    assert (await hasty.call("get_query_result", **first.next_call)).text == page.text


async def test_a_failed_task_keeps_its_error(hasty):
    task = (await hasty.read("SELECT 1 / (g - 1) FROM generate_series(1, 1) g, pg_sleep(0.6)")).next_call
    assert [(await hasty.call("get_query_result", **task, wait_seconds=40)).code for _ in range(2)] == [
        "invalid_value"
    ] * 2
    assert (await hasty.call("cancel_query", **task)).text.startswith("already failed")


async def test_an_unknown_task_says_what_to_do(hasty):
    for tool in "get_query_result", "cancel_query":
        reply = await hasty.call(tool, task_id="nope")
        assert reply.code == "unknown_task"
        assert "send the same call again" in reply.text


async def test_any_page_of_a_long_result(hasty):
    task = (
        await hasty.call("start_long_query", sql="SELECT g, md5(g::text) FROM generate_series(1, 500000) g")
    ).next_call
    for offset in 499_998, 0, 250_000:
        page = await hasty.call("get_query_result", **task, offset=offset, max_rows=2, wait_seconds=50)
        assert [row[0] for row in page.rows] == [str(offset + 1), str(offset + 2)]
        assert "of 500000" in page.status
    assert "past the 500000" in (await hasty.call("get_query_result", **task, offset=500_000)).status


@pytest.mark.parametrize("cancel", ["cancel_query", "notification"])
@pytest.mark.parametrize(
    "sql", [SLEEP, "SELECT CASE WHEN g % 5000 = 0 THEN pg_sleep(1) END FROM generate_series(1, 1e6) g"]
)
async def test_cancelling_stops_the_backend_when_no_connection_can_be_opened(db, cancel, sql):
    role = f"{db.name}_one"
    await db.execute(f"CREATE ROLE {role} LOGIN PASSWORD 'p' CONNECTION LIMIT 1")
    async with serve(db.url_for(role, "p")) as server:
        request = server.begin("start_long_query" if cancel == "cancel_query" else "run_read_query", sql=sql)
        await sleeping(db, 1)
        if cancel == "cancel_query":
            task = (await server.finish(request)).next_call
            assert (await server.call("cancel_query", **task)).text.startswith("cancelled")
            assert (await server.call("get_query_result", **task)).code == "cancelled"
        else:
            server.send({"method": "notifications/cancelled", "params": {"requestId": request}})

        async def idle():
            return await db.rows("SELECT state FROM pg_stat_activity WHERE usename = $1", role) == [("idle",)]

        await eventually(idle)
        assert (await server.read("SELECT 1")).rows == [["1"]]


async def test_a_flood_of_narrow_rows_is_cancelled_and_its_connection_kept(db):
    async with serve(db.url, max_connections=1) as server:
        backend = (await server.read("SELECT pg_backend_pid()")).rows
        assert "more than" in (await server.read("SELECT generate_series(1, 2000000000)")).status
        assert (await server.read("SELECT pg_backend_pid()")).rows == backend


async def test_giving_up_on_a_poll_leaves_the_task_running(hasty, shop):
    task = (await hasty.call("start_long_query", sql=SLEEP)).next_call
    poll = hasty.begin("get_query_result", **task, wait_seconds=30)
    await sleeping(shop, 1)
    hasty.send({"method": "notifications/cancelled", "params": {"requestId": poll}})
    assert (await hasty.call("get_query_result", **task)).status.startswith("running")
    await hasty.call("cancel_query", **task)
    await sleeping(shop, 0)


async def test_long_queries_queue_and_never_starve_a_short_read(db):
    async with serve(db.url, max_connections=4) as server:
        tasks = [(await server.call("start_long_query", sql=SLEEP)).next_call for _ in range(2 + 64)]
        assert (await server.call("start_long_query", sql=SLEEP)).code == "busy"
        await sleeping(db, 2)
        assert (await server.read("SELECT 1")).rows == [["1"]]
        assert "slot" in (await server.call("get_query_result", **tasks[2], wait_seconds=0)).status
        await server.call("cancel_query", **tasks[-1])
        await server.call("cancel_query", **tasks[-2])
        assert (await server.call("start_long_query", sql="SELECT nothing_here")).code == "unknown_column"
        assert (await server.call("start_long_query", sql="SELECT setseed(0)")).code == "not_read_only"
        await server.call("cancel_query", **tasks[0])

        async def next_one_started():
            return "waiting" not in (await server.call("get_query_result", **tasks[2], wait_seconds=0)).status

        await eventually(next_one_started)


async def test_a_wait_for_a_lock_and_its_timeout_name_the_holder(db):
    await db.execute("CREATE TABLE held ()")
    async with serve(db.url, wait_seconds=0.5, lock_timeout_seconds=3) as server, db.connect() as holder:
        pid = await holder.fetchval("SELECT pg_backend_pid()")
        await holder.execute("BEGIN; LOCK held")
        await server.settle(await server.read("SELECT 1"))
        waiting = await server.read("TABLE held")
        assert f"waiting for a lock held by pid {pid}" in waiting.status
        failed = await server.settle(waiting)
    assert failed.code == "timeout"
    for fact in "SQL_HELPER_LOCK_TIMEOUT_SECONDS", f"pid {pid}", "idle in transaction":
        assert fact in failed.text


async def test_a_timeout_names_its_setting(db):
    async with serve(db.url, query_timeout_seconds=0.5, long_query_timeout_seconds=0.7) as server:
        assert "0.5 s, the limit set by SQL_HELPER_QUERY_TIMEOUT_SECONDS" in (await server.read(SLEEP)).text
        reply = await server.settle(await server.call("start_long_query", sql=SLEEP))
        assert "0.7 s, the limit set by SQL_HELPER_LONG_QUERY_TIMEOUT_SECONDS" in reply.text
        await sleeping(db, 0)


async def test_the_owners_stricter_timeout_is_kept(db):
    await db.execute(f'ALTER DATABASE "{db.name}" SET statement_timeout = 500')
    async with serve(db.url) as server:
        assert "this role's statement_timeout" in (await server.read(SLEEP)).text


async def test_progress_is_sent_only_to_a_caller_that_asked(server):
    call = {"name": "run_read_query", "arguments": {"sql": "SELECT pg_sleep(2.5)"}}
    silent = server.begin(call["name"], **call["arguments"])
    await server.request("tools/call", call | {"_meta": {"progressToken": "mine"}})
    await server.finish(silent)
    reports = [note["params"] for note in server.notifications if note["method"] == "notifications/progress"]
    assert {report["progressToken"] for report in reports} == {"mine"}
    assert reports[0]["progress"] < reports[1]["progress"]
    assert reports[0]["message"].startswith("running")


if sys.platform == "linux":

    async def test_the_spool_has_no_name_on_disk(shop, tmp_path):
        async with serve(shop.url, env={"TMPDIR": str(tmp_path)}) as server:
            await server.settle(await server.call("start_long_query", sql="SELECT generate_series(1, 500000)"))
            links = [path.readlink() for path in type(tmp_path)(f"/proc/{server.pid}/fd").iterdir()]
            assert [link for link in links if link.parent == tmp_path]
            assert not list(tmp_path.iterdir())

    async def test_a_full_disk_is_a_clear_error(shop):
        async with serve(shop.url) as server:
            psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (1_500_000, 1_500_000))
            reply = await server.settle(await server.call("start_long_query", sql="SELECT generate_series(1, 900000)"))
            assert reply.code == "disk_error"
            assert "TMPDIR" in reply.text
            assert (await server.read("SELECT 1")).rows == [["1"]]
