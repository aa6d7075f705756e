import pytest

from tests.support.client import serve


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("BEGIN; SELECT nope FROM customers; COMMIT", "unknown_column"),
        ("SET TIME ZONE 'UTC'; SELECT * FROM nope", "unknown_table"),
        ("BEGIN; SAVEPOINT a; UPDATE customers SET nope = 1 WHERE false; COMMIT", "it would fail"),
        ("SET lock_timeout = '1s'; SELECT * FROM nope", "it would fail"),
        ("SET search_path = a; SELECT 1; SELECT * FROM nope", "not checked: queries under the script's own"),
        ("SET DateStyle = DMY; SELECT 1; SELECT date '31/12/2024'", "what the script itself sets"),
        ("SET ROLE postgres; SELECT 1", "SQL_HELPER_ALLOW_SETTINGS"),
        ("SET timezone = $1; SELECT 1", "needs a value"),
        ("SET enable_seqscan = off; SELECT * FROM customers WHERE customer_id > $1", "Index"),
    ],
)
async def test_control_and_sets_hide_nothing(server, sql, said):
    assert said in (await server.call("review_sql", sql=sql)).text


async def test_a_read_is_analysed_with_its_settings(server):
    sql = "SELECT * FROM customers WHERE customer_id > 0"
    assert "Seq Scan" in (await server.call("review_sql", sql=sql, analyze=True)).text
    assert "Index" in (await server.call("review_sql", sql=f"SET enable_seqscan = off; {sql}", analyze=True)).text


async def test_a_read_is_reviewed_under_its_own_path(db):
    await db.execute("""
        CREATE SCHEMA a; CREATE TABLE a.orders (id int PRIMARY KEY, total int);
        CREATE TABLE a.items (id int PRIMARY KEY, order_id int REFERENCES a.orders);
        INSERT INTO a.orders VALUES (1, 5); INSERT INTO a.items VALUES (1, 1), (2, 1);
        CREATE VIEW report AS SELECT 1 AS n; CREATE VIEW a.report AS SELECT pg_try_advisory_lock(1)::int AS n""")
    total = "SET search_path = a; SELECT sum(o.total) FROM orders o JOIN items i ON i.order_id = o.id"
    async with serve(db.url) as server:
        for sql in total, f"{total} WHERE i.id > $1":
            assert (await server.call("review_sql", sql=sql)).text.startswith("1 finding")
        for sql in "TABLE report", "SELECT * FROM report WHERE n = $1":
            assert "refused" not in (await server.call("review_sql", sql=sql)).text
            assert "refused" in (await server.call("review_sql", sql=f"SET search_path = a; {sql}")).text


@pytest.mark.external
async def test_an_index_is_tried_on_the_table_that_the_read_means(db):
    await db.execute("""
        CREATE EXTENSION hypopg; CREATE SCHEMA a; CREATE TABLE a.t (n int);
        CREATE TABLE t AS SELECT generate_series(1, 60000) AS n; ANALYZE t""")
    async with serve(db.url) as server:
        text = (await server.call("review_sql", sql="SET search_path = a; SELECT * FROM public.t WHERE n = 7")).text
    assert "CREATE INDEX" in text
    assert "Untested" not in text
