import re

import pytest

from tests.support.client import serve

EVENTS = """
CREATE TABLE events AS
SELECT g AS id, g % 9000 AS user_id, g % 2 AS half, md5(g::text)::varchar(40) AS token, jsonb_build_object('k', g) AS doc,
       timestamptz '2025-01-01' + g * interval '5 min' AS at, timestamp '2020-01-01' + g * interval '1 hour' AS seen
FROM generate_series(1, 60000) g;
ALTER TABLE events ADD PRIMARY KEY (id);
CREATE INDEX events_at ON events (at);
ANALYZE events;
CREATE SEQUENCE trace;
CREATE FUNCTION grab() RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)';
"""


@pytest.fixture(scope="module")
async def review(shop, server):
    await shop.execute(EVENTS)

    async def text(sql, **arguments):
        return (await server.call("review_sql", sql=sql, **arguments)).text

    return text


@pytest.mark.parametrize(
    ("sql", "index"),
    [
        ("SELECT * FROM events WHERE user_id = 7", "(user_id)"),
        ("DELETE FROM events e WHERE e.seen > '2026-11-01' AND user_id = ANY ($1)", "(user_id, seen)"),
        ("SELECT * FROM events WHERE half = 1 ORDER BY seen DESC LIMIT 5", "(half, seen DESC)"),
        ("SELECT max(seen) FROM events", "(seen)"),
        ("SELECT * FROM events WHERE token = $1", "(token)"),
        ("SELECT * FROM events WHERE lower(token) = 'a'", "((lower((token)::text)))"),
        ("SELECT * FROM events WHERE token LIKE 'abc%'", "(token text_pattern_ops)"),
        ("""SELECT * FROM events WHERE doc @> '{"k": 1}'""", "USING gin (doc)"),
        ("SELECT * FROM events WHERE doc ->> 'k' = '1'", "(((doc ->> 'k'::text)))"),
        ("SELECT e.id FROM customers c JOIN events e ON e.user_id = c.customer_id WHERE c.email = 'a'", "(user_id)"),
    ],
)
async def test_following_index_advice_changes_the_plan_and_ends_the_advice(review, shop, sql, index):
    text = await review(sql)
    assert f"fix: CREATE INDEX CONCURRENTLY ON events {index};" in text
    assert "Untested" in text
    await shop.execute(f"CREATE INDEX advised ON events {index}; ANALYZE events")
    try:
        text = await review(sql)
        assert text.startswith("no problems found")
        assert "advised" in text
    finally:
        await shop.execute("DROP INDEX advised")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM events WHERE id = 7",
        "SELECT count(*) FROM events WHERE half = 1",
        "SELECT * FROM customers WHERE phone = 'a'",
        "SELECT * FROM monthly_revenue",
        "SELECT * FROM events WHERE md5(half::text) = 'a'",
        "SELECT sum(amount) FROM payments WHERE paid_at >= $1",
        "EXPLAIN ANALYZE UPDATE events SET half = 0 WHERE id = $1",
    ],
)
async def test_good_sql_gets_a_short_all_clear(review, sql):
    text = await review(sql)
    assert text.startswith("no problems found\n\nplan")
    assert len(text) < 1500


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        (
            "SELECT * FROM events WHERE at::date = '2025-02-01'",
            "defeats index events_at.*at >= timestamptz '2025-02-01'",
        ),
        ("SELECT * FROM events WHERE at + interval '1 day' > '2025-07-20'", "defeats index events_at"),
        ("SELECT * FROM events WHERE id::text = '7'", "defeats index events_pkey.*WHERE id = '7'"),
        (
            "SELECT * FROM events WHERE user_id = 7 OR token = 'a'",
            r"for an OR.*ON events \(user_id\);\n.*ON events \(token\);",
        ),
        (
            "SELECT * FROM events WHERE id = 7 OR user_id = 7",
            r"fix: CREATE INDEX CONCURRENTLY ON events \(user_id\);\n\n",
        ),
        ("DELETE FROM events WHERE id <= 5000", r"Delete events \[~\d{4} rows"),
        ("SELECT * FROM events WHERE token LIKE '%abc%'", "gin_trgm_ops"),
        ("SELECT * FROM events ORDER BY id OFFSET 50000 LIMIT 9", "OFFSET 50000"),
        (
            "SELECT * FROM payments WHERE date_trunc('month', paid_at) = '2025-02-01'",
            "no partition.*'1 month'.*11 more",
        ),
        (
            "SELECT 1 FROM events WHERE id OPERATOR(pg_catalog.=) 1 ORDER BY 1 USING >",
            "not checked: wrong answers.*events_pkey",
        ),
        ("SELECT idd FROM events", "^unknown_column.*Did you mean id"),
        ("SELECT 1;\nSELECT idd FROM events", "critical: line 2: it would fail: unknown_column"),
    ],
)
async def test_what_else_is_found(review, sql, said):
    assert re.search(said, await review(sql), re.DOTALL)


