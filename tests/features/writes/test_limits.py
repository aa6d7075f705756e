import pytest

from tests.support.client import serve

HELPERS = """
CREATE SEQUENCE counter;
CREATE TABLE entry (account_id int REFERENCES account ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
INSERT INTO entry SELECT 7 FROM generate_series(1, 1500);
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE);
INSERT INTO tree SELECT g, 1 FROM generate_series(1, 30) g;
CREATE TABLE trigger_happy (n int);
CREATE FUNCTION touch_all() RETURNS trigger LANGUAGE plpgsql AS
  $$BEGIN EXECUTE 'UPDATE account SET balance = 1'; RETURN NULL; END$$;
CREATE CONSTRAINT TRIGGER t AFTER INSERT ON trigger_happy INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION touch_all();
CREATE FUNCTION pay(int) RETURNS void LANGUAGE sql AS 'UPDATE account SET balance = 5 WHERE id <= $1';
CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'TRUNCATE entry';
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE);
CREATE FUNCTION leak() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN PERFORM pg_advisory_lock(1); RETURN NULL; END$$;
CREATE TRIGGER t AFTER DELETE ON child EXECUTE FUNCTION leak();
"""


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("UPDATE account SET balance = 1 WHERE id > 0", 2000),
        ("WITH gone AS (DELETE FROM account WHERE id > 900 RETURNING 1) SELECT count(*) FROM gone", 1100),
        ("DELETE FROM account WHERE id = 7", 1501),
        ("INSERT INTO trigger_happy VALUES (1)", 2001),
        ("SELECT pay(1200)", 1200),
        ("DELETE FROM tree WHERE id = 1", 30),
        ("INSERT INTO parent VALUES (1), (2); SELECT pay(9)", 11),
        ("SELECT pay(600); SELECT pay(600)", 1200),
        ("DO $$BEGIN PERFORM pay(1200); END$$", 1200),
        ("SELECT pay(1200); DROP TABLE account CASCADE", 1200),
        ("TRUNCATE account CASCADE", 3500),
        ("DO $$BEGIN TRUNCATE account CASCADE; END$$", 3500),
        ("ALTER TABLE entry ALTER account_id TYPE int8; DO $$BEGIN EXECUTE 'TRUNCATE entry'; END$$", 1500),
        ("CREATE TABLE twin AS TABLE account", 2000),
    ],
)
async def test_every_touched_row_counts_against_the_limit(bank, sql, count):
    await bank.db.execute(HELPERS)
    reply = await bank.write(sql, max_affected_rows=count - 1)
    assert reply.code == "too_many_rows"
    assert f"would have touched {count} rows" in reply.text.replace("at least ", "")
    assert await bank.untouched()
    assert (await bank.write(sql, max_affected_rows=count)).text.startswith("committed")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM account",
        "UPDATE account SET balance = (SELECT 1 WHERE true)",
        "WITH a AS (DELETE FROM account RETURNING id) SELECT * FROM a WHERE true",
        "TRUNCATE account",
    ],
)
async def test_taking_every_row_needs_the_limit_given(bank, sql):
    assert "must be given" in (await bank.write(sql)).text
    assert "give max_affected_rows=2000" in (await bank.write(sql, dry_run=True)).status
    assert "SQL_HELPER_MAX_AFFECTED_ROWS" in (await bank.write(sql, max_affected_rows=100_001)).text
    assert await bank.untouched()


async def test_rows_that_cannot_be_counted_are_not_taken_for_none(bank):
    await bank.db.execute(HELPERS + "CREATE TABLE plain (n int)")
    async with serve(bank.db.url + "?options=-c%20track_counts%3Doff", writes="rows") as blind:
        for sql in "DELETE FROM account WHERE id = 7", "SELECT pay(2000)", "INSERT INTO trigger_happy VALUES (1)":
            assert "track_counts" in (await bank.write(sql, via=blind)).text
        assert (
            await bank.write("INSERT INTO plain SELECT generate_series(1, 1001)", via=blind)
        ).code == "too_many_rows"
        assert (await bank.write("INSERT INTO plain VALUES (1)", via=blind)).first_line == "committed: INSERT 1"


REFUSED = [
    "COMMIT",
    "SAVEPOINT a",
    "PREPARE TRANSACTION 'a'",
    "SET ROLE postgres",
    'SET LOCAL "Role" = postgres',
    "SET SESSION AUTHORIZATION postgres",
    "SET LOCAL SESSION AUTHORIZATION postgres",
    "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    "SET standard_conforming_strings = off",
    "RESET ALL",
    "SELECT set_config('role', 'postgres', true)",
    "UPDATE pg_settings SET setting = '1MB' WHERE name = 'work_mem'",
    "ALTER SYSTEM SET work_mem = '1MB'",
    "COPY account TO PROGRAM 'true'",
    "CREATE FUNCTION f() RETURNS int LANGUAGE c AS 'a', 'b'",
    "CREATE TABLE stolen AS SELECT pg_read_file('PG_VERSION')",
    "CREATE FUNCTION f() RETURNS text RETURN pg_read_file('PG_VERSION'); CREATE VIEW v AS SELECT f(); TABLE v",
    "ALTER TABLE account ADD locked bool DEFAULT pg_try_advisory_lock(1)",
    "SELECT wipe()",
    "ALTER TABLE sql_helper.write_ledger DISABLE ROW LEVEL SECURITY",
    "CREATE OR REPLACE FUNCTION touch_all() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DROP TABLE tree; END';"
    "INSERT INTO trigger_happy VALUES (1)",
    "DELETE FROM parent WHERE id = 1",
    "DELETE FROM sql_helper.write_ledger WHERE true",
    "SET search_path = sql_helper, public; CREATE VIEW public.v AS TABLE migrations; DELETE FROM v WHERE true",
    "DO $$BEGIN DELETE FROM sql_helper.migrations; END$$",
]


