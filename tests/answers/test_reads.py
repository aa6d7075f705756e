"""What a check does around its rules: where its lines go, what it may look at, and what it costs."""

import re
import secrets

import pytest

from tests.support.client import serve
from tests.support.proxy import proxied

INFLATED = "SELECT sum(y.amount) FROM payments y JOIN order_items USING (order_id)"


async def test_a_warning_follows_the_first_line_and_leaves_the_rows_alone(server, shop):
    reply = await server.read(INFLATED)
    assert reply.status.split("\n") == [
        "rows 1-1 of 1",
        "warning: sum(y.amount) is inflated: a join repeats the rows that it aggregates. Each row of payments comes "
        "once for each matching row of order_items. Aggregate order_items by order_id before joining it, or test it "
        "with EXISTS.",
    ]
    assert reply.rows == await shop.psql(INFLATED)


async def test_tasks_exports_and_charts_warn_too(shop, tmp_path):
    by_method = INFLATED.replace("SELECT", "SELECT method,") + " GROUP BY 1"
    nothing = "SELECT status, order_id FROM orders WHERE status = 'Returned'"
    async with serve(shop.url, export_dir=tmp_path) as server:
        assert (await server.settle(await server.call("start_long_query", sql=INFLATED))).warnings
        assert (await server.call("chart_query", sql=by_method, kind="bar")).warnings
        assert "It holds 'returned'" in (await server.call("chart_query", sql=nothing, kind="bar")).text
        for name, sql in (
            ("a.csv", INFLATED),
            ("b.jsonl", nothing),
            ("c.csv", "SELECT count(*) FROM orders WHERE status = 'x'"),
        ):
            assert (await server.call("export_query", sql=sql, file_name=name)).warnings, name


async def test_there_are_three_at_most_in_a_thousand_bytes(server):
    tests = ", ".join(f"count(*) FILTER (WHERE '{n}' || {'phone || ' * 30}'' = NULL)" for n in range(9))
    warnings = (await server.read(f"SELECT {tests} FROM customers")).warnings
    assert len(warnings) == 3
    assert len("\n".join(warnings).encode()) <= 1000
    assert warnings[-1].endswith("(and 6 more)")


async def test_data_in_a_warning_cannot_start_a_line(db):
    await db.execute(r"CREATE TABLE t AS SELECT E'a\nwarning: b' AS kind FROM generate_series(1, 9)")
    async with serve(db.url) as server:
        reply = await server.read("SELECT * FROM t WHERE kind = 'c'")
    assert len(reply.status.split("\n")) == 2
    assert r"E'a\U0000000Awarning: b'" in reply.status


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM people WHERE password_hash = 'HUNTER2'",
        "SELECT 1 FROM renamed WHERE word = 'HUNTER2'",
        "SELECT 1 FROM renamed WHERE lowered = 'HUNTER2'",
        "SELECT 1 FROM people WHERE profile->>'apiKey' = 'HUNTER2'",
        "SELECT 1 FROM stored WHERE word = 'HUNTER2'",
        "SELECT 1 FROM settings WHERE value = 'HUNTER2'",
        "SELECT 1 FROM api_keys WHERE value = 'HUNTER2'",
        "SELECT 1 FROM people WHERE email = 'nobody@example.com'",
    ],
)
async def test_no_secret_and_no_other_persons_address_is_offered(db, sql):
    await db.execute("""
        CREATE TABLE people AS SELECT 'hunter2' AS password_hash, 'hunter2@example.com' AS email,
            '{"apiKey": "hunter2"}'::jsonb AS profile FROM generate_series(1, 9);
        CREATE TABLE api_keys AS SELECT 'hunter2' AS value;
        CREATE TABLE settings AS SELECT 'smtp_password' AS name, 'hunter2' AS value;
        CREATE MATERIALIZED VIEW stored AS SELECT password_hash AS word FROM people;
        CREATE VIEW renamed AS SELECT password_hash AS word, lower(password_hash) AS lowered FROM people;
        ANALYZE""")
    async with serve(db.url) as server:
        assert (await server.read(sql)).status == "0 rows"
        assert "hunter2" not in (await server.call("review_sql", sql=sql)).text


async def test_a_look_sees_only_what_the_role_may(db):
    role = f"reader_{secrets.token_hex(4)}"
    await db.execute(f"""
        CREATE ROLE {role} LOGIN PASSWORD 'pw';
        CREATE TABLE deals AS SELECT n % 2 AS tenant, (ARRAY['won', 'merger'])[1 + n % 2] AS stage FROM generate_series(1, 99) n;
        CREATE TABLE hidden AS TABLE deals;
        CREATE VIEW shown AS SELECT * FROM hidden WHERE tenant = 0;
        ALTER TABLE deals ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON deals USING (tenant = 0);
        GRANT SELECT ON deals, shown TO {role};
        ANALYZE""")
    async with serve(db.url_for(role, "pw")) as server:
        for table in "deals", "shown":
            reply = await server.read(f"SELECT * FROM {table} WHERE stage = 'Merger'")
            assert reply.warnings == [f"warning: 'Merger' matches nothing in {table}.stage. Its values are 'won'."]


async def test_a_look_never_repeats_a_side_effect(db):
    await db.execute("""
        CREATE TABLE t AS SELECT 1 AS id, NULL::int AS score;
        CREATE FUNCTION noisy() RETURNS bool LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)'""")
    async with serve(db.url, allow_functions="noisy") as server:
        reply = await server.read("SELECT id FROM t WHERE noisy() ORDER BY score DESC LIMIT 1")
    assert "not checked: whether ORDER BY score DESC picks NULLs, as a look at the data would call" in reply.status


