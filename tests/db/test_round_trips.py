"""How many round trips each call waits for, on a database where others commit between the calls."""

import secrets
from contextlib import asynccontextmanager

import pytest

from tests.support.bouncer import bounced
from tests.support.client import serve
from tests.support.proxy import proxied

OBJECTS = """
CREATE TABLE churn (n int);
CREATE TABLE tenant_notes (tenant int, method payment_method);
ALTER TABLE tenant_notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON tenant_notes USING (tenant = current_setting('app.tenant', true)::int);
CREATE VIEW inner_view AS SELECT upper(email) AS email FROM customers;
CREATE VIEW outer_view AS SELECT lower(email) FROM inner_view;
CREATE TABLE stamped (id int PRIMARY KEY, at timestamptz);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.at = now(); RETURN NEW; END';
CREATE TRIGGER stamp BEFORE INSERT ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
"""
MIGRATION = """
ALTER TABLE orders ADD note text DEFAULT 'a', ALTER status TYPE varchar(99); CREATE INDEX ON payments (amount);
CREATE TABLE audit (id int); GRANT SELECT ON audit TO PUBLIC; DROP VIEW outer_view; DROP INDEX orders_pkey"""

# Each has the most round trips that a later call may take.
CALLS = {
    "search_schema": (1, lambda n: ("search_schema", {"search": f"order {n}"})),
    "describe_tables": (3, lambda n: ("describe_tables", {"tables": ["orders", "payments", "outer_view"][n:]})),
    "find_value": (3, lambda n: ("find_value", {"value": ["Kettle", "tent"][n]})),
    "a typo": (2, lambda n: ("run_read_query", {"sql": f"SELECT emial FROM customers LIMIT {n}"})),
    "review_sql": (3, lambda n: ("review_sql", {"sql": f"SELECT * FROM orders WHERE status = 'pending' OFFSET {n}"})),
    "a review that looks and fixes": (
        5,
        lambda n: ("review_sql", {"sql": f"SELECT * FROM orders WHERE status = 'Pending' OFFSET {n}"}),
    ),
    "a migration's review": (7, lambda n: ("review_sql", {"sql": MIGRATION})),
    "diagnose_database": (4, lambda n: ("diagnose_database", {})),
    "export_query": (2, lambda n: ("export_query", {"sql": "TABLE categories", "file_name": f"{n}.csv"})),
    "execute_write": (3, lambda n: write("INSERT INTO stamped VALUES ($1) RETURNING at", params=[n])),
    "an update that can be undone": (3, lambda n: write(f"UPDATE products SET price = {n} + 1 WHERE product_id = 1")),
    "a script": (3, lambda n: write("UPDATE products SET price = price WHERE product_id = 1;" * 9)),
}


def write(sql, **arguments):
    return "execute_write", {"sql": sql, "idempotency_key": secrets.token_hex(8), **arguments}


@pytest.fixture
async def busy(postgres):
    async with postgres.database(sample=True) as db:
        await db.execute(OBJECTS)
        yield db


@asynccontextmanager
async def counted(db, url, tmp_path):
    """Gives a function that makes a call, after another client's commit, and gives its round trips."""
    async with (
        proxied(url + "?sslmode=disable") as proxy,
        serve(proxy.url, writes="rows", export_dir=tmp_path) as server,
    ):

        async def round_trips(tool, arguments):
            await db.execute("INSERT INTO churn VALUES (1)")
            before = proxy.round_trips
            reply = await server.call(tool, **arguments)
            assert reply.is_error == ("emial" in str(arguments)), reply.text
            return proxy.round_trips - before

        yield round_trips


async def test_a_batch_takes_three_round_trips(busy, tmp_path):
    async with counted(busy, busy.url, tmp_path) as round_trips:
        sql = "UPDATE customers SET name = name WHERE customer_id > 0"
        _, ten_batches, twenty = [await round_trips(*write(sql, batch_rows=rows)) for rows in (50, 50, 25)]
    assert twenty - ten_batches == 30


async def check_reads(round_trips):
    async def read(sql, **arguments):
        return await round_trips("run_read_query", {"sql": sql, **arguments})

    assert await read("SELECT email FROM customers WHERE customer_id = 1") <= 6
    assert await read("SELECT email FROM customers WHERE customer_id = 2") == 1
    assert await read("SELECT email FROM customers WHERE customer_id = $1", params=[3]) == 1
    for sql in "TABLE tenant_notes", "TABLE outer_view", "SELECT array_agg(method) FROM payments":
        assert [await read(sql), await read(sql)] == [2, 1], sql
    assert await read("SELECT * FROM outer_view, tenant_notes") == 1


async def test_a_read_takes_one_round_trip_once_its_names_are_known(busy, tmp_path):
    async with counted(busy, busy.url, tmp_path) as round_trips:
        await check_reads(round_trips)


@pytest.mark.parametrize("name", CALLS)
async def test_every_other_tool_first_and_later(busy, tmp_path, name):
    most, call = CALLS[name]
    async with counted(busy, busy.url, tmp_path) as round_trips:
        assert await round_trips(*call(0)) <= 12
        assert await round_trips(*call(1)) <= most


@pytest.mark.external
async def test_the_same_through_pgbouncer(busy, tmp_path):
    async with bounced(busy.url, 2) as url, counted(busy, url, tmp_path) as round_trips:
        await check_reads(round_trips)
        for name, (most, call) in CALLS.items():
            assert await round_trips(*call(0)) <= 12, name
            assert await round_trips(*call(1)) <= most, name
