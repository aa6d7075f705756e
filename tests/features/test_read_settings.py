import pytest

from tests.support.client import serve


@pytest.mark.parametrize(
    ("script", "cell"),
    [
        ("BEGIN; SELECT 1; COMMIT;", "1"),
        ("START TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SELECT 1; ROLLBACK", "1"),
        ("BEGIN; SET TRANSACTION READ ONLY; SET LOCAL enable_seqscan TO off; SHOW enable_seqscan; END", "off"),
        ("SET SESSION random_page_cost = 1.1; SHOW random_page_cost; RESET ALL", "1.1"),
        ("SELECT 1; COMMIT", "1"),
        ("RESET ALL; RESET ROLE; RESET statement_timeout; SELECT current_setting('statement_timeout')", "2min"),
        ("SET enable_seqscan = off; RESET enable_seqscan; SHOW enable_seqscan", "on"),
        ("SET enable_seqscan = off; RESET ALL; SHOW enable_seqscan", "on"),
        ("SET jit_above_cost = -1; SHOW jit_above_cost", "-1"),
        ("SET TIME ZONE 'Asia/Tokyo'; SELECT timestamptz '2025-01-01 00:00Z'", "2025-01-01 09:00:00+09"),
        ("SET TIME ZONE -7; SELECT timestamptz '2025-01-01 07:00Z'", "2025-01-01 00:00:00-07"),
        (
            "SET TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE; SELECT timestamptz '2025-01-01Z'",
            "2025-01-01 05:30:00+05:30",
        ),
        ("SET DateStyle = ISO, DMY; SELECT date '31/12/2024'", "2024-12-31"),
        ("""SET search_path = "$user", 'it''s', Public; SHOW search_path""", '"$user", "it\'s", public'),
        ("SET hnsw.ef_search = 200; SHOW hnsw.ef_search", "200"),
    ],
)
async def test_what_may_stand_around_a_read(server, script, cell):
    assert (await server.read(script)).rows == [[cell]]
    assert (await server.read("SELECT current_setting('enable_seqscan'), current_schema")).rows == [["on", "public"]]


async def test_nothing_lifts_our_rules_whatever_the_owner_allows(shop):
    names = "statement_timeout", "lock_timeout", "transaction_read_only", "standard_conforming_strings"
    async with serve(shop.url, allow_settings=",".join(names)) as server:
        for opening in [
            *(f"SET {name} = 0" for name in names),
            'SET "Statement_Timeout" = 0',
            "BEGIN READ WRITE",
            "SET TRANSACTION READ WRITE",
            "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
            "SET SESSION AUTHORIZATION postgres",
            "SET NAMES 'SJIS'",
            "SET ROLE postgres",
            "SET app.tenant = 1",
            "SET row_security = off",
            "SET search_path = public, pg_catalog",
            "COMMIT",
        ]:
            assert (await server.read(f"{opening}; SELECT 1")).code == "not_read_only", opening
        assert "Nothing lasts" in (await server.read("SET search_path = a")).text
        assert "Mars" in (await server.read("SET timezone = 'Mars'; SELECT count(*) FROM customers")).text


async def test_the_guard_and_the_checks_follow_the_search_path(db, tmp_path):
    await db.execute("""
        CREATE SCHEMA b; CREATE VIEW report AS SELECT 1; CREATE VIEW b.report AS SELECT pg_try_advisory_lock(1);
        CREATE TABLE t AS SELECT 'Public' AS kind; CREATE TABLE b.t AS SELECT 'Other' AS kind""")
    async with serve(db.url, max_connections=1, export_dir=tmp_path) as server:
        for _ in range(2):
            assert (await server.read("TABLE report")).rows == [["1"]]
            for tool in "run_read_query", "start_long_query":
                assert (await server.call(tool, sql="SET search_path = b; TABLE report")).code == "not_read_only"
            assert "'Public'" in (await server.read("SELECT * FROM t WHERE kind = 'public'")).text
            assert "'Other'" in (await server.read("SET SCHEMA 'b'; SELECT * FROM t WHERE kind = 'other'")).text
        await server.call("export_query", sql="SET search_path = b; TABLE t", file_name="t.csv")
    assert "Other" in (tmp_path / "t.csv").read_text()


async def test_an_owner_tries_a_policy_as_another_role(db):
    role = f"{db.name}_app"
    await db.execute(f"""
        CREATE ROLE {role}; CREATE TABLE hidden (x int);
        CREATE TABLE t AS VALUES ('1', 'Mine'), ('2', 'Theirs'); GRANT SELECT ON t TO {role};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (column1 = current_setting('app.tenant'))""")
    opening = f"SET ROLE {role}; SET app.tenant = $1;"
    async with serve(db.url, allow_settings="role, App.Tenant", max_connections=1) as server:
        assert (await server.read(f"{opening} SELECT column2 FROM t", params=["1"])).rows == [["Mine"]]
        assert (
            "Theirs"
            not in (await server.read(f"{opening} SELECT * FROM t WHERE column2 = 'theirs'", params=["1"])).text
        )
        assert "hidden" not in (await server.read(f"{opening} TABLE hiden", params=["1"])).text
        assert (await server.read("SELECT current_user, current_setting('app.tenant', true)")).rows == [
            ["postgres", None]
        ]
        assert "hidden" in (await server.call("search_schema")).text


async def test_a_number_is_set_as_postgres_would_set_it(db):
    async with serve(db.url, allow_settings="app.tenant") as server:
        for number in "007", "+7", "-007", "-0", "07.50", "+1e3", "02147483647", "02147483648", "-02147483648":
            await db.execute(f"SET app.tenant = {number}; CREATE TABLE t AS SELECT current_setting('app.tenant')")
            reply = await server.read(f"SET app.tenant = {number}; SHOW app.tenant")
            assert reply.rows == [[await db.value("TABLE t")]], number
            await db.execute("DROP TABLE t")


async def test_a_list_is_no_value_for_a_set(server):
    assert "is a list" in (await server.read("SET search_path = $1; SELECT 1", params=[["a", "b"]])).text