@pytest.mark.parametrize("sql", REFUSED)
async def test_what_no_level_allows(bank, sql):
    await bank.db.execute(HELPERS)
    reply = await bank.write(f"{bank.add}; {sql}")
    assert reply.code == "write_not_allowed", reply.text
    assert await bank.untouched()


async def test_the_rows_level(bank, postgres):
    await bank.db.execute(HELPERS + "CREATE FUNCTION parent(int) RETURNS void RETURN pg_advisory_lock(1)")
    async with serve(bank.db.url, writes="rows") as server:
        for sql in "CREATE TABLE t ()", "SELECT 1 INTO t", "DO 'BEGIN END'", "CALL p()", "TRUNCATE entry", "VACUUM":
            assert "SQL_HELPER_WRITES=all" in (await bank.write(sql, via=server, max_affected_rows=9)).text
        assert "run_read_query" in (await bank.write("SELECT 1", via=server)).text
        script = """
            WITH n AS (INSERT INTO parent (id) VALUES (nextval('counter')) RETURNING id) SELECT pay(id) FROM n;
            INSERT INTO parent VALUES ($1) ON CONFLICT (id) DO UPDATE SET id = 9 RETURNING id"""
        reply = await bank.write(script, via=server, params=[1])
        assert reply.text.startswith("committed: SELECT 1; INSERT 1\n3 rows changed in all")
        assert reply.rows == [["9"]]
        if postgres.version >= 15:
            merge = "MERGE INTO parent USING (SELECT 9 n) s ON id = n WHEN MATCHED THEN UPDATE SET id = 8"
            assert "advisory" in (await bank.write(merge.replace("UPDATE SET id = 8", "DELETE"), via=server)).text
            assert (await bank.write(merge, via=server)).first_line == "committed: MERGE 1"


async def test_a_dry_run_meets_deferred_constraints_and_refuses_what_would_last(bank):
    await bank.db.execute(HELPERS)
    assert (await bank.write("INSERT INTO entry VALUES (9999)", dry_run=True)).code == "constraint_violation"
    assert (await bank.write("SELECT setval('counter', 5)", dry_run=True)).code == "write_not_allowed"


async def test_a_migration_is_one_transaction_and_its_settings_end_with_it(bank):
    script = """
        CREATE SCHEMA IF NOT EXISTS app; SET search_path = app; SET lock_timeout = 0; SET client_encoding = 'UTF8';
        CREATE TABLE note (id serial, body text, language text); -- a comment; with a semicolon
        CREATE FUNCTION up() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.body = upper(NEW.body); RETURN NEW; END$$;
        CREATE TRIGGER t BEFORE INSERT ON note FOR EACH ROW EXECUTE FUNCTION up();
        CREATE FUNCTION two() RETURNS int BEGIN ATOMIC SELECT 1; SELECT 2; END;
        INSERT INTO note (body) VALUES ('a;b') RETURNING body, two(), current_setting('lock_timeout');"""
    failed = await bank.write(script + "\nUPDATE public.account SET balanse = 1 WHERE id = 1")
    assert "line 8" in failed.text
    assert "Did you mean balance?" in failed.text
    assert not await bank.db.value("SELECT to_regnamespace('app')")
    reply = await bank.write(script)
    assert reply.status.startswith(
        "committed: CREATE SCHEMA; SET; SET; SET; CREATE TABLE; CREATE FUNCTION; CREATE TRIG"
    )
    assert reply.rows == [["A;B", "2", "10s"]]
    assert (await bank.server.read("SELECT current_schema")).rows == [["public"]]


async def test_a_dumps_preamble_runs_and_a_skipped_statement_is_not_hidden(bank):
    role = f"{bank.db.name}_guest"
    await bank.write(
        f"CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT USAGE ON SCHEMA public TO {role}; GRANT SELECT ON account TO {role}"
    )
    script = """
        SET idle_in_transaction_session_timeout = 0; SET row_security = off; RESET work_mem;
        SELECT pg_catalog.set_config('search_path', '', false); GRANT SELECT ON public.account TO PUBLIC"""
    async with serve(bank.db.url_for(role, "p"), writes="all") as guest:
        reply = await bank.write(script, via=guest)
    assert (
        reply.text == 'committed: SET; SET; SET; SET; GRANT\nnotice: WARNING: no privileges were granted for "account"'
    )


async def test_ddl_waits_no_longer_than_the_lock_timeout(bank):
    async with bank.db.connect() as reader, serve(bank.db.url, writes="all", lock_timeout_seconds=0.5) as server:
        await reader.execute("BEGIN; TABLE account")
        reply = await bank.write("ALTER TABLE account ADD note text", via=server)
        assert reply.code == "timeout"
        assert f"pid {reader.get_server_pid()}" in reply.text
