"""A join path is right if it gives the right total."""

import re

import pytest

from tests.support.client import serve

BILLING = """
CREATE TABLE {tenant} (id int PRIMARY KEY);
CREATE TABLE users (id int PRIMARY KEY, t int NOT NULL REFERENCES {tenant});
CREATE TABLE plans (id int PRIMARY KEY, t int NOT NULL REFERENCES {tenant}, created_by int NOT NULL REFERENCES users);
CREATE TABLE subs (id int PRIMARY KEY, t int NOT NULL REFERENCES {tenant}, plan_id int NOT NULL REFERENCES plans);
CREATE TABLE invoices (
    id int PRIMARY KEY, t int NOT NULL REFERENCES {tenant}, created_by int NOT NULL REFERENCES users, total int
);
CREATE TABLE billed (invoice_id int REFERENCES invoices, sub_id int REFERENCES subs, PRIMARY KEY (invoice_id, sub_id));
CREATE TABLE webhooks (id int PRIMARY KEY, t int NOT NULL REFERENCES {tenant});
INSERT INTO {tenant} VALUES (1);
INSERT INTO users VALUES (1, 1);
INSERT INTO plans VALUES (1, 1, 1), (2, 1, 1);
INSERT INTO subs VALUES (1, 1, 1), (2, 1, 2);
INSERT INTO invoices VALUES (1, 1, 1, 10), (2, 1, 1, 90);
INSERT INTO billed VALUES (1, 1), (2, 2);
"""
CARDS = """
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE cards (id int PRIMARY KEY, customer_id int NOT NULL REFERENCES customers);
CREATE TABLE payments (id int PRIMARY KEY, customer_id int NOT NULL, card_id int REFERENCES cards, amount int);
INSERT INTO customers VALUES (1);
INSERT INTO cards VALUES (1, 1);
INSERT INTO payments VALUES (1, 1, 1, 10), (2, 1, NULL, 90);
"""


async def path(server, *tables):
    text = (await server.call("describe_tables", tables=tables)).text
    return re.search(r"^FROM .*(?:\n(?:LEFT )?JOIN .*)+", text, re.MULTILINE)[0] + "\n"


@pytest.mark.parametrize("tenant", ["orgs", "realms"])
async def test_a_path_goes_through_the_tenant_only_as_a_last_resort(db, tenant):
    await db.execute(BILLING.format(tenant=tenant))
    async with serve(db.url) as server:
        for tables in (
            ("invoices", "plans"),
            ("plans", "invoices"),
            (tenant, "invoices", "plans"),
            ("invoices", tenant, "plans"),
        ):
            assert await db.value(f"SELECT sum(total) {await path(server, *tables)} WHERE plans.id = 1") == 10, tables
        assert "relates nothing" in await path(server, "invoices", "webhooks")


async def test_a_nullable_key_loses_no_rows_unsaid(db):
    await db.execute(CARDS)
    async with serve(db.url) as server:
        assert (
            await db.value(f"SELECT sum(amount) {await path(server, 'payments', 'customers')} WHERE customers.id = 1")
            == 100
        )
        assert await db.value(f"SELECT sum(amount) {await path(server, 'payments', 'cards')}") == 100
        assert "drops the rows of payments whose card_id is NULL" in await path(server, "cards", "payments")


@pytest.mark.parametrize(
    ("tables", "condition"),
    [
        (
            "raw_items (id int, order_id int); raw_orders (id int); stg_orders (order_id int)",
            "raw_orders.id = raw_items.order_id",
        ),
        (
            "stg_items (order_id int); stg_orders (order_id int); raw_orders (id int)",
            "stg_orders.order_id = stg_items.order_id",
        ),
        ("shop_line (order_id int); shop_order (id int); blog_order (id int)", "shop_order.id = shop_line.order_id"),
        ("sale (customerid int); customer (customerid int)", "customer.customerid = sale.customerid"),
        (
            "task (org int, project_id int); project (org int, id int, PRIMARY KEY (org, id))",
            "project.org = task.org AND project.id = task.project_id",
        ),
    ],
)
async def test_keys_are_guessed_within_a_layer_an_application_and_a_tenant(db, tables, condition):
    definitions = tables.split("; ")
    await db.execute("".join(f"CREATE TABLE {definition};" for definition in definitions))
    async with serve(db.url) as server:
        assert f" ON {condition} -- a guess" in await path(server, *(each.split()[0] for each in definitions[:2]))