async def test_analyze_adds_estimates_spills_and_time(review, shop):
    sql = "SELECT token FROM events WHERE id % 1 = 0 ORDER BY 1"
    assert "actual" not in await review(sql)
    async with serve(shop.url, env={"PGOPTIONS": "-c work_mem=64kB"}) as cramped:
        text = (await cramped.call("review_sql", sql=sql, analyze=True)).text
    for fact in "300 rows expected, 60000 found", "Sort spills to disk", "time went to", "actual 60000":
        assert fact in text


async def test_a_review_runs_no_write_and_no_unsafe_function(review, shop):
    assert "left out: analyze" in await review("UPDATE events SET half = nextval('trace') WHERE id = 1", analyze=True)
    await review("EXPLAIN ANALYZE INSERT INTO events (id) VALUES (-nextval('trace')); SELECT 1 INTO made", analyze=True)
    for sql in "SELECT grab()", "DELETE FROM events WHERE grab()":
        assert "pg_try_advisory_lock" in await review(sql)
    await review("CREATE TABLE made AS SELECT grab()")
    traces = (
        "SELECT is_called, to_regclass('made'), (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory') FROM trace"
    )
    assert await shop.rows(traces) == [(False, None, 0)]


async def test_a_locked_table_is_still_reviewed(review, shop):
    async with shop.connect() as holder:
        await holder.execute("BEGIN; LOCK events")
        text = await review("UPDATE events SET token = 'a'; ALTER TABLE events ALTER id TYPE bigint")
    for fact in "left out: the plan, as a table is locked", "no WHERE", "rewritten whole", "~60000 rows":
        assert fact in text


@pytest.mark.external
async def test_hypopg_tests_the_advice_and_is_reset(review, shop, server):
    await shop.execute("CREATE EXTENSION hypopg")
    try:
        before, after = re.search(
            r"from (\d+) to (\d+)", await review("SELECT * FROM events WHERE user_id = 7")
        ).groups()
        assert int(after) * 10 < int(before)
        assert "could not try" in await review("""SELECT * FROM events WHERE doc @> '{"k": 1}'""")
        assert "Seq Scan" in (await server.read("EXPLAIN SELECT * FROM events WHERE user_id = 7")).text
    finally:
        await shop.execute("DROP EXTENSION hypopg")


async def test_the_prompt(review, server):
    async def prompt(**arguments):
        answer = await server.request("prompts/get", {"name": "sql_review", "arguments": arguments})
        return answer["result"]["messages"][0]["content"]["text"]

    assert "Call review_sql" in await prompt()
    assert "Call review_sql" in await prompt(sql="SELECT")
    assert "unknown_table" in await prompt(sql="TABLE nothing")
    text = await prompt(sql="SELECT name FROM customers WHERE phone = NULL")
    for part in "Review this SQL", "IS NULL", "plan (cost", "signed_up_on date NOT NULL":
        assert part in text


async def test_a_query_that_was_checked_in_part_gets_no_all_clear(server):
    text = (await server.call("review_sql", sql="SELECT $1::int", analyze=True)).text
    assert text.startswith("no problems found in what was checked\nleft out: analyze")
