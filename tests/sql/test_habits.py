import pytest

from tests.support.client import serve


@pytest.mark.parametrize(
    ("sql", "fix"),
    [
        ("SELECT `email` FROM customers", "backticks"),
        ("SELECT * FROM `customers`", "backticks"),
        ("SELECT TOP 5 email FROM customers", "LIMIT"),
        ("SELECT DISTINCT TOP (5) email FROM customers", "LIMIT"),
        ("SELECT [email] FROM customers", "Square brackets"),
        ("SHOW TABLES", "search_schema"),
        ("SHOW CREATE TABLE customers", "describe_tables"),
        *[
            (f"SELECT * FROM customers WHERE customer_id{mark}", "$1")
            for mark in (
                " = :id",
                "=?",
                " IN (?, ?)",
                " = %s",
                " = %(id)s",
                "=%s",
                ">=%s",
                "<%s",
                "!=%s",
                "!=?",
                "=%(id)s",
                "=%(key)s",
            )
        ],
        ("SELECT now() - interval 7 day", "'7 days'"),
        (r"SELECT id\nFROM customers", "line breaks"),
        (r"SELECT 1 -- one\nFROM customers", "line breaks"),
        (r"-- all\nSELECT 1", "line breaks"),
        ("```sql\nSELECT 1", "fence"),
        ("SELECT 1 AS “one”", "straight quote"),
        ("SELECT 1 AS\xa0one", "plain space"),
    ],
)
async def test_the_error_names_the_fix(server, sql, fix):
    assert fix in (await server.read(sql)).text.partition("Next:")[2]


@pytest.mark.parametrize("sql", ["SELECT now() - interval $1 day", "SELECT now() - interval '$1 days'"])
async def test_an_interval_from_a_parameter(server, sql):
    assert "$1::interval" in (await server.read(sql, params=["7"])).text


async def test_sound_sql_is_not_blamed(server):
    for sql in "```sql SELECT 1```", r"SELECT 1 -- C:\new", 'SELECT 1 AS "a\xa0b" -- it’s', "SELECT length('\xa0')":
        assert (await server.read(sql)).rows == [["1"]]
    assert (
        "$1" not in (await server.read("SELECT (ARRAY[1])[1:id], '{}'::jsonb ? 'a', lenght(email) FROM customers")).text
    )


async def test_no_name_is_created_with_an_invisible_letter(db):
    async with serve(db.url, writes="all") as server:
        create = "CREATE TABLE t (\n\xa0\xa0id int)"
        for sql in create, f"DO $$BEGIN {create}; END$$":
            assert "U+00A0" in (await server.call("execute_write", sql=sql, idempotency_key="k")).text
    assert await db.value("SELECT to_regclass('t')") is None


async def test_no_hint_offers_this_databases_table_for_anothers(shop, tmp_path):
    (tmp_path / "a.toml").write_text(f'[databases.live]\nurl = "{shop.url}"\n[databases.staging]\nurl = "{shop.url}"')
    async with serve(None, args=["--config", tmp_path / "a.toml"]) as server:
        assert 'database="staging"' in (await server.read("TABLE staging.customers")).text
        assert "Did you mean customers?" in (await server.read("TABLE pubic.customers")).text
        assert "Did you mean" not in (await server.read("TABLE archive.customers")).text
        assert "Did you mean" not in (await server.call("describe_tables", tables=["archive.customers"])).text


@pytest.mark.external
async def test_crosstab_is_refused_with_the_way_round(db):
    await db.execute("CREATE EXTENSION tablefunc")
    async with serve(db.url) as server:
        reply = await server.read("SELECT * FROM crosstab('SELECT 1, 2, 3') AS t (a int, b int)")
    assert "given as text" in reply.text
    assert "FILTER (WHERE" in reply.text
