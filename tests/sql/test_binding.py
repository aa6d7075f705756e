"""Parameters, through the real server. PREPARE in psql is the measure of a real bind."""

import re

import pytest

from sql_helper.sql import quote
from tests.support.client import serve

AS_A_REAL_BIND = [
    ("SELECT $1::numeric, $1 / 4", ["10"]),
    ("SELECT $1::int, $1 < $2", ["10", "9"]),
    ("SELECT $2::date - 1, $1::interval * 2, $2 + $1", ["1 day", "2025-03-01"]),
    (
        "SELECT date_trunc($1, ordered_at), count(*) FROM orders GROUP BY date_trunc($1, ordered_at) ORDER BY 1",
        ["year"],
    ),
    ("SELECT count(*) FROM payments WHERE method = ANY ($1) AND amount > $2", ["{card}", "10.5"]),
    ("SELECT $1::char(3), length($1), $2::bool IS NULL", ["abcd", None]),
]
# A bare bind cannot type these. Each comes with what it means.
BEYOND_A_BIND = [
    ("SELECT $1 IS NULL, $2 IS NOT NULL, concat($3, '!')", [None, "a", "b"], "SELECT true, true, 'b!'"),
    ("SELECT $1::numeric, $1 / 4, $2 IS NULL", ["10", "a"], "SELECT 10, 2, false"),
    ("SELECT count(*) FROM orders WHERE $1 IS NULL OR order_id = $1", ["3"], "SELECT 1"),
    ("SELECT count(*) FROM orders WHERE status = $1 OR order_id = $1", ["3"], "SELECT 1"),
    ("SELECT count(*) FROM orders WHERE order_id = $1 OR status = $1", ["3"], "SELECT 1"),
    ("SELECT $2::numeric, $2 / 4 WHERE 3 = $1 OR 'a'::text = $1", ["3", "10"], "SELECT 10, 2"),
    ("SELECT concat($1, 'x'), 1 + $1", ["1"], "SELECT '1x', 2"),
    ("SELECT row($1, $2)", ["a", "b c"], "SELECT row('a', 'b c')"),
    (
        "SELECT json_build_array(" + ", ".join(f"${n}" for n in range(1, 41)) + ")",
        ["a"] * 40,
        "SELECT json_build_array(" + ", ".join(["'a'"] * 40) + ")",
    ),
    ("SELECT date $1, interval $2, 1 IN $3, 2 = ANY $4", ["2025-01-31", "1 day", "1", "{2}"], None),
    (
        "SELECT left(status, $1) FROM orders GROUP BY left(status, $2) ORDER BY 1",
        ["1", "1"],
        "SELECT DISTINCT left(status, 1) FROM orders ORDER BY 1",
    ),
]
DAYS = """(
    VALUES (1, date '2024-01-02', timestamp '2024-01-02 08:00', '05'), (2, '2024-01-02', '2024-01-02 12:00', '5')
) s (id, d, ts, name)"""
TEN = "2024-01-02 10:00"
# Once a bind has failed, no use may take its type from another: each must mean what a literal would.
AS_LITERALS = [
    (
        "SELECT date_trunc($1, ts), count(*) FROM {} WHERE d >= $3 AND ts >= $4 GROUP BY date_trunc($2, s.ts)",
        ["day", "day", TEN, TEN],
    ),
    ("SELECT date_trunc($1, ts), $3::int, $4::text FROM {} GROUP BY date_trunc($2, ts)", ["day", "day", "007", "007"]),
    ("SELECT id / $1 FROM {} WHERE name <> $3 GROUP BY id / $2", ["10", "10", "10"]),
    ("SELECT id / $1 half FROM {} WHERE name <> $1 GROUP BY s.id / $1 HAVING id / $1 < 5", ["10"]),
    ("SELECT $1 * s.id FROM {} WHERE name <> $1 GROUP BY $1 * id ORDER BY 1", ["10"]),
    ("SELECT id FROM {} WHERE $1 IS NULL OR (d >= $1 AND ts >= $1)", [TEN]),
    (
        "SELECT d IN ($1), ts IN ($1), coalesce(d, $1), coalesce(ts, $1) FROM {} GROUP BY 2, 3, 4, d IN ($2) ORDER BY 4",
        [TEN, TEN],
    ),
    ("SELECT concat(name, $1), count(*) FROM {} GROUP BY concat(name, $1) ORDER BY 1", ["x"]),
    ("SELECT DISTINCT concat(name, $1) FROM {} ORDER BY concat(name, $2) DESC", ["x", "x"]),
    (
        "SELECT CASE WHEN $1 IS NULL THEN $2 ELSE name END FROM {} GROUP BY CASE WHEN $1 IS NULL THEN $2 ELSE name END",
        [None, "all"],
    ),
    ("SELECT inet $1, daterange $2", ["10.0.0.1", "[2024-01-02,)"]),
    ("SELECT id FROM {} WHERE " + " OR ".join(f"name = ${n} OR id = ${n}" for n in range(1, 31)), ["5"] * 30),
    ("EXPLAIN (COSTS OFF) SELECT * FROM orders WHERE $1 IS NULL OR order_id = $1", ["1"]),
]


