import asyncio

import psutil
import pytest

from sql_helper.demo import binaries
from sql_helper.demo.cluster import Cluster
from tests.support.client import serve
from tests.support.waiting import eventually

AS_PSQL_SHOWS = [
    "SELECT 9007199254740993, 1.10::numeric(5,2), 0.1::float4, 'NaN'::float8, 1e400::numeric, 12.5::money",
    "SELECT date 'infinity', date '0044-03-15 BC', time '24:00', interval '1 mon -3 s', timestamptz '2024-03-10 1:02'",
    r"SELECT E'a\tb\nc\r\\N\b\f\013', '\N', NULL, '', ' ', '张三 😀', '\xdead'::bytea",
    """SELECT '{"a":1,"a":2.50}'::json, '[2:3]={1,NULL}'::int[], row(1, 'a b', NULL), int4range(1, 9), point(1, 2)""",
    "SELECT 1 AS a, 2 AS a",
    "SELECT p FROM pg_proc p ORDER BY oid LIMIT 2",
    "SELECT histogram_bounds FROM pg_stats WHERE schemaname = 'public' ORDER BY tablename, attname LIMIT 2",
    "WITH a AS (VALUES (1), (2)) TABLE a; -- done",
    "(SELECT '') UNION ALL (SELECT '')",
    "SHOW DateStyle",
    "EXPLAIN (COSTS OFF, FORMAT JSON) SELECT 1",
]


@pytest.mark.parametrize("sql", AS_PSQL_SHOWS)
async def test_every_cell_is_what_psql_shows(server, shop, sql):
    assert (await server.read(sql)).rows == await shop.psql(sql)


async def test_pgvector():
    with Cluster(binaries.bundled()) as cluster:
        cluster.run_script("CREATE EXTENSION vector", "postgres")
        async with serve(cluster.url()) as server:
            reply = await server.read("SELECT avg(v), min(v <-> '[3,6]') FROM (SELECT '[0,2]'::vector(2)) t(v)")
    assert (reply.header, reply.rows) == (["avg:vector", "min:float8"], [["[0,2]", "5"]])


async def test_the_form_of_a_reply(server):
    assert (
        await server.read('SELECT 1 AS "a\tb", NULL::date')
    ).text == "rows 1-1 of 1\n\na\\tb:int4\tdate:date\n1\t\\N"
    assert (await server.read("SELECT 1 AS n WHERE false")).text == "0 rows\n\nn:int4"
    assert (await server.read("SELECT p, 1 n FROM pg_proc p LIMIT 0")).header == ["p:pg_proc", "n:int4"]


async def test_a_header_follows_a_renamed_type(server, shop):
    await shop.execute("CREATE TYPE mood AS ENUM ('ok')")
    assert (await server.read("SELECT 'ok'::mood a, '1'::oidvector b")).header == ["a:mood", "b:oidvector"]
    await shop.execute("ALTER TYPE mood RENAME TO feeling")
    assert (await server.read("SELECT 'ok'::feeling a, '{ok}'::feeling[] b")).header == ["a:feeling", "b:feeling[]"]


async def test_parameters_stay_values(server):
    values = ["a'); DROP TABLE x; --", "\\", "$2", "'\n'", "", None]
    reply = await server.read("SELECT $1, $2, $3, $4, $5, $6::text, '$1'", params=values)
    assert reply.rows == [[*values, "$1"]]


async def test_parameters_are_typed_by_their_context(server):
    reply = await server.read(
        "SELECT date '2025-01-31' > $1, 1 + $2, $3 AND true, 2 = ANY($4) LIMIT $5",
        params=["2025-01-01", 9, False, "{1,2}", "1"],
    )
    assert reply.rows == [["t", "10", "f", "t"]]


async def test_no_row_is_lost_to_notices(server, shop):
    await shop.execute(
        "CREATE FUNCTION noisy(n int) RETURNS int LANGUAGE plpgsql AS "
        "$$BEGIN RAISE INFO '%', repeat('x', n * n % 100000); RETURN n; END$$"
    )
    reply = await server.read("SELECT noisy(g) FROM generate_series(1, 500) g", max_rows=500)
    assert reply.rows == [[str(n)] for n in range(1, 501)]


async def test_pages_hold_every_row_once_and_come_from_one_run(server, shop):
    await shop.execute("CREATE TABLE paged AS SELECT g, repeat('界', g % 300) FROM generate_series(1, 4000) g")
    wanted = await shop.psql("TABLE paged")
    pages = [await server.read("TABLE paged", max_rows=700)]
    await shop.execute("SET lock_timeout = '5s'; DROP TABLE paged")
    while pages[-1].next_call:
        pages.append(await server.call("get_query_result", **pages[-1].next_call, max_rows=700))
    assert [row for page in pages for row in page.rows] == wanted
    assert max(len(page.text.encode()) for page in pages) <= 24000


@pytest.mark.parametrize(("count", "total"), [(10_000, "of 10000;"), (10_001, "of more than 10000;")])
async def test_the_total_is_never_guessed(server, count, total):
    reply = await server.read(f"SELECT generate_series(1, {count})")
    assert total in reply.status
    assert ("start_long_query" in reply.status) == (count > 10_000)
    last = await server.call("get_query_result", **reply.next_call | {"offset": 9999})
    assert last.rows == [["10000"]]
    assert not last.next_call


