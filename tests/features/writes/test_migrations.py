"""Migrations apply as their tools print them."""

import subprocess

import pytest

from sql_helper.demo import binaries
from tests.support.bouncer import bounced
from tests.support.client import serve

SLOW = """CREATE FUNCTION slow(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.7); RETURN $1; END';
    CREATE TABLE one AS SELECT 1 AS n"""
# It fails unless the index is built with these settings.
PICKY = """CREATE FUNCTION picky(int) RETURNS int IMMUTABLE LANGUAGE sql AS $$SELECT $1 /
    (current_setting('lock_timeout') || current_setting('statement_timeout') || current_setting('work_mem') = '3s30min7MB')::int$$"""


def dump(db):
    command = [binaries.program(db.postgres.bin_dir, "pg_dump"), "--schema-only", "-N", "sql_helper", db.url]
    return subprocess.check_output(command, text=True)


def without_comments(script):
    return [line for line in script.splitlines() if not line.startswith(("--", "\\"))]


@pytest.mark.external
async def test_a_dump_applies_unedited_and_unasked(shop, db):
    await shop.execute("""
        CREATE FUNCTION token() RETURNS text LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT 1'; RETURN 'a'; END$$;
        CREATE TABLE migrations (write_ledger text DEFAULT token(), sql_helper int, filename text DEFAULT 'a\\b');
        CREATE MATERIALIZED VIEW tokens AS SELECT token()""")
    script = dump(shop)
    async with serve(db.url, writes="all") as server:
        reply = await server.settle(await server.call("execute_write", sql=script, idempotency_key="k"))
    assert reply.text.startswith("committed"), reply.text
    assert without_comments(dump(db)) == without_comments(script)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("BEGIN;\n--\n-- Create model A\n--\nCREATE TABLE a ();\nCOMMIT;", "CREATE TABLE"),
        ("START TRANSACTION; CREATE TABLE a (); END", "CREATE TABLE"),
        ("\\restrict 1aB\r\nCREATE TABLE a ();\r\n\\unrestrict 1aB\r\n", "CREATE TABLE"),
        ("BEGIN;\n-- (no-op)\nCOMMIT;", "0 statements"),
        (
            "BEGIN;\n-- THIS OPERATION CANNOT BE WRITTEN AS SQL\nCOMMIT;",
            "0 statements\nwarning: this migration has a step",
        ),
        (
            "CREATE TABLE migrations (write_ledger int); ALTER TABLE migrations ADD IF NOT EXISTS sql_helper int",
            "CREATE TABLE",
        ),
        (
            "WITH a AS (WITH b AS (SELECT 0) INSERT INTO account TABLE b RETURNING id) SELECT FROM a WHERE false",
            "SELECT 0",
        ),
    ],
)
async def test_what_tools_print_is_taken(person, script, status):
    assert (await person.write(script)).text.startswith(f"committed: {status}")


@pytest.mark.parametrize(
    "script",
    [
        "BEGIN; {0}; ROLLBACK",
        "BEGIN; {0}",
        "BEGIN; {0}; COMMIT; BEGIN; {0}; COMMIT",
        "BEGIN ISOLATION LEVEL SERIALIZABLE; {0}; COMMIT",
        "BEGIN; {0}; COMMIT AND CHAIN",
        "{0}; SET search_path = sql_helper; DROP TABLE write_ledger",
        "{0}; DROP SCHEMA IF EXISTS nothing, sql_helper CASCADE",
        "{0}; DO $$BEGIN COPY account TO PROGRAM 'true'; END$$",
        "{0}; DO $$BEGIN PERFORM pg_advisory_lock(1); EXECUTE 'SELECT 1'; END$$",
    ],
)
async def test_what_would_mean_something_else_is_refused(bank, script):
    assert (await bank.write(script.format(bank.add))).code == "write_not_allowed"
    assert await bank.untouched()


async def test_a_restrict_line_in_a_string_stays(bank):
    assert (await bank.write(f"{bank.add}, $$;\n\\restrict a\n$$")).rows == [["1.10", ";\n\\restrict a\n"]]


async def test_settings_hold_for_a_statement_outside_a_transaction(bank):
    await bank.db.execute(PICKY)
    script = """SET lock_timeout = '3s'; SET statement_timeout = 0; SET work_mem = '7MB';
        CREATE INDEX CONCURRENTLY ON account (picky(id))"""
    assert (await bank.write(script)).text == "committed: CREATE INDEX"
    assert (await bank.server.read("SHOW work_mem")).rows != [["7MB"]]


@pytest.mark.external
async def test_behind_a_pooler_timeouts_are_skipped_and_other_settings_refused(bank):
    index = "CREATE INDEX CONCURRENTLY ON account (balance)"
    async with bounced(bank.db.url, 1) as url, serve(url, writes="all") as server:
        assert (await bank.write(f"SET search_path = public; {index}", "k", server)).code == "write_not_allowed"
        reply = await bank.write(f"SET lock_timeout = '3s'; {index}", "k", server)
    assert reply.text.startswith("committed: CREATE INDEX\nwarning: its timeouts were skipped")


async def test_only_index_builds_and_maintenance_get_the_long_timeout(bank):
    await bank.db.execute(SLOW)
    async with serve(bank.db.url, writes="all", query_timeout_seconds=0.5) as server:
        assert (await bank.write("UPDATE one SET n = slow(n) WHERE true", via=server)).code == "timeout"
        for sql in "CREATE INDEX ON one (slow(n))", "REINDEX TABLE CONCURRENTLY one":
            assert (await bank.write(sql, via=server)).text.startswith("committed")