LAYERS = """
CREATE SCHEMA marts;
CREATE SCHEMA staging;
CREATE TABLE marts.dim_stores AS SELECT 1 AS store_id;
CREATE TABLE marts.dim_customers AS SELECT i AS customer_id FROM generate_series(1, 2) i;
CREATE TABLE marts.fct_orders AS SELECT i AS order_id, i AS customer_id, 1 AS store_id FROM generate_series(1, 2) i;
CREATE TABLE staging.stg_customers AS TABLE marts.dim_customers;
CREATE TABLE staging.stg_orders AS TABLE marts.fct_orders;
"""
PER_TENANT = """
CREATE TABLE customers AS SELECT t AS {0}, i AS customer_id FROM generate_series(1, 3) t, generate_series(1, 5) i;
CREATE TABLE orders AS SELECT t AS {0}, 1 + i % 5 AS customer_id FROM generate_series(1, 3) t, generate_series(1, 10) i;
"""
DJANGO = """
CREATE TABLE auth_user AS SELECT 1 AS id;
CREATE TABLE shop_order AS SELECT i AS id, 1 AS user_id FROM generate_series(1, 3) i;
"""
ASSIGNED = """
CREATE TABLE users (id int PRIMARY KEY);
CREATE TABLE tasks (id int PRIMARY KEY, assignee_id int);
CREATE TABLE hours (task_id int NOT NULL REFERENCES tasks, user_id int NOT NULL REFERENCES users);
INSERT INTO users VALUES (1);
INSERT INTO tasks VALUES (1, 1);
INSERT INTO hours VALUES (1, 1), (1, 1);
"""


@pytest.mark.parametrize(
    ("schema", "tables", "rows"),
    [
        (LAYERS, ("marts.fct_orders", "staging.stg_customers"), 2),
        (LAYERS, ("marts.fct_orders", "staging.stg_orders"), 2),
        (LAYERS, ("marts.dim_customers", "staging.stg_customers"), 2),
        (PER_TENANT.format("tenant_id"), ("orders", "customers"), 30),
        (PER_TENANT.format("account_id"), ("orders", "customers"), 30),
        (PER_TENANT.format("account_id") + "ANALYZE", ("customers", "orders"), 30),
        (DJANGO, ("shop_order", "auth_user"), 3),
        (ASSIGNED, ("tasks", "users"), 1),
    ],
    ids=range(8),
)
async def test_a_guessed_path_gives_the_true_count(db, schema, tables, rows):
    await db.execute(schema)
    async with serve(db.url) as server:
        assert await db.value(f"SELECT count(*) {await path(server, *tables)}") == rows


async def test_a_path_that_may_be_wrong_says_why(db):
    await db.execute("""
        CREATE TABLE dim_employees AS SELECT i % 5 AS employee_id, i > 5 AS is_current FROM generate_series(1, 10) i;
        CREATE TABLE fct_shifts AS SELECT 1 AS employee_id;
        CREATE TABLE users (id int PRIMARY KEY);
        CREATE TABLE posts (id int PRIMARY KEY, user_id int NOT NULL REFERENCES users);
        CREATE TABLE comments (user_id int NOT NULL REFERENCES users, subject_type text, subject_id int);
        CREATE TABLE charges (stripe_user_id int);
    """)
    async with serve(db.url) as server:
        assert "employee_id repeats in dim_employees" in await path(server, "fct_shifts", "dim_employees")
        polymorphic = (await server.call("describe_tables", tables=["comments", "posts"])).text
        assert "pairs every comments with every posts of the same users" in polymorphic
        assert "comments.subject_id may be the real link" in polymorphic
        assert "no foreign key" in (await server.call("describe_tables", tables=["charges", "users"])).text


@pytest.mark.parametrize(
    ("link", "kind"), [("owner_id", "owner_type"), ('"ownerId"', '"ownerType"'), ("ownerid", "ownertype")]
)
async def test_a_polymorphic_column_is_pointed_out_and_not_guessed_at(db, link, kind):
    await db.execute(
        f"CREATE TABLE users (id int PRIMARY KEY); CREATE TABLE files (id int, type text, {link} int, {kind} text)"
    )
    async with serve(db.url) as server:
        text = (await server.call("describe_tables", tables=["files", "users"])).text
    assert f"files.{link} may be the real link: join on it, and filter by {kind}" in text
    assert text.count("may be the real link") == 1
    assert "no foreign key, declared or likely" in text
