from pathlib import Path

import pytest

from tests.support.client import serve

# Model-labelled: each search, and the table that it is after.
SEARCHES = {
    "customer emails": "customers",
    "revenue by month": "monthly_revenue",
    "prodcuts": "products",
    "unit price": "order_items",
    "gift card": "payments",
    "orderItems": "order_items",
    "category": "categories",
    "phone number": "customers",
    "when did they sign up": "customers",
    "cancelled orders": "orders",
    "how much was paid": "payments",
    "list price": "products",
    "discount": "order_items",
    "colour": "products",
    "patients date of birth": "dw.dim_patient",
    "doctors": "dw.dim_clinician",
    "how many beds": "dw.dim_ward",
    "length of stay": "dw.fact_admission",
    "urgent": "dw.fact_admission",
    "perscriptions": "dw.fact_prescription",
    "prescribed quantity": "dw.fact_prescription",
    "abnormal lab results": "dw.fact_lab_result",
    "missed appointment": "dw.appt_no_show",
    "diagnoses": "dw.dim_diagnosis",
    "insurance_claim amount": '"Billing"."InsuranceClaims"',
    "vat": '"Billing"."InvoiceLines"',
    "supplier address": '"Billing"."Suppliers"',
    "failed etl jobs": "dw.etl_run_log",
    "库存": 'dw."药品库存"',
    "报销": "dw.t_bx",
}


@pytest.fixture(scope="module")
async def both(postgres):
    async with postgres.database(sample=True) as db, serve(db.url) as server:
        await db.execute(Path(__file__).with_name("clinic.sql").read_text(encoding="utf-8"))
        yield server


def names(reply):
    lines = reply.text.partition("\n\n")[2].split("\n")
    return [line.split(" ")[0].removesuffix(":") for line in lines if not line.startswith(" ")]


async def test_the_right_table_is_in_the_top_three(both):
    missed = [s for s, table in SEARCHES.items() if table not in names(await both.call("search_schema", search=s))[:3]]
    assert len(missed) <= 3, missed


async def test_a_small_schema_comes_whole_with_partitions_folded(server):
    text = (await server.call("search_schema")).text
    for fact in "customer_id int PK", "customer_id int →customers", "12 partitions", "~500", "'gift_card'", "ISO 3166":
        assert fact in text
    assert "payments_2025" not in text
    assert "pg_" not in text
    assert names(await server.call("search_schema", search="payments_2025_03"))[0] == "payments"


async def test_internals_show_only_by_name(server):
    assert "pg_" not in (await server.call("search_schema", search="activity")).text
    assert names(await server.call("search_schema", search="pg_stat_activity"))[0] == "pg_stat_activity"
    assert "information_schema.columns" in (await server.call("search_schema", search="information_schema")).text


async def test_keys_are_guessed_where_none_are_declared(both):
    text = (await both.call("search_schema", search="dw.*")).text
    assert "admit_date_key int →dw.dim_date(date_key) (guess)" in text
    assert "ward_key text →" not in text
    path = (await both.call("describe_tables", tables=["invoicelines", "dim_ward"])).text.partition("\n\n")[0]
    assert path.count("a guess") == 4
    assert not (await both.read("SELECT 1 " + path.removeprefix("join path:"))).is_error


async def test_a_large_schema_is_mapped_and_every_table_can_be_reached(db):
    await db.execute("".join(f"CREATE SCHEMA s{s};" for s in range(3)))
    await db.execute("".join(f"CREATE TABLE s{n % 3}.t{n} (id int, note text);" for n in range(300)))
    async with serve(db.url, max_reply_bytes=1000) as server:
        first = await server.call("search_schema")
        assert 'search_schema(search="s0.*")' in first.status
        assert "s2 (100 tables)" in first.text
        for search, count in ("s1.*", 100), ("note", 300):
            found, more = [], {"offset": 0}
            while more:
                page = await server.call("search_schema", search=search, **more)
                assert len(page.text.encode()) <= 1000
                found, more = found + names(page), page.next_call
            assert len(set(found)) == len(found) == count


async def test_each_change_shows_in_the_next_call(db):
    changes = {
        "CREATE TYPE e AS ENUM (); CREATE TABLE t (a e)": "t: a e",
        "ALTER TABLE t RENAME a TO b": "t: b e",
        "COMMENT ON COLUMN t.b IS 'one'": "one",
        "COMMENT ON COLUMN t.b IS 'two'": "two",
        "ALTER TYPE e ADD VALUE 'label'": "'label'",
        "ALTER TYPE e RENAME TO f": "b f",
        "ALTER TABLE t ADD PRIMARY KEY (b)": "f PK",
        "INSERT INTO t VALUES ('label'); ANALYZE t": "~1",
        "ALTER SCHEMA public RENAME TO moved": "moved.t",
        "DROP TABLE moved.t": "no tables",
    }
    async with serve(db.url) as server:
        for change, shown in changes.items():
            assert shown not in (await server.call("search_schema")).text
            await db.execute(change)
            assert shown in (await server.call("search_schema")).text


async def test_only_what_the_role_may_read_shows(db):
    role = f"{db.name}_reader"
    await db.execute(f"""
        CREATE ROLE {role} LOGIN PASSWORD 'p';
        CREATE TABLE secret_table (id int PRIMARY KEY);
        CREATE TABLE people (id int REFERENCES secret_table, city text, secret_pay int CHECK (secret_pay > 0),
                             doubled int GENERATED ALWAYS AS (secret_pay * 2) STORED);
        CREATE INDEX by_pay ON people (abs(secret_pay));
        INSERT INTO people (city, secret_pay) SELECT 'Oslo', 4242 FROM generate_series(1, 50);
        ANALYZE people;
        GRANT SELECT (id, city, doubled) ON people TO {role}""")
    async with serve(db.url_for(role, "p")) as server:
        replies = [
            await server.call("search_schema"),
            await server.call("search_schema", search="pay"),
            await server.call("describe_tables", tables=["people"]),
            await server.read("SELECT ecret_pay FROM people"),
            await server.read("SELECT * FROM people"),
        ]
        assert "may read: id, city, doubled" in replies[-1].text
        text = "\n".join(reply.text for reply in replies)
        assert "'Oslo'" in text
        assert "secret" not in text
        assert "4242" not in text
        await db.execute(f"GRANT pg_read_all_data TO {role}")
        assert "secret_table" in (await server.call("search_schema")).text


async def test_a_question_finds_the_link_table_that_it_does_not_name(db):
    await db.execute("""
        CREATE TABLE authors (id int PRIMARY KEY);
        CREATE TABLE publications (id int PRIMARY KEY);
        CREATE TABLE credits (who int REFERENCES authors, what int REFERENCES publications);
        CREATE TABLE weather (rain int)""")
    async with serve(db.url) as server:
        found = names(await server.call("search_schema", search="How many publications has each author?"))
    assert sorted(found) == ["authors", "credits", "publications"]


@pytest.mark.parametrize(("copy", "rows"), [("anna", 20), ("a_dev", 9000)])
@pytest.mark.parametrize("search", ["orders", "order total"])
async def test_the_table_in_use_comes_before_its_copy(db, copy, rows, search):
    await db.execute(f"""
        CREATE SCHEMA {copy}; CREATE SCHEMA marts;
        CREATE TABLE {copy}.orders AS SELECT generate_series(1, {rows}) AS order_total;
        CREATE TABLE marts.orders AS SELECT generate_series(1, 9000) AS order_total;
        ANALYZE""")
    async with serve(db.url) as server:
        assert names(await server.call("search_schema", search=search)) == ["marts.orders", f"{copy}.orders"]
