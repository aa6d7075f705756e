"""What a review says beyond locks, rewrites and failures."""

import re

import pytest

from tests.support.client import serve


async def review_with_a_timeout(review, sql):
    return await review(f"SET lock_timeout = '5s';\n{sql}")


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("CREATE INDEX ON big (i)", r"warning: line 2.*fix: CREATE INDEX CONCURRENTLY ON big \(i\);"),
        ("CREATE INDEX ON t (i)", r"note: line 2.*CONCURRENTLY"),
        ("ALTER TABLE big ADD CHECK (id > 0)", r"NOT VALID; -- call 1.*VALIDATE CONSTRAINT big_id_check; -- call 2"),
        ("ALTER TABLE big ADD CONSTRAINT u UNIQUE (i)", r"CONCURRENTLY u ON public.big \(i\).*USING INDEX u"),
        ("ALTER TABLE big ALTER i SET NOT NULL", r"CHECK \(i IS NOT NULL\) NOT VALID"),
        (
            "ALTER TABLE big ADD CONSTRAINT c CHECK (i > 0) NOT VALID;\nALTER TABLE big VALIDATE CONSTRAINT c",
            r"warning: line 3: in one transaction, line 2's ACCESS EXCLUSIVE.*NOT VALID; -- call 1.*CONSTRAINT c; -- call 2",
        ),
        (
            "ALTER TABLE big ADD x int; UPDATE big SET x = 1 WHERE x IS NULL",
            r"warning: .*held while this may go through",
        ),
        ("ALTER TABLE t ADD x int; CREATE TABLE n AS SELECT * FROM big", r"on t is held while .* big"),
        ("ALTER TABLE p DROP name", r"critical.*would fail.*view vw2, view vw"),
        ("ALTER TABLE p DROP name CASCADE", r"critical.*silently drops view vw"),
        ("ALTER TABLE t DROP secret", r"would fail.*policy pol on t"),
        ("ALTER TABLE t RENAME tx TO body", r"critical.*t.tx is still named by function touch \(trigger tg on t\)"),
        ("ALTER TABLE t DROP dup", r"critical.*function total"),
        ("ALTER TABLE t RENAME TO u", r"critical.*function total"),
        ("ALTER TABLE t RENAME secret TO s", r"PostgreSQL keeps policy pol on t in step"),
        ("ALTER TABLE t ALTER nul SET NOT NULL", r"may fail: t.nul holds NULLs"),
        ("CREATE UNIQUE INDEX ON t (dup)", r"may fail: \(dup\) has repeated values"),
        ("ALTER TABLE bigg ADD n int", r"would fail.*does not exist.*Did you mean big\?"),
        ("ALTER TABLE t DROP secrets", r"has no column secrets.*Did you mean secret\?"),
        ("ALTER TABLE big ADD", r"^1 finding.*syntax_error"),
        (
            "BEGIN; ALTER TABLE big ADD x int; COMMIT; CREATE INDEX CONCURRENTLY ON big (x)",
            r"^1 finding.*note: .*COMMIT in the middle.*x int; -- call 1.*CONCURRENTLY ON big \(x\); -- call 2",
        ),
        ("ALTER TABLE t ADD x bool DEFAULT 0", r"would fail: a default gives int, where boolean is needed"),
        ("CREATE INDEX ON big (i) WHERE id = 'x'", r'would fail: in an index.s WHERE, .*"x".*Deal with the failure'),
        ("ALTER TABLE t ALTER ser TYPE bigint", r"will still run out.*fix: ALTER SEQUENCE public.t_ser_seq AS bigint;"),
        ("ALTER TABLE big ALTER id ADD GENERATED ALWAYS AS IDENTITY", r"identity of big.id starts at 1"),
        ("ALTER TABLE lone ADD x int; INSERT INTO lone (x) VALUES ('a')", r"^no problems found in what was checked"),
        ("ALTER TABLE big ADD x int; ALTER TABLE big ALTER x SET NOT NULL", r"big.x is new, and NULL in every row"),
        ("ALTER TABLE big ADD x text DEFAULT '' UNIQUE", r"\(x\) is new, and has the same default in every row"),
        ("ALTER TABLE big ADD x int; CREATE INDEX ON big (x)", r"index built under the ACCESS EXCLUSIVE"),
        ("LOCK big", r"warning: .*until the transaction ends"),
        ("CREATE TABLE n (at timestamp)", r"note: .*timestamptz"),
        (f"CREATE TABLE {'n' * 64} ()", r"note: .*63 bytes"),
        ("CREATE TABLE api.t (id int)", r"api.t would be open to PUBLIC"),
        ("GRANT SELECT ON big, p TO reporting, anon", r"big would be open to anon.*p would be"),
        ("GRANT SELECT ON ALL TABLES IN SCHEMA sales TO PUBLIC", r"sales.deal would be open"),
    ],
)
async def test_what_a_migration_would_do(review, sql, said):
    text = await review_with_a_timeout(review, sql)
    assert re.search(said, text, re.DOTALL), text


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE n (id serial, c int); CREATE INDEX ON n (c); ALTER TABLE n ADD FOREIGN KEY (c) REFERENCES big",
        "CREATE INDEX CONCURRENTLY ON big (i)",
        "ALTER TABLE big ADD n int NOT NULL DEFAULT 0; UPDATE big SET i = 1 WHERE id = 1",
        "ALTER TABLE big ADD f bool DEFAULT false NOT NULL; ALTER TABLE big ALTER f DROP DEFAULT",
        "ALTER TABLE t ALTER seen SET NOT NULL",
        "CREATE TYPE e AS ENUM ('x'); CREATE TABLE n (v e DEFAULT 'x', i int DEFAULT 1 CHECK (i > 0))",
        "CREATE TABLE api.t (id int); ALTER TABLE api.t ENABLE ROW LEVEL SECURITY",
        "GRANT USAGE ON SCHEMA api TO PUBLIC; DROP TABLE IF EXISTS nothing",
    ],
)
async def test_a_sound_migration_is_clear(review, sql):
    text = await review_with_a_timeout(review, sql)
    assert text.startswith("no problems found\n") or text == "no problems found", text
    assert "not checked" not in text


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'BEGIN SELEC 1; END'",
        "DO 'BEGIN NULL; END'",
        "CALL tidy()",
        "SET ROLE reporting",
        "SET SESSION AUTHORIZATION reporting",
        "CREATE TYPE e AS ENUM ('x'); CREATE TABLE n (v e CHECK (v > 0))",
        "SET search_path = sales; CREATE TABLE n (v int DEFAULT now())",
        "CREATE TRIGGER w BEFORE UPDATE ON t FOR EACH ROW WHEN (new.tx > 0) EXECUTE FUNCTION touch()",
        "SELECT total()",
        "CREATE PUBLICATION everything FOR TABLE t",
        "ALTER TABLE ALL IN TABLESPACE pg_default SET TABLESPACE pg_default",
        "ALTER TYPE pair ADD ATTRIBUTE x int CASCADE",
        "REASSIGN OWNED BY CURRENT_USER TO CURRENT_USER",
        "ALTER TABLE t VALIDATE CONSTRAINT later",
    ],
)
async def test_what_is_not_modelled_is_no_all_clear(review, sql):
    text = await review_with_a_timeout(review, sql)
    assert "not checked: line 2: " in text
    assert not text.startswith("no problems found\n")


