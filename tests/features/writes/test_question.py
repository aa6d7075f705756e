"""What a person is asked, and when."""

import re

import pytest

from tests.features.writes.conftest import YES

OBJECTS = """
DROP SCHEMA IF EXISTS other CASCADE; CREATE SCHEMA other;
CREATE TABLE other.account AS SELECT generate_series(1, 7) AS id;
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE entry (id serial, account_id int REFERENCES account, mood mood);
INSERT INTO entry (account_id) SELECT generate_series(1, 30);
CREATE VIEW rich AS SELECT id FROM account WHERE balance > 5;
CREATE MATERIALIZED VIEW richest AS TABLE rich;
CREATE TABLE events (day int) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE late PARTITION OF events FOR VALUES FROM (10) TO (99);
INSERT INTO events SELECT generate_series(1, 25);
CREATE FUNCTION f(n int) RETURNS int RETURN n; CREATE FUNCTION f(n text) RETURNS text RETURN n;
CREATE POLICY mine ON entry USING (true);
"""
ACCOUNT = "drops table public.account (2000 rows)"
LOSSES = {
    "DROP TABLE entry": ["drops table public.entry (30 rows)"],
    "DROP TABLE events": ["drops table public.events (25 rows)"],
    "DROP TABLE IF EXISTS nothing, early": ["drops table public.early (9 rows)"],
    "DROP TABLE account CASCADE": [
        ACCOUNT,
        "drops materialized view public.richest (0 rows)",
        "drops constraint entry_account_id_fkey on public.entry",
        "drops view public.rich",
    ],
    "DROP TYPE mood CASCADE": ["drops column public.entry.mood (30 rows)", "drops type public.mood"],
    "DROP SCHEMA other CASCADE": ["drops table other.account (7 rows)", "drops schema other"],
    "DROP FUNCTION IF EXISTS f(a int), f(bool)": ["drops function public.f(integer)"],
    "DROP POLICY mine ON entry": ["drops policy mine on public.entry"],
    "DROP SEQUENCE entry_id_seq CASCADE": [
        "drops default value for public.entry.id",
        "drops sequence public.entry_id_seq",
    ],
    "SET search_path = other; DROP TABLE account": ["drops table other.account (7 rows)"],
    "ALTER TABLE entry RENAME TO old; CREATE TABLE entry (); DROP TABLE old": ["drops table public.old (30 rows)"],
    "CREATE TABLE IF NOT EXISTS late (); ALTER TABLE late RENAME TO later; ALTER TABLE entry RENAME TO late; DROP TABLE late": [
        "drops table public.late (30 rows)"
    ],
    "DROP VIEW rich CASCADE; ALTER TABLE events DETACH PARTITION early; DROP TABLE events": [
        "drops materialized view public.richest (0 rows)",
        "drops view public.rich",
        "drops table public.events (16 rows)",
    ],
    """CREATE TABLE fresh (day int) PARTITION BY RANGE (day); ALTER TABLE events DETACH PARTITION early;
    ALTER TABLE fresh ATTACH PARTITION early DEFAULT; DROP TABLE fresh""": ["drops table public.fresh (9 rows)"],
    "CREATE TEMP VIEW v AS TABLE entry; DELETE FROM v": ["deletes every row that it can of pg_temp.v, having no WHERE"],
    "DO $$DECLARE r record; BEGIN FOR r IN DELETE FROM entry RETURNING id LOOP END LOOP; END$$": [
        "deletes every row that it can of public.entry, having no WHERE (30 rows)"
    ],
    "DO $$BEGIN ALTER TABLE entry RENAME TO e; UPDATE e SET mood = NULL; END$$": [
        "runs a DO whose effects cannot be seen beforehand"
    ],
    "DO $$BEGIN ALTER TABLE entry SET SCHEMA other; ALTER TABLE other.entry ALTER id TYPE real; END$$": [
        "runs a DO whose effects cannot be seen beforehand"
    ],
    "ALTER TABLE entry DROP mood": ["drops column public.entry.mood (30 rows)"],
    "TRUNCATE account CASCADE": ["empties table public.account (2000 rows)", "empties table public.entry (30 rows)"],
    "UPDATE entry SET mood = NULL": ["updates every row that it can of public.entry, having no WHERE (30 rows)"],
    "ALTER TABLE entry SET UNLOGGED": ["makes public.entry unlogged, so that a crash would empty it (30 rows)"],
    "ALTER SEQUENCE entry_id_seq RESTART": ["restarts sequence public.entry_id_seq"],
    "REFRESH MATERIALIZED VIEW richest WITH NO DATA": ["empties materialized view public.richest (0 rows)"],
    "DO $$BEGIN IF true THEN DROP TABLE entry; END IF; END$$": ["drops table public.entry (30 rows)"],
    "DO $$BEGIN EXECUTE 'SELECT 1'; END$$": ["runs a DO whose effects cannot be seen beforehand"],
    "DO $$BEGIN ALTER TABLE entry RENAME TO e; DROP TABLE e; END$$": [
        "runs a DO whose effects cannot be seen beforehand"
    ],
    "CREATE FUNCTION g() RETURNS void LANGUAGE sql AS 'DROP TABLE entry'; DO $$BEGIN PERFORM g(); END$$": [
        "runs a DO whose effects cannot be seen beforehand"
    ],
}
LOSE_NOTHING = [
    "DO $$BEGIN ALTER TABLE entry ALTER id TYPE bigint; INSERT INTO entry (id) VALUES (0); END$$",
    "DO $$BEGIN ALTER TABLE entry RENAME mood TO m; ALTER TABLE entry ADD mood int; END$$",
    "DO $$BEGIN CREATE TABLE t (); EXCEPTION WHEN OTHERS THEN NULL; END$$; DROP TABLE t",
    "CREATE TYPE pair AS (a int); ALTER TYPE pair ALTER ATTRIBUTE a TYPE bigint CASCADE",
    "DROP TABLE IF EXISTS nothing, nowhere.nothing CASCADE",
    "DROP TRIGGER IF EXISTS nothing ON entry; DROP POLICY IF EXISTS mine ON nothing; DROP INDEX IF EXISTS nothing",
    "DROP FUNCTION IF EXISTS f(bool); DROP TYPE IF EXISTS nothing CASCADE; DROP SCHEMA IF EXISTS nothing",
    "DROP ROLE IF EXISTS nobody_at_all; DROP EXTENSION IF EXISTS nothing; DROP CAST IF EXISTS (mood AS int)",
    "DROP DATABASE IF EXISTS nothing_at_all",
    "ALTER TABLE entry DROP COLUMN IF EXISTS nothing; ALTER TABLE IF EXISTS nothing DROP a",
    "CREATE TEMP TABLE t (a numeric); ALTER TABLE t ALTER a TYPE int; TRUNCATE t; DROP TABLE t",
    "CREATE TABLE t (a numeric, b serial); ALTER TABLE t ALTER a TYPE int, DROP b; DROP TABLE t",
    "DO $$BEGIN CREATE TYPE mood AS ENUM ('a'); EXCEPTION WHEN duplicate_object THEN NULL; END$$",
    "DO $$DECLARE n int; BEGIN SELECT f(1) INTO n; UPDATE entry SET mood = 'calm' WHERE id = n; END$$",
    """DO $$BEGIN IF NOT EXISTS (SELECT FROM pg_policies WHERE policyname = 'p') THEN
        CREATE POLICY p ON entry USING (true); CREATE POLICY q ON entry USING (true); END IF; END$$""",
]
# The column's type, a value that the lossy changes spoil, the new type, and whether that asks.
CONVERSIONS = [
    ("numeric(10,2)", "1.49", "int", True),
    ("numeric(10,2)", "1.49", "numeric(12,1)", True),
    ("numeric", "1.495", "numeric(30,2)", True),
    ("numeric(10,2)", "1.49", "numeric(12,4)", False),
    ("numeric(10,2)", "1.49", "numeric", False),
    ("int", "149", "bigint", False),
    ("int", "149", 'bigint USING CAST("a" AS bigint)', False),
    ("int", "149", "varchar(11) USING (a::varchar(11))", False),
    ("int", "149", "numeric(9,2)", False),
    ("int", "16777217", "real", True),
    ("int", "149", "text", False),
    ("int", "149", "varchar(2) USING a::varchar(2)", True),
    ("bigint", "9007199254740993", "double precision", True),
    ("float8", "0.123456789012", "real", True),
    ("varchar(5)", "abcde", 'varchar(50) USING "a"::varchar(50)', False),
    ("varchar(5)", "abcde", "text USING NULL", True),
    ("varchar(5)", "abcde", "char USING a::char", True),
    ("varchar(5)[]", "{abcde}", "varchar(2)[] USING a::varchar(2)[]", True),
    ("varchar(5)[]", "{abcde}", "text[]", False),
    ("text", "007", "int USING a::int", True),
    ("timestamp", "2025-01-31 10:30:00.5", "date", True),
    ("timestamp", "2025-01-31 10:30:00.5", "timestamp(0)", True),
    ("timestamp(3)", "2025-01-31 10:30:00.5", "timestamp(6)", False),
    ("date", "2025-01-31", "timestamptz", False),
    ("interval", "1 day 2 hours", "interval day", True),
    ("json", '{"a": 1, "a": 2}', "jsonb", True),
]


