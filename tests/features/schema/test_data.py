"""What describe_tables and search_schema say of the data itself."""

import re

import pytest

from tests.support.client import serve

ORDERS = """
CREATE TABLE orders WITH (autovacuum_enabled = off) AS
SELECT n AS id, date '1996-07-04' + n % 600 AS placed, (n % 90)::numeric AS total, 1 + n % 2 * 4 AS priority,
       CASE WHEN n % 4 = 0 THEN 'Wales' END AS region,
       jsonb_build_object('campaign', jsonb_build_object('utm_source', 'mail'), 'items', '[{"sku": 1}]'::jsonb) AS props,
       json_build_object('gift_note', true) AS extra
FROM generate_series(1, 1200) AS n;
"""
HELD = [
    "  placed date [1996-07-04 to 1998-02-23]",
    "  total numeric [0 to 89]",
    "  priority int [common values: 1, 5]",
    "  region text [75% NULL; common values: 'Wales']",
    "  props jsonb [keys: ->'campaign'->'utm_source' text, ->'items'->0->'sku' number]",
    "  extra json [keys: ->'gift_note' bool]",
]


async def describe(server, table):
    return (await server.call("describe_tables", tables=[table])).text


@pytest.mark.parametrize(
    ("then", "table", "source"),
    [
        ("ANALYZE", "orders", "~1200 rows, .*; data as last analysed"),
        ("", "orders", "1200 rows, .*; data from all 1,200 rows"),
        ("CREATE VIEW v AS TABLE orders", "v", "view, 1200 rows; data from all"),
    ],
)
async def test_statistics_and_a_sample_say_the_same(db, then, table, source):
    await db.execute(ORDERS + then)
    async with serve(db.url) as server:
        title, _, *lines = (await describe(server, table)).split("\n")
    assert lines[:6] == HELD
    assert re.search(source, title)


async def test_a_table_that_has_outgrown_its_statistics_is_sampled(db):
    await db.execute(
        "CREATE TABLE t (n int) WITH (autovacuum_enabled = off); ANALYZE t; INSERT INTO t SELECT generate_series(1, 90000)"
    )
    async with serve(db.url) as server:
        text = await describe(server, "t") + (await server.call("search_schema")).text
    assert "0 rows," not in text
    assert "(~0)" not in text
    assert int(text.partition(" to ")[2].partition("]")[0]) > 45_000


async def test_secrets_and_personal_data_are_not_volunteered(db):
    await db.execute("""
        CREATE TABLE customers AS SELECT 'Zq1' AS api_token, 'Zq2' AS last_name, 'Zq3' AS name, 'zq4@example.com' AS memo,
            date '1971-02-03' AS birth_date, '{"zq5@example.com": 1}'::jsonb AS seen_by, 'Oslo' AS city FROM generate_series(1, 9);
        CREATE TABLE app_settings AS SELECT 'smtp' AS name, 'Zq6' AS value;
        CREATE VIEW renamed AS SELECT api_token AS word, city FROM customers;
        CREATE VIEW again AS SELECT word AS other FROM renamed""")
    async with serve(db.url) as server:
        for step in "SELECT", "ANALYZE":
            await db.execute(step)
            text = (await server.call("describe_tables", tables=["customers", "app_settings", "renamed", "again"])).text
            text += "".join([(await server.call("search_schema", search=f"zq{n} oslo")).text for n in range(1, 7)])
            assert "zq" not in text.lower()
            assert "1971" not in text
            assert text.count("common values: 'Oslo'") == 2


async def test_a_sample_passes_the_guard(db):
    await db.execute("CREATE VIEW v AS SELECT pg_try_advisory_lock(7)::text AS got")
    async with serve(db.url) as server:
        assert "not checked: what its data holds, as the guard refused" in await describe(server, "v")
        assert "the guard refused a look at the data): v" in (await server.call("find_value", value="true")).status