@pytest.mark.parametrize(("sql", "params"), AS_A_REAL_BIND)
async def test_results_equal_a_real_binds(server, shop, sql, params):
    values = ", ".join("NULL" if value is None else quote.literal(value) for value in params)
    assert (await server.read(sql, params=params)).rows == await shop.psql(f"PREPARE p AS {sql}; EXECUTE p({values})")


@pytest.mark.parametrize(("sql", "params", "meaning"), BEYOND_A_BIND, ids=range(len(BEYOND_A_BIND)))
async def test_what_a_bind_cannot_type_is_tried_again(server, shop, sql, params, meaning):
    wanted = await shop.psql(meaning or "SELECT date '2025-01-31', interval '1 day', true, true")
    assert (await server.read(sql, params=params)).rows == wanted
    assert not (await server.call("review_sql", sql=sql, params=params)).is_error


@pytest.mark.parametrize(("sql", "params"), AS_LITERALS, ids=range(len(AS_LITERALS)))
async def test_another_try_gives_what_literals_would(server, shop, sql, params):
    sql = sql.format(DAYS)
    literals = ["NULL" if value is None else quote.literal(value) for value in params]
    wanted = await shop.psql(re.sub(r"\$(\d+)", lambda found: literals[int(found[1]) - 1], sql))
    assert (await server.read(sql, params=params)).rows == wanted


async def test_an_error_shows_the_callers_own_place(server):
    reply = await server.read("SELECT $1 IS NULL, 1 + $1, nothing($1)", params=["1"])
    assert reply.code == "unknown_function"
    assert "1 + $1, ▶nothing($1)" in reply.text
    reply = await server.read("SELECT $1 IS NULL, 'a' = $1, 1 + $2", params=["1", "one"])
    assert reply.code == "invalid_value"
    assert "1 + ▶$2" in reply.text


async def test_a_script_binds_each_statement_and_leaves_a_functions_own_parameters(db):
    script = """
        CREATE TABLE t (id int DEFAULT $2, name text, half numeric);
        CREATE FUNCTION twice(n int DEFAULT $2) RETURNS int RETURN $1 * 2;
        CREATE PROCEDURE put(int) BEGIN ATOMIC INSERT INTO t (id) VALUES ($1); END;
        INSERT INTO t (name) VALUES ($1);
        INSERT INTO t SELECT $2, $1 WHERE $3 IS NULL OR NOT EXISTS (SELECT FROM t WHERE name = $2 OR id = $2);
        CREATE TABLE u AS SELECT $2::numeric AS whole, $2 / 2 AS half;
        CALL put($2);
        SELECT twice(), twice(100), (SELECT half FROM u), count(*), count(name) FROM t WHERE id = $2"""
    async with serve(db.url, writes="all", confirm="off") as server:
        reply = await server.call("execute_write", sql=script, params=["a", "5", None], idempotency_key="k")
    assert reply.rows == [["10", "200", "2.5000000000000000", "3", "2"]], reply.text


@pytest.mark.external
async def test_values_stay_out_of_the_statistics_and_reads_share_an_entry(db, tmp_path):
    role = f"{db.name}_reader"
    await db.execute(f"""
        CREATE EXTENSION pg_stat_statements; CREATE TABLE person AS SELECT 'a' AS tax FROM generate_series(1, 600);
        CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT ALL ON person TO {role}; GRANT CREATE ON DATABASE {db.name} TO {role}""")
    sql, bound = "SELECT * FROM person WHERE tax <> $1", {"params": ["s3cret"]}
    async with serve(db.url_for(role, "p"), writes="rows", export_dir=tmp_path, max_reply_bytes=10**6) as server:
        replies = [await server.read(f"SELECT * FROM person WHERE tax = 's3cret{n}'", max_rows=900) for n in range(20)]
        for tool, arguments in [
            ("run_read_query", {"sql": sql, "max_rows": 900}),
            ("run_read_query", {"sql": sql, "max_rows": 900}),
            ("run_read_query", {"sql": f"EXPLAIN {sql}"}),
            ("start_long_query", {"sql": sql}),
            ("review_sql", {"sql": sql, "analyze": True}),
            ("export_query", {"sql": sql, "file_name": "a.csv"}),
            ("export_query", {"sql": sql, "file_name": "a.jsonl"}),
            ("export_query", {"sql": f"EXPLAIN {sql}", "file_name": "b.csv"}),
            ("execute_write", {"sql": "UPDATE person SET tax = $1 WHERE true RETURNING tax", "idempotency_key": "k"}),
        ]:
            replies.append(await server.settle(await server.call(tool, **arguments, **bound)))
    assert [reply.text for reply in replies if reply.is_error] == []
    entries = [
        text for (text,) in await db.rows("SELECT query FROM pg_stat_statements WHERE userid = $1::text::regrole", role)
    ]
    assert [text for text in entries if "s3cret" in text] == []
    assert [text for text in entries if "WHERE tax = " in text] == ["SELECT * FROM person WHERE tax = $1"]