@pytest.mark.parametrize("sql", LOSSES)
async def test_it_names_all_that_would_be_lost(person, bank, sql):
    await bank.db.execute(OBJECTS)
    assert await person.losses(sql) == LOSSES[sql]
    assert await bank.db.value("SELECT count(*) FROM entry") == 30
    assert (await person.write(sql, YES, YES)).text.startswith("committed")
    assert len(person.questions) == 1 or "cannot be seen" in person.questions[0]


@pytest.mark.parametrize("sql", LOSE_NOTHING)
async def test_what_loses_nothing_does_not_ask(person, bank, sql):
    await bank.db.execute(OBJECTS)
    assert (await person.write(sql)).text.startswith("committed")


@pytest.mark.parametrize(("old", "value", "new", "asks"), CONVERSIONS)
async def test_a_change_of_type_asks_exactly_if_it_can_lose_a_value(person, bank, old, value, new, asks):
    await bank.db.execute(f"CREATE TABLE t (a {old}); INSERT INTO t VALUES ('{value}'); CREATE TABLE was AS TABLE t")
    assert (await person.write(f"ALTER TABLE t ALTER a TYPE {new}", YES)).text.startswith("committed")
    is_spoilt = await bank.db.value(f"SELECT t.a::{old}::text IS DISTINCT FROM was.a::text FROM t, was")
    assert bool(person.questions) == is_spoilt == asks


