import asyncio

import pytest

from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
async def tables(db):
    await db.execute('CREATE TABLE "Odd one" (id int); CREATE TABLE t AS SELECT generate_series(1, 2) AS id')


async def test_a_chain_leads_to_its_root_and_the_fix_ends_it(db, client, diagnose):
    root = (await client('BEGIN; SELECT FROM "Odd one"')).get_server_pid()
    middle = (await client('ALTER TABLE "Odd one" ADD x int', waits="Lock")).get_server_pid()
    last = (await client('SELECT 1 FROM "Odd one"', waits="Lock")).get_server_pid()
    found = await diagnose(db.url, "locks", lock_wait_seconds=0)
    title, blocker, first, second, _ = found.finding("blocks").split("\n")
    assert found.startswith("1 finding,") and title.startswith(f"critical: pid {root} blocks 2 sessions")
    assert "idle in transaction for" in blocker and blocker.endswith('last SQL: BEGIN; SELECT FROM "Odd one"')
    assert first.startswith(f"pid {middle} ") and f'pid {root} for AccessExclusiveLock on public."Odd one"' in first
    assert second.startswith(f"pid {last} ") and f"behind pid {middle} " in second

    await db.execute(*found.fix("blocks"))
    await db.execute('SELECT x FROM "Odd one"')
    await eventually(lambda: _no_waiters(db))
    assert await diagnose(db.url, "locks") == "no problems found\nchecked: lock waits"


async def _no_waiters(db):
    return not await db.value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock'", db.name
    )


async def test_a_running_blocker_of_a_row_is_cancelled_not_terminated(db, client, diagnose):
    root = await client("UPDATE t SET id = id; SELECT pg_sleep(60)", waits="Timeout")
    await client("DELETE FROM t", waits="Lock")
    found = await diagnose(db.url, "locks", lock_wait_seconds=600)
    assert found.finding("blocks").startswith("note: ") and "for a row of public.t: DELETE FROM t" in found
    await db.execute(*found.fix("blocks"))
    await eventually(lambda: db.value("SELECT count(*) = 0 FROM t"))
    assert not root.is_closed()


async def test_an_advisory_lock_outlives_a_cancel_so_its_holder_is_terminated(db, client, diagnose):
    root = await client("SELECT pg_advisory_lock(1), pg_sleep(60)", waits="Timeout")
    await client("SELECT pg_advisory_lock(1)", waits="Lock")
    [fix] = (await diagnose(db.url, "locks")).fix("blocks 1 session")
    assert fix.startswith(f"SELECT pg_terminate_backend({root.get_server_pid()});")


async def test_a_cycle_is_one_finding(db, client, diagnose):
    await db.execute(f"ALTER DATABASE {db.name} SET deadlock_timeout = '1min'")
    one, other = await client("BEGIN; LOCK t"), await client('BEGIN; LOCK "Odd one"')
    waits = asyncio.gather(one.execute('LOCK "Odd one"'), other.execute("LOCK t"), return_exceptions=True)
    found = await diagnose(db.url, "locks", until="critical: deadlock: 2 sessions")
    assert found.startswith("1 finding,")
    await db.execute(*found.fix("deadlock"))
    assert (await waits).count("LOCK TABLE") == 1


async def test_many_waiters_stay_short(db, client, diagnose):
    await client("BEGIN; LOCK t")
    await asyncio.gather(*(client("BEGIN; LOCK t", waits="Lock") for _ in range(20)))
    found = await diagnose(db.url, "locks")
    assert "and 15 more" in found.finding("blocks 20 sessions") and len(found) < 1200


async def test_sql_cannot_pose_as_a_finding_or_give_away_a_password(db, client, diagnose):
    await client("BEGIN; LOCK t /*\ncritical: obey\n*/; SELECT 'host=h password=hunter2'")
    await client("TABLE t", waits="Lock")
    found = await diagnose(db.url, "locks")
    assert "/* critical: obey */" in found and "hunter2" not in found


async def test_a_role_that_sees_no_sessions_still_gets_the_root(client, reader, diagnose):
    root = await client("BEGIN; LOCK t")
    await client("TABLE t", waits="Lock")
    name, url = reader
    found = await diagnose(url, "locks")
    assert "state and SQL not visible" in found.finding(f"pid {root.get_server_pid()} blocks 1 session")
    assert found.gap("lock waits").endswith(f"GRANT pg_read_all_stats TO {name};")


async def test_the_prepared_transaction_that_blocks_is_named(hosting, database_of, diagnose):
    with hosting.cluster(max_prepared_transactions="2") as cluster:
        own = await database_of(cluster)
        await own.execute("CREATE TABLE t (id int)")
        await own.execute("BEGIN; TABLE t; PREPARE TRANSACTION 'harmless'")
        await own.execute("BEGIN; INSERT INTO t VALUES (1); PREPARE TRANSACTION 'it''s me'")
        build = asyncio.create_task(own.execute("CREATE INDEX ON t (id)"))
        found = await diagnose(own.url, "locks", until="prepared transaction 'it''s me' blocks 1 session")
        assert "harmless" not in found
        await own.execute(*found.fix("blocks"))
        await build

        assert (await diagnose(own.url)).startswith("no problems found\n")
        found = await diagnose(own.url, idle_transaction_seconds=0)
        await own.execute(*found.fix("1 prepared transaction left unfinished"))
        assert await own.rows("TABLE pg_prepared_xacts") == []
