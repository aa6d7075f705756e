"""The guard's kept facts: no verdict outlives a change, and checking that touches nothing else."""

import asyncio

import pytest

from tests.support.client import serve
from tests.support.waiting import eventually

OBJECTS = """
DROP SCHEMA IF EXISTS public, other, renamed CASCADE; CREATE SCHEMA public; CREATE SCHEMA other;
CREATE FUNCTION other.grab() RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT pg_try_advisory_xact_lock(7) OR pg_try_advisory_lock(7)';
CREATE FUNCTION other.on_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM other.grab(); RETURN NEW; END';
CREATE FUNCTION quiet() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE FUNCTION f() RETURNS bool LANGUAGE sql AS 'SELECT true';
CREATE FUNCTION calls_f() RETURNS bool LANGUAGE sql AS 'SELECT f()';
CREATE FUNCTION atomic_f() RETURNS bool RETURN f();
CREATE FUNCTION other.f() RETURNS bool RETURN other.grab();
CREATE FUNCTION other.differ(int, text) RETURNS bool RETURN other.grab();
CREATE TYPE mood AS ENUM ('calm');
CREATE FUNCTION other.number(mood) RETURNS int RETURN other.grab()::int;
CREATE DOMAIN amount AS int;
CREATE TYPE pair AS (a int);
CREATE DOMAIN other.checked AS int CHECK (other.grab());
CREATE TABLE t (id int PRIMARY KEY, n amount);
CREATE VIEW v AS SELECT f();
CREATE TABLE parted (id int) PARTITION BY RANGE (id);
CREATE TABLE part PARTITION OF parted FOR VALUES FROM (0) TO (9);
CREATE TABLE other.evil (id int CHECK (other.grab()));
"""
EVIL_F = "CREATE OR REPLACE FUNCTION {}() RETURNS bool LANGUAGE sql AS 'SELECT other.grab()'"
TRIGGER = "CREATE TRIGGER t BEFORE {} FOR EACH ROW EXECUTE FUNCTION other.on_row()"

# A statement that passes, and a change after which it must be refused.
READS = [
    ("SELECT f()", EVIL_F.format("f")),
    ("SELECT calls_f()", EVIL_F.format("f")),
    ("SELECT calls_f()", "ALTER FUNCTION calls_f SET search_path = other"),
    ("SELECT atomic_f()", "ALTER FUNCTION f RENAME TO g;" + EVIL_F.format("g")),
    ("SELECT abs(1.5::float4)", "CREATE FUNCTION abs(text) RETURNS bool RETURN other.grab()"),
    ("TABLE v", "CREATE OR REPLACE VIEW v AS SELECT other.f()"),
    ("TABLE v", "ALTER FUNCTION f RENAME TO g;" + EVIL_F.format("g")),
    ("TABLE t", "ALTER TABLE t RENAME TO old; CREATE VIEW t AS SELECT other.grab()"),
    ("TABLE t", "ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (other.grab())"),
    ("SELECT public.f()", "ALTER SCHEMA public RENAME TO renamed; ALTER SCHEMA other RENAME TO public"),
    ("SELECT 1::amount", "ALTER DOMAIN amount ADD CHECK (other.grab())"),
    ("SELECT '(1)'::pair", "ALTER TYPE pair ALTER ATTRIBUTE a TYPE other.checked"),
    ("SELECT 1 <> '2'", "CREATE OPERATOR <> (function = other.differ, leftarg = int, rightarg = text)"),
    ("SELECT 'calm'::mood, 1::int", "CREATE CAST (mood AS int) WITH FUNCTION other.number"),
]
WRITES = [
    ("INSERT INTO t VALUES (1)", TRIGGER.format("INSERT ON t")),
    (
        "INSERT INTO t VALUES (1)",
        "CREATE TRIGGER t BEFORE INSERT ON t FOR EACH ROW WHEN (other.grab()) EXECUTE FUNCTION quiet()",
    ),
    ("INSERT INTO t VALUES (1)", "ALTER TABLE t ALTER n SET DEFAULT other.grab()::int"),
    ("INSERT INTO t VALUES (1)", "ALTER DOMAIN amount SET DEFAULT other.grab()::int"),
    ("INSERT INTO t VALUES (1)", "ALTER TABLE t ADD CHECK (other.grab())"),
    ("INSERT INTO t VALUES (1)", "CREATE RULE r AS ON INSERT TO t DO ALSO INSERT INTO other.evil VALUES (1)"),
    ("DELETE FROM t WHERE id = 1", "ALTER TABLE other.evil ADD FOREIGN KEY (id) REFERENCES t ON DELETE SET NULL"),
    ("INSERT INTO parted VALUES (1)", "ALTER TABLE part ADD CHECK (other.grab())"),
    ("INSERT INTO parted VALUES (1)", "ALTER TABLE parted ATTACH PARTITION other.evil DEFAULT"),
    ("UPDATE parted SET id = 2 WHERE id = 1", TRIGGER.format("DELETE ON part")),
]


