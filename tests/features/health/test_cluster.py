"""The findings that concern a whole server, each on one of its own."""

import asyncio
import os
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

from sql_helper.demo import binaries
from tests.support.standby import follow
from tests.support.waiting import eventually

_SOME_WAL = "CREATE TABLE filler AS SELECT generate_series(1, 50000) AS id"


async def test_a_server_short_of_connections_cache_and_autovacuum(hosting, database_of, diagnose):
    with hosting.cluster(max_connections="13", shared_buffers="1MB", autovacuum="off") as cluster:
        own = await database_of(cluster)
        assert (await diagnose(own.url)).startswith("1 finding,")
        await own.execute("""
            CREATE TABLE big WITH (fillfactor = 10) AS SELECT repeat('x', 800) FROM generate_series(1, 1000);
            DO $$ BEGIN FOR n IN 1..150 LOOP PERFORM count(*) FROM big; END LOOP; END $$""")
        async with AsyncExitStack() as stack:
            for _ in range(9):
                await stack.enter_async_context(own.connect())
            found = await diagnose(own.url, until="cache hits are")
    assert "9 of role postgres, idle" in found.finding("critical: the server has 10 of 10 connections")
    assert "\npublic.big: " in found.finding("with shared_buffers 1MB")
    assert found.finding("warning: autovacuum is off")


async def test_wraparound(hosting, database_of, diagnose):
    # Otherwise autovacuum would put it right at once.
    with hosting.cluster(autovacuum_freeze_max_age="2000000000", autovacuum_naptime="1h") as cluster:
        cluster.stop()
        # The server's own copy of the programs, which its account can reach.
        started_as = (cluster.data_dir / "postmaster.opts").read_text().partition(' "')[0]
        owner = cluster.data_dir.stat()
        account = {"user": owner.st_uid, "group": owner.st_gid} if os.name == "posix" and not os.geteuid() else {}
        # The first id of a segment of pg_xact, which needs no file to exist.
        reset = [binaries.program(Path(started_as).parent, "pg_resetwal"), "-x", str(1536 << 20), cluster.data_dir]
        subprocess.run(reset, check=True, capture_output=True, cwd=cluster.data_dir.parent, **account)
        cluster.start()
        own = await database_of(cluster)
        found = await diagnose(own.url)
        assert "database postgres: oldest transaction id is 1,610," in found.finding("critical: 75% of the way")
        await own.execute(*found.fix("wraparound"))
        left = (await diagnose(own.url)).finding("wraparound")
    assert "database postgres" not in left and "database template1" in left


async def test_a_slot_that_nobody_drains(cluster, database_of, diagnose):
    own = await database_of(cluster)
    await own.execute("SELECT pg_create_physical_replication_slot('forgotten', true)")
    await own.execute(_SOME_WAL)
    assert (await diagnose(own.url)).startswith("no problems found\n")
    assert "forgotten: no consumer, keeps " in (await diagnose(own.url, slot_bytes=1 << 20)).finding("1 stale")

    await own.execute("ALTER SYSTEM SET max_slot_wal_keep_size = 0")
    cluster.run_script(
        "SELECT pg_reload_conf();" + "INSERT INTO filler VALUES (1); SELECT pg_switch_wal(); CHECKPOINT;" * 3
    )
    found = await diagnose(own.url)
    assert "its WAL is lost" in found.finding("1 stale replication slot")
    await own.execute(*found.fix("stale"))
    assert await own.rows("TABLE pg_replication_slots") == []


async def test_a_standby_that_falls_behind(hosting, cluster, database_of, diagnose):
    primary = await database_of(cluster)
    await primary.execute("CREATE TABLE t (id serial); CREATE ROLE plain LOGIN PASSWORD 'secret'")
    with hosting.cluster(max_standby_streaming_delay="-1") as second:
        follow(second, cluster)
        standby = await database_of(second)
        await eventually(lambda: primary.value("SELECT replay_lsn IS NOT NULL FROM pg_stat_replication"))
        healthy = await diagnose(standby.url)
        assert healthy.startswith("no problems found in 12 of 14") and "standby" in healthy.gap("unused indexes")
        assert (await diagnose(primary.url)).startswith("no problems found\n")
        assert "pg_read_all_stats" in (await diagnose(primary.url_for("plain", "secret"))).gap("replication lag")

        async with standby.connect() as report:
            await report.execute("BEGIN; TABLE t")
            await primary.execute(f"TRUNCATE t; {_SOME_WAL}")
            await diagnose(primary.url, until="replication lag on 1 standby", replication_bytes=1 << 20)
            await diagnose(
                standby.url, until="this standby is behind", replication_seconds=0, replication_bytes=1 << 20
            )

        async with primary.connect() as migration:
            await migration.execute("BEGIN; LOCK t; SELECT pg_switch_wal()")
            replayed = "SELECT FROM pg_locks WHERE relation = 't'::regclass AND mode = 'AccessExclusiveLock'"
            await eventually(lambda: standby.rows("SELECT FROM pg_class WHERE relname = 'filler'"))
            await eventually(lambda: standby.rows(replayed))
            read = asyncio.create_task(standby.execute("TABLE t"))
            found = await diagnose(standby.url, "locks", until="blocks 1 session")
            assert "on the primary" in found and "pg_terminate_backend" not in found
            await migration.execute("INSERT INTO t DEFAULT VALUES; COMMIT")
            await read

        await standby.execute("SELECT pg_wal_replay_pause()")
        await standby.execute(*(await diagnose(standby.url)).fix("replay is paused"))
        cluster.stop()
        await diagnose(standby.url, until="not streaming")