@pytest.mark.parametrize(
    ("search", "line"),
    [
        ("utm_source", "has props->'campaign'->'utm_source' (text)"),
        ("which have a gift note?", "has extra->'gift_note' (bool)"),
        ("sales in wales", "region holds 'Wales'"),
        ("albums by AC/DC", "name holds 'AC/DC'"),
    ],
)
async def test_a_search_finds_keys_and_values(db, search, line):
    await db.execute(
        ORDERS + "CREATE TABLE band AS SELECT md5(n::text)::varchar(9) AS name FROM generate_series(1, 300) n"
    )
    await db.execute("INSERT INTO band VALUES ('AC/DC'); ANALYZE")
    async with serve(db.url) as server:
        assert f"\n  {line}" in (await server.call("search_schema", search=search)).text


async def test_a_function_comes_with_its_source_and_its_users(db):
    await db.execute("""
        CREATE TABLE t (name text);
        CREATE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT btrim($1)';
        CREATE FUNCTION tidy_names() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.name := tidy(new.name); RETURN new; END';
        CREATE TRIGGER on_save BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION tidy_names();
        CREATE VIEW v AS SELECT tidy(name) FROM t;
        CREATE PROCEDURE idle() LANGUAGE sql AS 'SELECT 1'""")
    async with serve(db.url) as server:
        assert "used by view v\nused by function tidy_names()\nsource:" in await describe(server, "public.tidy(text)")
        text = await describe(server, "tidy_names")
        assert "used by trigger on_save on table t" in text
        assert "new.name := tidy(new.name)" in text
        assert "nothing in the database uses it" in await describe(server, "idle")
        assert "function tidy_names() → trigger" in (await server.call("search_schema", search="tidy names")).text


async def test_private_values_are_not_shown_under_another_name_or_in_a_record(db):
    await db.execute("""
        CREATE TABLE users AS SELECT 'hunter2' AS password, 51234 AS salary;
        CREATE VIEW whole AS SELECT to_jsonb(u)::text AS a, u::text AS b FROM users u;
        CREATE VIEW renamed AS SELECT salary AS s FROM users;
        CREATE TABLE user_meta AS SELECT 'password' AS meta_key, 'hunter2' AS meta_value;
        CREATE TABLE versions AS SELECT E'---\\npassword: hunter2' AS object;
        CREATE TABLE clients AS SELECT 'hunter2' AS mot_de_passe, 'hunter2' AS 密码, 'hunter2' AS nom, 51234 AS base_pay;
    """)
    async with serve(db.url) as server:
        reply = await server.call("describe_tables", tables=["whole", "renamed", "user_meta", "versions", "clients"])
    assert "meta_key text [common values: 'password']" in reply.text
    assert "hunter2" not in reply.text
    assert "51234" not in reply.text


async def test_the_first_rows_of_a_view_do_not_speak_for_all(db):
    await db.execute("CREATE VIEW late AS SELECT CASE WHEN i > 5000 THEN i END AS n FROM generate_series(1, 9000) i")
    async with serve(db.url) as server:
        text = (await server.call("describe_tables", tables=["late"])).text
    assert "only the first 2,000 rows" in text
    assert "[all NULL in the sample]" in text


async def test_numbers_in_strings_a_backup_and_a_join_that_drops_rows_are_said(db):
    await db.execute("""
        CREATE TABLE booking (id int PRIMARY KEY, extra jsonb); CREATE TABLE refund (booking_id int NOT NULL REFERENCES booking);
        INSERT INTO booking VALUES (1, '{"gift": "9", "seat": "12"}'), (2, '{"gift": "120", "seat": "B4"}');
        CREATE TABLE booking_bak AS TABLE booking; CREATE TABLE server_backup (id int PRIMARY KEY)""")
    async with serve(db.url) as server:
        described = (await server.call("describe_tables", tables=["booking", "refund"])).text
        listed = (await server.call("search_schema")).text
    assert "keys: ->'gift' text of a number, ->'seat' text]" in described
    assert "drops the rows of booking that have none" in described
    assert [line.split()[0] for line in listed.splitlines() if "a backup, by its name" in line] == ["booking_bak"]
