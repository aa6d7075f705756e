"""Pgpool-II, which passes for a direct connection and sends statements of one transaction to different servers."""

import signal

import pytest

from tests.support.bouncer import pgpooled
from tests.support.client import serve
from tests.support.standby import follow
from tests.support.waiting import eventually

pytestmark = pytest.mark.external

OBJECTS = """
CREATE TABLE t (id serial PRIMARY KEY, n int); INSERT INTO t (n) VALUES (1);
CREATE FUNCTION nap() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN 1; END';
CREATE FUNCTION f() RETURNS bool STABLE RETURN true; CREATE VIEW v AS SELECT f();
"""
SLEEPERS = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"


@pytest.fixture(scope="module")
def pair(hosting):
    with hosting.cluster() as primary, hosting.cluster() as standby:
        primary.run_script(OBJECTS)
        follow(standby, primary)
        yield primary, standby


@pytest.fixture(params=[{}, {"disable_load_balance_on_write": "off", "statement_level_load_balance": "on"}])
async def url(pair, request):
    async with pgpooled(*pair, **request.param) as through:
        yield through


def sleepers(pair):
    return "".join(cluster.run_script(SLEEPERS) for cluster in pair)


async def test_a_read_has_its_timeout_and_its_errors(pair, url):
    async with serve(url, query_timeout_seconds=1) as server:
        for _ in range(3):
            reply = await server.read("SELECT current_setting('statement_timeout'), n FROM t WHERE id = $1", params=[1])
            assert reply.rows == [["1s", "1"]]
            assert (await server.read("SELECT 1 / (n - 1) FROM t")).code == "invalid_value"
            assert "SELECT ▶m FROM t" in (await server.read("SELECT m FROM t")).text
        assert (await server.read("SELECT nap()")).code == "timeout"
    assert not sleepers(pair)


@pytest.mark.parametrize("ending", ["cancel", "exit", "kill"])
async def test_a_statement_does_not_outlive_its_call_or_the_server(pair, url, ending):
    async with serve(url, long_query_timeout_seconds=4 if ending == "kill" else 600) as server:
        task = (await server.call("start_long_query", sql="SELECT nap()")).next_call
        await eventually(lambda: sleepers(pair))
        if ending == "cancel":
            # Pgpool-II pauses for a second at each server, so the reply may come before the statement has stopped.
            assert (await server.call("cancel_query", **task)).text.startswith("cancel")
            await eventually(lambda: not sleepers(pair))
            assert (await server.read("SELECT 1")).rows == [["1"]]
        elif ending == "kill":
            server.process.send_signal(signal.SIGKILL)
    await eventually(lambda: not sleepers(pair))


async def test_every_tool_works(pair, url, tmp_path):
    async with serve(url, writes="all", export_dir=tmp_path, confirm="off") as server:
        for n in range(2):
            for tool, arguments in [
                ("search_schema", {}),
                ("describe_tables", {"tables": ["t", "v"]}),
                ("review_sql", {"sql": "SELECT * FROM t WHERE n = $1; ALTER TABLE t ADD a int"}),
                ("diagnose_database", {}),
                ("run_read_query", {"sql": "SELECT generate_series(1, 1e9::int) WHERE $1 IS NULL", "params": [None]}),
                ("export_query", {"sql": "TABLE t", "file_name": f"{n}.csv"}),
                *(
                    ("execute_write", {"sql": sql, "idempotency_key": f"{tmp_path}{n}{sql}"[-200:]})
                    for sql in ("INSERT INTO t (n) VALUES (2)", "CREATE TEMP TABLE x ()", "DO 'BEGIN END'", "VACUUM t")
                ),
            ]:
                reply = await server.call(tool, **arguments)
                assert not reply.is_error and not reply.text.startswith("running"), (tool, arguments, reply.text)
        assert (await server.read("TABLE v")).rows == [["t"]]
        pair[0].run_script("CREATE OR REPLACE FUNCTION f() RETURNS bool STABLE RETURN pg_try_advisory_lock(1)")
        await eventually(lambda: "advisory" in pair[1].run_script("SELECT pg_get_functiondef('f'::regproc)"))
        assert (await server.read("TABLE v")).code == "not_read_only"
        assert not any(cluster.run_script("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'") for cluster in pair)
        pair[0].run_script("CREATE OR REPLACE FUNCTION f() RETURNS bool STABLE RETURN true; DELETE FROM t WHERE id > 1")
