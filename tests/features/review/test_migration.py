import re

import pytest

TABLES = """
CREATE TABLE big (id int PRIMARY KEY, code varchar(10), price numeric(8, 2), note text, seen text CHECK (seen IS NOT NULL));
INSERT INTO big SELECT g, 'c', 1, 'n', 's' FROM generate_series(1, 20000) g;
CREATE INDEX big_code ON big (code);
ANALYZE big;
CREATE VIEW notes AS SELECT note FROM big;
CREATE VIEW notes_again AS TABLE notes;
CREATE SCHEMA api;
ALTER DEFAULT PRIVILEGES IN SCHEMA api GRANT SELECT ON TABLES TO PUBLIC;
"""


@pytest.fixture(scope="module")
async def review(shop, server):
    await shop.execute(TABLES)

    async def text(sql):
        return (await server.call("review_sql", sql=f"SET lock_timeout = '5s';\n{sql}")).text

    return text


@pytest.mark.parametrize(
    "sql",
    [
        "ALTER TABLE big ALTER id TYPE bigint",
        "ALTER TABLE big ALTER code TYPE varchar(20)",
        "ALTER TABLE big ALTER code TYPE varchar(5)",
        "ALTER TABLE big ALTER COLUMN code SET DATA TYPE text USING code::text",
        "ALTER TABLE big ALTER code TYPE text USING lower(code)",
        "ALTER TABLE big ALTER price TYPE numeric(12, 2)",
        "ALTER TABLE big ALTER price TYPE numeric(12, 3)",
        "ALTER TABLE big ADD at timestamptz NOT NULL DEFAULT now()",
        "ALTER TABLE big ADD COLUMN IF NOT EXISTS u uuid DEFAULT gen_random_uuid()",
        "ALTER TABLE big ADD a int, ADD n bigserial",
        "ALTER TABLE big ADD twice int GENERATED ALWAYS AS (id * 2) STORED",
        "ALTER TABLE big ADD FOREIGN KEY (id) REFERENCES customers NOT VALID",
        "ALTER TABLE ONLY public.big ALTER code SET STATISTICS 9",
        "ALTER TABLE big SET (fillfactor = 70)",
        "ALTER TABLE big SET UNLOGGED",
        "ALTER TABLE big DISABLE TRIGGER USER",
        "ALTER TABLE big RENAME code TO kode",
        "CREATE UNIQUE INDEX IF NOT EXISTS i ON big (id)",
        "DROP INDEX big_code",
        "REINDEX TABLE big",
    ],
)
async def test_the_lock_and_the_rewrite_are_what_postgres_really_does(review, shop, sql):
    lock, rewrite = re.search(r"big \(~20000 rows, \d+ kB\): ([A-Z ]+) lock .*, (.*)", await review(sql)).groups()
    async with shop.connect() as connection:
        before = await connection.fetchval("SELECT pg_relation_filenode('big')")
        await connection.execute(f"BEGIN; {sql}")
        rewritten = before != await connection.fetchval("SELECT pg_relation_filenode('big')")
        modes = await connection.fetchval("SELECT array_agg(mode) FROM pg_locks WHERE relation = 'big'::regclass")
    strongest = next(
        m for m in ("AccessExclusive", "ShareRowExclusive", "Share", "ShareUpdateExclusive") if f"{m}Lock" in modes
    )
    assert (lock.title().replace(" ", ""), rewrite == "rewrites the table") == (strongest, rewritten)


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("CREATE INDEX ON big (note)", r"warning: line 2.*fix: CREATE INDEX CONCURRENTLY ON big \(note\)"),
        ("CREATE INDEX ON products (name)", r"note: line 2.*CONCURRENTLY"),
        ("ALTER TABLE big ADD CHECK (id > 0)", r"CHECK \(id > 0\) NOT VALID.*VALIDATE CONSTRAINT"),
        ("ALTER TABLE big ADD CONSTRAINT u UNIQUE (id, code)", r"CONCURRENTLY u ON big \(id, code\).*USING INDEX u"),
        ("ALTER TABLE big ALTER code SET NOT NULL", r"CHECK \(code IS NOT NULL\) NOT VALID"),
        ("ALTER TABLE big DROP note", r"critical.*would fail.*notes_again, notes"),
        ("ALTER TABLE big DROP note CASCADE", r"critical.*silently drops"),
        ("ALTER TABLE big ADD n int NOT NULL", r"critical.*NOT NULL with no default"),
        ("ALTER TABLE big ALTER code TYPE int", r"critical.*add USING code::int"),
        ("ALTER TABLE customers ALTER phone SET NOT NULL", r"critical.*holds NULLs"),
        ("CREATE INDEX CONCURRENTLY ON payments (amount)", r"critical.*is partitioned"),
        ("ALTER TABLE big DROP nothing", r"critical.*has no column nothing"),
        ("DROP TABLE customers", r"critical.*referenced by orders"),
        ("ALTER TABLE bigg ADD n int", r"does not exist.*Did you mean big\?"),
        ("ALTER TABLE big ADD", r"syntax_error"),
        ("CREATE TABLE api.t (id int)", r"api.t would be open to PUBLIC"),
        ("GRANT SELECT ON big, orders TO reporting, anon", r"big would be open to anon.*orders would be"),
    ],
)
async def test_what_a_migration_would_do(review, sql, said):
    assert re.search(said, await review(sql), re.DOTALL)


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE t (id serial, c int); CREATE INDEX ON t (c); ALTER TABLE t ADD FOREIGN KEY (c) REFERENCES big",
        "CREATE INDEX CONCURRENTLY ON big (note)",
        "ALTER TABLE big ADD n int NOT NULL DEFAULT 0, ALTER code TYPE text",
        "ALTER TABLE big ADD f bool DEFAULT false NOT NULL; ALTER TABLE big ALTER f DROP DEFAULT",
        "DROP VIEW notes_again; CREATE VIEW notes_again AS SELECT 1",
        "ALTER TABLE big ALTER seen SET NOT NULL",
        "CREATE TABLE api.t (id int); ALTER TABLE api.t ENABLE ROW LEVEL SECURITY",
        "GRANT USAGE ON SCHEMA api TO PUBLIC; DROP TABLE IF EXISTS nothing",
    ],
)
async def test_lint_that_the_facts_make_moot_is_dropped(review, sql):
    text = await review(sql)
    assert text.startswith("no problems found"), text
    assert "left out" not in text