@pytest.mark.parametrize(
    "later",
    [
        "UPDATE big SET i = 2",
        "CREATE INDEX ON big (i); UPDATE big SET i = 2",
        "ALTER TABLE p ADD x int; DELETE FROM big",
    ],
)
async def test_statements_on_one_line_share_a_warning_of_held_locks(review, later):
    text = await review(f"ALTER TABLE t ADD x int; UPDATE big SET i = 1; {later}")
    assert text.count("in one transaction") == 1, text
    assert "-- call 3" in text


async def test_each_line_is_warned_of_held_locks(review):
    text = await review("ALTER TABLE t ADD x int;\nUPDATE big SET i = 1;\nUPDATE big SET i = 2")
    assert re.findall(r"line (\d): in one transaction", text) == ["2", "3"]


async def test_a_finding_is_given_once_for_a_line(review):
    text = await review("ALTER TABLE t ADD x int; COMMIT; ALTER TABLE t ADD y int; COMMIT; ALTER TABLE t ADD z int")
    assert text.count("COMMIT in the middle") == 1, text


async def test_a_function_that_the_script_mends_is_not_reported(review):
    mend = "CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.body := 1; END'"
    assert "still named" not in await review(f"ALTER TABLE t RENAME tx TO body; {mend}")


async def test_a_sequence_that_the_script_widens_is_not_reported(review):
    assert "run out" not in await review("ALTER TABLE t ALTER ser TYPE bigint; ALTER SEQUENCE t_ser_seq AS bigint")