async def test_an_endless_read_is_stopped_at_the_limit(server, shop):
    reply = await server.read("WITH RECURSIVE t AS (SELECT repeat('x', 9999) UNION ALL TABLE t) TABLE t")
    assert "of more than 1677" in reply.status
    assert "16 MB" in reply.status

    async def idle():
        busy = "SELECT count(*) FROM pg_stat_activity WHERE state <> 'idle' AND application_name = 'sql-helper'"
        return not await shop.value(busy + " AND datname = current_database()")

    await eventually(idle)


async def test_a_huge_cell_is_cut_and_its_neighbours_survive(shop):
    async with serve(shop.url) as server:
        first = await server.read(
            "SELECT g, repeat(E'界\\n', n) big, 'end' FROM (VALUES (1, 40000000), (2, 1)) t(g, n)"
        )
        second = await server.call("get_query_result", **first.next_call)
        assert psutil.Process(server.pid).memory_info().rss < 200e6
    [[number, big, end]] = first.rows
    assert (number, end, set(big[:-1]), big[-1]) == ("1", "end", {"界", "\n"}, "…")
    assert "cut" in first.status
    assert 23000 < len(first.text.encode()) <= 24000
    assert second.rows == [["2", "界\n", "end"]]


async def test_calls_run_side_by_side(server, shop):
    async with shop.connect() as holder:
        await shop.execute("CREATE TABLE gate ()")
        await holder.execute("BEGIN; LOCK gate")
        blocked = server.begin("run_read_query", sql="TABLE gate")
        replies = await asyncio.gather(*(server.read(f"SELECT {n}") for n in range(40)))
        await holder.execute("COMMIT")
    assert [reply.rows for reply in replies] == [[[str(n)]] for n in range(40)]
    assert (await server.finish(blocked)).status == "0 rows"


BAD_SQL = {
    "empty": ("", "invalid_argument", "no statement"),
    "only a comment": ("; -- nothing", "invalid_argument", "no statement"),
    "unfinished": ("SELECT 1 +", "syntax_error", "line 1, column 11"),
    "unfinished WITH": ("WITH a AS (", "syntax_error", "unfinished"),
    "open string": ("SELECT\n 'a", "syntax_error", "line 2, column 2"),
    "NUL": ("SELECT '\0'", "invalid_argument", "NUL"),
    "lone surrogate": ("SELECT '\ud83d'", "invalid_argument", "surrogate"),
    "over 1 MB": ("SELECT '" + "界" * 400_000 + "'", "too_large", "1 MB"),
    "deep": ("SELECT " + "(" * 200_000, "syntax_error", "42601"),
    "two": ("SELECT 1; SELECT 2", "multiple_statements", "2 statements"),
    "typo": ("SELCT 1", "syntax_error", "SELECT?"),
    "no-break space": ("SELECT 1\u00a0FROM pg_class", "syntax_error", "U+00A0"),
    "closes the wrapper": ("SELECT 1) TO PROGRAM 'true' --", "syntax_error", "42601"),
    "fails midway": ("SELECT 1 / (5000 - g) FROM generate_series(1, 9000) g", "invalid_value", "22012"),
    "huge error": ("SELECT repeat('界', 3000000 + 0 * g)::int FROM generate_series(1, 1) g", "invalid_value", "22P02"),
    "too wide": ("SELECT " + ",".join(f"1 AS {'c' * 60}" for _ in range(900)), "too_large", "fewer columns"),
}


@pytest.mark.parametrize("case", BAD_SQL)
async def test_bad_sql_gets_a_clear_error_and_the_next_call_works(server, case):
    sql, code, said = BAD_SQL[case]
    reply = await server.read(sql)
    assert reply.code == code, reply.text
    assert said in reply.text
    assert len(reply.text.encode()) <= 24000
    assert (await server.read("SELECT 1")).rows == [["1"]]


async def test_notices_follow_the_first_line_and_are_counted(server, shop):
    await shop.execute(
        "CREATE FUNCTION chatty(n int) RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE E'saw\\n\\n%', n; RETURN n; END$$"
    )
    reply = await server.read("SELECT chatty(g) FROM generate_series(1, 8) g")
    assert reply.status.split("\n") == [
        "rows 1-8 of 8",
        *(f"notice: saw {n}" for n in range(1, 6)),
        "notice: 3 more notices not shown",
    ]


async def test_a_bulk_read_gives_the_same_text_as_any_other(shop):
    sql = r"SELECT g, NULL, E'a\tb\\' || repeat('界', CASE g WHEN 7 THEN 70000 ELSE g END), '' FROM generate_series(1, 600) g"
    async with serve(shop.url, max_reply_bytes=4_000_000) as server:
        first, second = [await server.read(sql, max_rows=1000) for _ in range(2)]
        how = await server.read("SELECT current_query() FROM generate_series(1, 600)", max_rows=1000)
        how_again = await server.read("SELECT current_query() FROM generate_series(1, 600)", max_rows=1000)
    assert first.rows == await shop.psql(sql)
    assert second.text == first.text
    assert (how.rows[0][0][:6], how_again.rows[0][0][:6]) == ("SELECT", "COPY (")


async def test_a_type_is_named_when_the_rows_were_cut_short(server):
    reply = await server.read("SELECT c FROM categories c, generate_series(1, 1e6)")
    assert reply.header == ["c:categories"]
    assert "more than 10000" in reply.status
