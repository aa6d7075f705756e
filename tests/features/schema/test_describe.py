import pytest

from tests.support.client import serve

SCHEMA = """
CREATE SCHEMA a; CREATE SCHEMA b;
CREATE TABLE a.twin (id int PRIMARY KEY);
CREATE TABLE b.twin (id int PRIMARY KEY REFERENCES a.twin);
CREATE DOMAIN percent AS int CHECK (VALUE <= 100);
CREATE TYPE size AS ENUM ('S', 'it''s big');
CREATE TABLE "Order" (p int, q int, UNIQUE (p, q));
CREATE TABLE "Odd.""Name" (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, x int, "user" int, share percent DEFAULT 5, sizes size[],
    state text NOT NULL CHECK (state <> ''), twice int GENERATED ALWAYS AS (x * 2) STORED, "two
lines" int,
    FOREIGN KEY ("user", x) REFERENCES "Order" (p, q) ON DELETE CASCADE
);
COMMENT ON COLUMN "Odd.""Name".x IS E'in\\ndozens';
CREATE INDEX by_state ON "Odd.""Name" (state) WHERE x > 0;
CREATE TRIGGER q BEFORE UPDATE ON "Odd.""Name" FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE "Odd.""Name" ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON "Odd.""Name" FOR SELECT USING (x = 1);
INSERT INTO "Odd.""Name" (state) SELECT CASE WHEN g = 1 THEN 'rare' ELSE 'active' END FROM generate_series(1, 99) g;
ANALYZE "Odd.""Name";
CREATE TABLE airport (id int PRIMARY KEY);
CREATE TABLE flight (origin int NOT NULL REFERENCES airport, diverted_to int REFERENCES airport);
"""


@pytest.fixture(scope="module")
async def describe(shop, server):
    await shop.execute(SCHEMA)
    return lambda *tables: server.call("describe_tables", tables=tables)


async def test_everything_about_a_table(describe):
    title, *lines = (await describe('"Odd.""Name"')).text.split("\n")
    assert title.startswith('public."Odd.""Name": table, ~99 rows, ')
    assert lines == [
        "  id int NOT NULL GENERATED ALWAYS AS IDENTITY",
        "  x int [all NULL in the sample] -- in dozens",
        '  "user" int [all NULL in the sample]',
        "  share percent DEFAULT 5 [common values: 5]",
        "  sizes size[] [all NULL in the sample]",
        "  state text NOT NULL [common values: 'active']",
        "  twice int GENERATED AS (x * 2) STORED [all NULL in the sample]",
        r'  U&"two\+00000Alines" int [all NULL in the sample]',
        "domain percent: int CHECK (VALUE <= 100)",
        "enum size: 'S', 'it''s big'",
        "primary key (id)",
        'foreign key ("user", x) → "Order" (p, q) ON DELETE CASCADE',
        "CHECK (state <> ''::text)",
        "index by_state (state) WHERE x > 0",
        'trigger q BEFORE UPDATE ON "Odd.""Name" FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()',
        "row security is on, but not for this role",
        "policy own FOR SELECT TO public USING ((x = 1))",
    ]


async def test_a_view_a_partitioned_table_and_a_partition(describe):
    text = (await describe("monthly_revenue", "payments", "payments_2025_02")).text
    for fact in (
        "view, 60 rows; data from all 60 rows -- Euros by month",
        "JOIN order_items i",
        "by RANGE (paid_at)",
        "partition of payments FOR VALUES",
    ):
        assert fact in text


@pytest.mark.parametrize(
    "typed", ["Order", "ORDER", '"Order"', ' Public."Order" ', "public.order", "`Order`", "[Order]"]
)
async def test_names_resolve_as_people_type_them(describe, typed):
    assert (await describe(typed)).text.startswith('public."Order": table')


async def test_wrong_and_ambiguous_names(describe, server):
    assert "a.twin, b.twin" in (await describe("twin")).text
    assert (await describe("twin")).code == "ambiguous_name"
    assert "Did you mean customers?" in (await describe("costumers")).text
    assert (await describe('Odd."Name')).text.startswith('public."Odd.""Name"')
    mixed = await describe("nothing_like_it", "orders")
    assert mixed.status.startswith("left out")
    assert "public.orders: table" in mixed.text
    assert "join path" in (await server.call("describe_tables", tables="orders, customers")).text


@pytest.mark.parametrize(
    ("tables", "joins", "multiplying"),
    [
        (["payments", "categories", "customers"], 5, 1),
        (['"Odd.""Name"', "Order"], 1, 0),
        (["Order", '"Odd.""Name"'], 1, 1),
        (["a.twin", "b.twin"], 1, 0),
        (["monthly_revenue", "orders", "customers"], 1, 0),
    ],
)
async def test_a_join_path_runs_as_pasted(describe, server, tables, joins, multiplying):
    path = (await describe(*tables)).text.partition("\n\n")[0].removeprefix("join path:").partition("\nno foreign")[0]
    assert (path.count("JOIN "), path.count("multiplies rows")) == (joins, multiplying)
    assert not (await server.read(f"SELECT count(*) {path}")).is_error


async def test_partitions_share_keys_and_values_and_a_lock_costs_only_its_table(db):
    await db.execute("""
        CREATE TABLE owner (id int PRIMARY KEY);
        CREATE TABLE pet (owner int REFERENCES owner, kind text) PARTITION BY LIST (kind);
        CREATE TABLE cats PARTITION OF pet FOR VALUES IN ('cat');
        CREATE TABLE dogs PARTITION OF pet FOR VALUES IN ('dog');
        INSERT INTO pet SELECT NULL, unnest(ARRAY['cat', 'cat', 'cat', 'dog', 'dog']);
        ANALYZE cats, dogs""")
    async with serve(db.url, lock_timeout_seconds=0.3) as server, db.connect() as holder:
        text = (await server.call("describe_tables", tables=["dogs", "owner", "pet"])).text
        assert "JOIN owner ON owner.id = dogs.owner" in text
        assert "common values: 'cat', 'dog'" in text
        await holder.execute("BEGIN; LOCK cats")
        text = (await server.call("describe_tables", tables=["cats", "owner"])).text
        assert "locked" in text
        assert "  kind text" in text
        assert "public.owner: table" in text


async def test_another_path_or_none_is_named(describe):
    text = (await describe("flight", "airport", "orders")).text
    assert "JOIN airport ON airport.id = flight.origin" in text
    assert "another path of equal length: airport.id = flight.diverted_to" in text
    assert "no foreign key, declared or likely, leads from flight to orders" in text


async def test_a_table_too_wide_for_one_reply_is_paged(db):
    await db.execute(f"CREATE TABLE wide ({', '.join(f'column_{n} int' for n in range(300))})")
    async with serve(db.url, max_reply_bytes=1000) as server:
        text, more = "", {"offset": 0}
        while more:
            page = await server.call("describe_tables", tables=["wide"], **more)
            text, more = text + page.text, page.next_call
    assert text.count("  column_") == 300