@pytest.mark.parametrize(
    "content", [None, {}, {"approve": False}, {"approve": "false"}, {"approve": 1}, {"other": True}]
)
async def test_only_a_clear_yes_is_consent(person, bank, content):
    reply = await person.write("DROP TABLE account", {"action": "accept", "content": content})
    assert reply.code == "declined"
    assert await bank.untouched()


async def test_the_sql_is_shown_as_written_with_nothing_hidden(person):
    sql = "UPDATE account SET id = id WHERE id = $1;\nDELETE FROM account -- ``` one row\r/* \x1b[8m \u202e */ WHERE id > 1"
    await person.write(sql, params=["1"])
    assert (
        person.questions[0]
        .partition("\n\n```text")[0]
        .endswith(
            "````sql\nUPDATE account SET id = id WHERE id = $1;\nDELETE FROM account -- ``` one row\n"
            "/* \\x1b[8m \\u202e */ WHERE id > 1\n-- $1 = '1'\n````"
        )
    )


async def test_a_cascade_is_shown_by_table(person, bank):
    await bank.db.execute("CREATE TABLE entry (id int REFERENCES account ON DELETE CASCADE)")
    await bank.db.execute("INSERT INTO entry SELECT 7 FROM generate_series(1, 1500)")
    losses = await person.losses("DELETE FROM account WHERE id = 7")
    assert losses == ["changes many rows (1501 rows: 1500 deleted in entry, 1 deleted in account)"]