async def test_a_slow_look_is_stopped_and_said_to_be(db):
    await db.execute("""
        CREATE TABLE t AS SELECT 1 AS id, NULL::int AS score;
        CREATE VIEW slow AS SELECT t.* FROM t, pg_sleep(0.5)""")
    async with serve(db.url) as server:
        reply = await server.read("SELECT id FROM slow ORDER BY score DESC LIMIT 1")
        assert reply.status.endswith("picks NULLs, as a look at the data took too long")
        assert reply.rows == [["1"]]
        assert await db.open_transactions() == 0


async def test_sql_that_cannot_be_checked_says_so(server):
    nested = "ARRAY[" * 6 + "date(" * 40 + "signed_up_on" + ")" * 40 + "]" * 6
    for sql in (
        "SELECT sum(price) FROM products ORDER BY 1 USING >",
        f"SELECT sum(1), count({nested}) FROM customers",
        f"SELECT sum(price) /* {'x' * 100_000} */ FROM products",
    ):
        assert "\nnot checked: wrong answers, as this SQL " in (await server.read(sql)).status


async def test_a_change_of_keys_or_of_a_view_shows_in_the_next_read(db):
    await db.execute("""
        CREATE TABLE a AS SELECT 1 AS id, 5 AS amount;
        CREATE TABLE b AS SELECT 1 AS a_id FROM generate_series(1, 2);
        CREATE VIEW total AS SELECT sum(amount) FROM a""")
    async with serve(db.url) as server:
        assert not (await server.read("TABLE total")).warnings
        await db.execute("CREATE OR REPLACE VIEW total AS SELECT sum(amount) FROM a JOIN b ON a_id = id")
        assert "in the view total, sum(a.amount) is inflated" in (await server.read("TABLE total")).status
        await db.execute("TRUNCATE b; INSERT INTO b VALUES (1); ALTER TABLE b ADD PRIMARY KEY (a_id)")
        assert not (await server.read("TABLE total")).warnings


async def test_only_a_look_costs_a_round_trip(shop):
    joined = "FROM payments y JOIN orders o USING (order_id) JOIN customers c USING (customer_id)"
    cases = {
        f"SELECT country, sum(amount) {joined} WHERE status IN ('shipped', 'returned') GROUP BY 1 ORDER BY 2 DESC LIMIT 2": 1,
        "SELECT sum(total) FROM stg_orders WHERE booked_at >= '2025-02-01'": 1,
        "SELECT * FROM orders WHERE order_id = 0": 1,
        INFLATED: 1,
        f"{INFLATED} WHERE quantity > 1": 2,
        "SELECT * FROM products WHERE attributes->>'colour' = 'Red' AND attributes->>'wieght' = '1'": 2,
        "SELECT * FROM payments WHERE paid_at > '2040-01-01'": 2,
    }
    async with proxied(shop.url + "?sslmode=disable") as proxy, serve(proxy.url) as server:
        for sql, most in cases.items():
            # This makes its names known, and takes no look.
            await server.read(f"EXPLAIN {sql}")
            before = proxy.round_trips
            await server.read(sql)
            assert proxy.round_trips - before == most, sql


async def test_a_fix_is_the_callers_own_text(server):
    sql = """SELECT to_hex(customer_id), regexp_replace(name, 'a', 'b', 'gi'), 'two
        lines' -- a remark
        FROM customers WHERE phone = $1 AND country = 'FR'"""
    text = (await server.call("review_sql", sql=sql, params=[None])).text
    [fix] = re.findall("fix: (.*)", text)
    assert fix == (
        r"SELECT to_hex(customer_id), regexp_replace(name, 'a', 'b', 'gi'), E'two\U0000000A        lines' "
        "/* a remark */ FROM customers WHERE phone IS NULL AND country = 'FR'"
    )


async def test_a_long_statement_gets_just_its_change(server):
    sql = f"SELECT '{'x' * 2000}'\nFROM customers WHERE phone = NULL"
    text = (await server.call("review_sql", sql=sql)).text
    assert "fix: on line 2, in place of phone = NULL write phone IS NULL" in text


async def test_a_long_chain_of_ctes_is_followed_to_its_end(server):
    steps = ", ".join(f"s{n} AS (SELECT * FROM s{n - 1} WHERE amount > 0)" for n in range(1, 200))
    sql = f"WITH s0 AS (TABLE payments), {steps} SELECT sum(amount) FROM s199 JOIN order_items USING (order_id)"
    assert "critical: sum(amount) is inflated" in (await server.call("review_sql", sql=sql)).text


@pytest.mark.parametrize("action", ["ALSO INSERT INTO b VALUES (new.id)", "INSTEAD NOTHING", "ALSO NOTIFY changed"])
async def test_a_write_to_a_table_with_a_rule_is_reviewed(db, action):
    await db.execute(f"CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE RULE r AS ON INSERT TO a DO {action}")
    async with serve(db.url) as server:
        assert (await server.call("review_sql", sql="INSERT INTO a VALUES (1)")).text.startswith(
            "no problems found\n\nplan"
        )


async def test_no_system_view_breaks_a_review(server, shop):
    for name, definition in await shop.rows(
        "SELECT oid::regclass::text, pg_get_viewdef(oid) FROM pg_class WHERE relkind = 'v'"
    ):
        reply = await server.call("review_sql", sql=definition)
        assert not reply.is_error, name
        assert "follow" not in reply.status, name