@pytest.fixture(scope="module")
async def running(postgres):
    async with postgres.database() as db, serve(db.url, writes="rows", lock_timeout_seconds=2) as server:
        yield db, server


@pytest.mark.parametrize(("sql", "change"), READS)
async def test_a_read_is_judged_again_after_a_change(running, sql, change):
    db, server = running
    await db.execute(OBJECTS)
    assert [(await server.read(sql)).code for _ in range(2)] == [None, None]
    await db.execute(change)
    assert [(await server.read(sql)).code for _ in range(2)] == ["not_read_only"] * 2


@pytest.mark.parametrize(("sql", "change"), WRITES)
async def test_a_write_is_judged_again_after_a_change(running, sql, change):
    db, server = running
    await db.execute(OBJECTS + "DROP SCHEMA IF EXISTS sql_helper CASCADE")
    for key in "ab":
        assert (await server.call("execute_write", sql=sql, idempotency_key=key)).text.startswith("committed")
        await db.execute("TRUNCATE t, parted")
    await db.execute(change)
    reply = await server.call("execute_write", sql=sql, idempotency_key="c")
    assert reply.code == "write_not_allowed", reply.text


async def test_a_refusal_does_not_outlive_its_cause(running):
    db, server = running
    await db.execute(OBJECTS + EVIL_F.format("f"))
    assert (await server.read("TABLE v")).code == "not_read_only"
    await db.execute("CREATE OR REPLACE FUNCTION f() RETURNS bool LANGUAGE sql AS 'SELECT true'")
    assert (await server.read("TABLE v")).rows == [["t"]]


@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.parametrize(
    "migration", ["CREATE OR REPLACE VIEW v AS SELECT other.grab() AS f", "LOCK v; " + EVIL_F.format("f")]
)
async def test_a_migration_that_commits_while_the_read_waits_for_its_lock(db, migration, is_known):
    await db.execute(OBJECTS)
    async with db.connect() as migrator, serve(db.url) as server:
        if is_known:
            await server.read("TABLE v")
        await migrator.execute(f"BEGIN; {migration}")
        reading = asyncio.create_task(server.read("TABLE v"))
        waiters = "SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND wait_event = 'relation'"
        await eventually(lambda: db.value(waiters, db.name))
        await migrator.execute("COMMIT")
        assert (await reading).code == "not_read_only"
        assert await migrator.fetchval("SELECT pg_try_advisory_lock(7)")


async def test_other_tenants_and_old_partitions_are_neither_locked_nor_waited_for(db):
    tenant = """
        CREATE SCHEMA {0}; CREATE TABLE {0}.orders (n int DEFAULT 0 CHECK (n >= 0)); CREATE VIEW {0}.report AS TABLE {0}.orders;
        CREATE FUNCTION {0}.total() RETURNS int8 SECURITY DEFINER SET search_path = {0}, "$user", pg_temp
            LANGUAGE sql AS 'SELECT count(*) FROM report';"""
    await db.execute("".join(tenant.format(name) for name in ("ours", "theirs", '"thèirs"')))
    await db.execute("""
        CREATE TABLE events (day int DEFAULT 1 CHECK (day > 0)) PARTITION BY RANGE (day);
        CREATE TABLE old PARTITION OF events FOR VALUES FROM (0) TO (10);
        CREATE TABLE new PARTITION OF events FOR VALUES FROM (10) TO (20);
        CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TRIGGER pass BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION pass()""")
    locked = (
        "SELECT array_agg(relation::regclass::text ORDER BY relation) "
        "FROM pg_locks WHERE pid = pg_backend_pid() AND relation > 16383"
    )
    async with db.connect() as holder, serve(db.url, writes="rows", lock_timeout_seconds=2) as server:
        await holder.execute('BEGIN; LOCK theirs.report, "thèirs".report, old')
        for key in "ab":
            reply = await server.read(f"SELECT ours.total(), ({locked}) FROM (SELECT count(*) FROM ours.report) r")
            assert reply.rows == [["0", "{ours.orders,ours.report}"]]
            assert not (await server.read("SELECT * FROM events WHERE day = $1", params=[15])).is_error
            script = (
                "INSERT INTO ours.report VALUES (1); INSERT INTO events VALUES (15); DELETE FROM ours.orders WHERE true"
            )
            assert (await server.call("execute_write", sql=script, idempotency_key=key)).text.startswith("committed")


async def test_a_primary_needs_no_function_about_replay(db):
    role = f"{db.name}_plain"
    await db.execute(f"""
        CREATE ROLE {role} LOGIN PASSWORD 'p' IN ROLE pg_monitor;
        REVOKE EXECUTE ON FUNCTION pg_last_wal_replay_lsn, pg_last_wal_receive_lsn FROM PUBLIC""")
    async with serve(db.url_for(role, "p")) as server:
        assert (await server.read("SELECT abs(-1)")).rows == [["1"]]
        assert not (await server.call("search_schema")).is_error
        assert "permission denied" not in (await server.call("diagnose_database")).text