async def test_a_large_table_with_its_cascade_takes_one_question(person, bank):
    await bank.db.execute(
        "CREATE TABLE entry (id int REFERENCES account ON DELETE CASCADE); INSERT INTO entry VALUES (7)"
    )
    assert (await person.losses("DELETE FROM account"))[1].endswith("rows of public.entry that refer to those (1 row)")
    assert (await person.write("DELETE FROM account", YES)).text.startswith("committed")


async def test_a_second_question_gives_sizes_from_before_the_write(person, bank):
    await bank.db.execute(OBJECTS)
    await person.write("TRUNCATE entry; UPDATE account SET balance = 1 WHERE id > 0", YES)
    assert "30 rows" in person.questions[1] and "changes many rows (2000 rows" in person.questions[1]


async def test_what_cannot_be_shown_whole_is_not_asked_in_the_host(person):
    reply = await person.write(f"/* {'x' * 9000} */ DROP TABLE account", YES)
    assert (reply.code, person.questions) == ("confirmation_required", [])
    assert "too long" in reply.text


async def test_a_yes_does_not_cover_what_is_found_later(person, bank):
    reply = await person.write("DO $$BEGIN EXECUTE 'DROP TABLE ' || 'account'; END$$", YES)
    assert reply.code == "declined"
    assert "drops table public.account" in person.questions[1]
    assert await bank.untouched()


@pytest.mark.parametrize(
    ("command", "loss"),
    [
        ("TRUNCATE account", "empties table public.account (2000 rows)"),
        ("TRUNCATE account; INSERT INTO account VALUES (1)", "empties table public.account (2000 rows)"),
        ("DROP TABLE account", ACCOUNT),
        ("DROP SEQUENCE counter", "drops sequence public.counter"),
        ("ALTER TABLE account DROP balance", "drops column public.account.balance (2000 rows)"),
        (
            "ALTER TABLE account ALTER balance TYPE int",
            "rewrites table public.account, which may change its values (2000 rows)",
        ),
    ],
)
async def test_what_a_trigger_destroys_is_measured(person, bank, command, loss):
    await bank.db.execute(f"""
        CREATE TABLE t (n int); CREATE SEQUENCE counter;
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN EXECUTE '{command}'; RETURN NULL; END$$;
        CREATE CONSTRAINT TRIGGER t AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION f()""")
    assert await person.losses("INSERT INTO t VALUES (1); CREATE TABLE later ()") == [loss]
    assert await bank.untouched()
    assert (await person.write("INSERT INTO t VALUES (1)", YES)).text.startswith("committed")
    assert await bank.db.value("SELECT count(*) FROM t") == 1


async def test_a_triggers_scratch_tables_are_no_loss(person, bank):
    await bank.db.execute("""
        CREATE TABLE t (n int); CREATE TABLE staging (n int);
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
          EXECUTE 'CREATE TABLE scratch (); DROP TABLE scratch; CREATE TABLE made (); TRUNCATE staging'; RETURN NULL; END$$;
        CREATE TRIGGER t AFTER INSERT ON t EXECUTE FUNCTION f()""")
    assert (await person.write("INSERT INTO t VALUES (1)")).first_line == "committed: INSERT 1"


async def test_a_database_is_named_with_its_size(person, bank):
    name = f'"{bank.db.name} (old)"'
    await bank.db.execute(f"CREATE DATABASE {name}")
    assert (await person.write(f"DROP DATABASE {name} WITH (FORCE)", YES)).text == "committed: DROP DATABASE"
    assert re.search(rf"drops database {re.escape(name)} \(\d+ MB\)", person.questions[0])


async def test_asking_waits_for_no_reader(person, bank):
    async with bank.db.connect() as reader:
        await reader.execute("BEGIN; TABLE account")
        assert await person.losses("DROP TABLE account") == [ACCOUNT]
