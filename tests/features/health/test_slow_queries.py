import asyncio

import pytest

from tests.support.client import serve


async def test_a_running_query_is_listed_and_a_long_one_is_a_finding(db, client, diagnose):
    pid = (await client("SELECT pg_sleep(60)", waits="Timeout")).get_server_pid()
    young = await diagnose(db.url, "slow_queries")
    assert young.startswith("no problems found in 1 of 3 checks") and f"running now:\n  pid {pid} " in young
    assert "pg_stat_statements is not installed" in young.gap("statement history")

    old = await diagnose(db.url, "slow_queries", running_seconds=0)
    assert "waiting on Timeout:PgSleep" in old.finding("1 query running")
    assert old.fix("1 query running") == [f"SELECT pg_cancel_backend({pid});"]


@pytest.mark.external
async def test_the_history_has_this_databases_statements_and_none_of_our_own(db, postgres, reader, diagnose):
    name, url = reader
    await db.execute(f"""
        CREATE SCHEMA "Ext"; CREATE EXTENSION pg_stat_statements SCHEMA "Ext";
        CREATE TABLE t (id int); GRANT ALL ON t TO {name}; GRANT CREATE ON DATABASE {db.name} TO {name}""")
    await db.execute((await diagnose(url, "slow_queries")).gap("statement history").partition("; fix: ")[2])
    await db.execute('SELECT "Ext".pg_stat_statements_reset()')
    await db.execute((await diagnose(url, "slow_queries")).gap("statement history").partition("; fix: ")[2])
    await asyncio.gather(*(db.execute("SELECT pg_sleep(0.5)") for _ in range(5)))
    await postgres.admin.execute("SELECT pg_sleep(0.1) AS elsewhere, 1")
    async with serve(url) as server:
        await server.call("describe_tables", tables=["t"])
        await server.read("SELECT pg_catalog.count(*) FROM t")
        await server.call("diagnose_database")
        reply = await server.call("diagnose_database", topic="slow_queries")
    assert "note: 1 statement slow on average" in reply.text and "not checked" not in reply.text
    top = [line.partition(": ")[2] for line in reply.text.partition("most total time")[2].split("\n")[1:]]
    assert top[0] == "SELECT pg_sleep($1)"
    rest = [sql for sql in top[1:] if not sql.startswith(("GRANT", 'SELECT "Ext"'))]
    assert rest == ["SELECT pg_catalog.count(*) FROM t"]


@pytest.mark.external
async def test_an_extension_that_is_not_preloaded_says_so(hosting, diagnose):
    with hosting.cluster(shared_preload_libraries="") as cluster:
        cluster.run_script("CREATE EXTENSION pg_stat_statements")
        gap = (await diagnose(cluster.url(), "slow_queries")).gap("statement history")
    assert "installed but not loaded" in gap and "shared_preload_libraries" in gap