async def test_checking_an_expression_does_not_run_it(review, live):
    await review("ALTER TABLE lone ADD x int DEFAULT nextval('t_ser_seq') CHECK (setval('t_ser_seq', 7) > 0)")
    async with live.connect() as connection:
        assert await connection.fetchval("SELECT last_value FROM t_ser_seq") == 200


async def test_an_event_trigger_is_named_where_it_may_fire(db):
    await db.execute("""
        CREATE TABLE t (i int);
        CREATE FUNCTION veto() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN NULL; END';
        CREATE EVENT TRIGGER on_index ON ddl_command_start WHEN TAG IN ('CREATE INDEX') EXECUTE FUNCTION veto();
        CREATE EVENT TRIGGER on_drop ON sql_drop EXECUTE FUNCTION veto();
        CREATE EVENT TRIGGER on_rewrite ON table_rewrite EXECUTE FUNCTION veto();
        CREATE EVENT TRIGGER on_all ON ddl_command_end EXECUTE FUNCTION veto();
        CREATE EVENT TRIGGER asleep ON ddl_command_end EXECUTE FUNCTION veto();
        ALTER EVENT TRIGGER asleep DISABLE""")
    script = "CREATE UNIQUE INDEX ON t (i);\nALTER TABLE t ALTER i TYPE bigint;\nTRUNCATE t;\nDROP TABLE t"
    async with serve(db.url) as server:
        text = (await server.call("review_sql", sql=script)).text
    named = re.findall(r"not checked: lines? ([\d, ]+): what the event trigger (\w+) does", text)
    assert named == [("1, 2, 4", "on_all"), ("1", "on_index"), ("2", "on_rewrite"), ("4", "on_drop")]


async def test_a_review_waits_for_no_lock(review, live):
    async with live.connect() as holder:
        await holder.execute("BEGIN; LOCK t, p, pt, ev, vw")
        text = await review("ALTER TABLE t ALTER fk TYPE bigint, ALTER seen SET NOT NULL; DROP TABLE pt1, ev CASCADE")
    assert "t (~200 rows" in text
    assert "left out" not in text


async def test_a_dump_is_sound_on_an_empty_database_and_fails_on_its_own(shop, db):
    dump = await shop.dump()
    async with serve(db.url) as empty, serve(shop.url) as full:
        assert "fail" not in (await empty.call("review_sql", sql=dump)).text
        assert "already exists" in (await full.call("review_sql", sql=dump)).text


async def test_queries_and_ddl_are_placed_by_the_same_lines(review):
    text = await review("-- first\n\nSELECT nope\nFROM t; ALTER TABLE t\n  DROP nope;\n\n;DROP TABLE gone")
    assert re.findall(r"critical: line (\d+)", text) == ["3", "4", "7"]
