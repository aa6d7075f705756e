import re
import secrets

import pytest

from sql_helper.features.review.review import review_sql
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import open_database
from sql_helper.jobs.registry import Capacity, Registry
from sql_helper.settings import load
from sql_helper.tuning import hypopg
from sql_helper.tuning.search import Search
from tests.support.bouncer import bounced
from tests.support.client import serve
from tests.support.proxy import proxied
from tests.support.waiting import eventually

POSTS = """SELECT * FROM posts WHERE user_id = 5;
SELECT * FROM posts WHERE user_id = 6 ORDER BY at DESC LIMIT 2;
SELECT * FROM posts WHERE title = 'a' AND user_id = 7"""
KINDS = {
    "SELECT * FROM users WHERE email = 'u5' OR phone = 'p6'": "(phone)",
    "SELECT * FROM users WHERE tenant = 5 AND deleted_at IS NULL ORDER BY at DESC LIMIT 9": "WHERE deleted_at IS NULL",
    "SELECT * FROM users WHERE status = 'new' ORDER BY at LIMIT 9 FOR UPDATE SKIP LOCKED": "(at) WHERE status = 'new'",
    "SELECT * FROM users WHERE status IN ('new', 'held') ORDER BY at LIMIT 9": "IN ('new', 'held')",
    "SELECT * FROM users WHERE status <> 'done' ORDER BY at LIMIT 9": "WHERE status <> 'done'",
    "SELECT * FROM users WHERE is_flagged ORDER BY at LIMIT 9": "(at) WHERE is_flagged",
    "SELECT * FROM users WHERE reset_token = 'x' ORDER BY at LIMIT 9": "ON users (reset_token",
}


@pytest.fixture(params=["untested", pytest.param("tested", marks=pytest.mark.external)])
async def review(app, request):
    if request.param == "tested":
        await app.db.execute("CREATE EXTENSION hypopg")
    async with serve(app.db.url) as server:

        async def text(sql):
            return (await server.call("review_sql", sql=sql)).text

        text.is_tested = request.param == "tested"
        yield text


async def test_one_index_serves_three_queries_and_its_size_is_about_right(app, review):
    text = await review(POSTS)
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON posts (user_id)"]
    assert all(f"line {line}" in text.partition("\n\nline")[0] for line in (1, 2, 3))
    assert ("Tested with HypoPG" if review.is_tested else "Untested") in text
    await app.db.execute("CREATE INDEX built ON posts (user_id)")
    said = int(re.search(r"About (\d+) kB\. posts has had", text)[1]) * 1024
    assert 0.75 < said / await app.db.value("SELECT pg_relation_size('built')") < 1.3
    assert not app.advised(await review(POSTS))


async def test_keys_are_ordered_so_that_queries_share_them(app, review):
    text = await review("SELECT * FROM posts WHERE topic = 1; SELECT * FROM posts WHERE topic = 2 ORDER BY at LIMIT 3")
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON posts (topic, at)"]


async def test_each_kind_of_index_cuts_the_pages_read_and_is_advised_only_once(app, review):
    for sql, part in KINDS.items():
        statements = app.advised(await review(sql))
        assert part in "\n".join(statements), sql
        assert await app.pages(sql, statements) <= 30 < await app.pages(sql, []), sql
        for number, statement in enumerate(statements):
            await app.db.execute(statement.replace(" ON ", f" built_{number} ON ", 1))
        assert not app.advised(await review(sql)), sql
        await app.db.execute("DROP INDEX IF EXISTS built_0, built_1")


async def test_a_search_of_an_array_gets_a_rewrite_and_a_gin_index(app, review):
    sql = "SELECT id FROM users u WHERE 't7' = ANY (u.tags) ORDER BY id + 0"
    text = await review(sql)
    mended = re.search(r"fix: (SELECT.*)", text)[1]
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON users USING gin (tags)"]
    assert await app.db.rows(mended) == await app.db.rows(sql) != []
    assert await app.pages(mended, app.advised(text)) <= 30


async def test_advice_on_a_partitioned_table_runs_as_printed(app, review):
    await app.db.execute('CREATE INDEX ON log_2a ("order")')
    sql = 'SELECT * FROM "Odd"."Log" WHERE "order" = 7'
    for statement in app.advised(await review(sql)):
        await app.db.execute(statement)
    built = (
        "SELECT count(*) FROM pg_index JOIN pg_class c ON c.oid = indrelid WHERE indisvalid AND relname ILIKE 'log%'"
    )
    assert await app.db.value(built) == 4
    assert (await review(sql)).startswith("no problems found")


async def test_an_index_in_a_script_applies_to_the_plans_after_it(app, review):
    text = await review(
        "SELECT 1 FROM posts WHERE user_id = 1;\nCREATE INDEX ON posts (user_id);\n" + POSTS.split(";")[0]
    )
    assert text.count("CONCURRENTLY ON posts") == 1  # the migration's own fix
    if review.is_tested:
        assert re.search(r"line 1: plan.*Seq Scan.*line 3: plan.*without.*using the index of line 2", text, re.DOTALL)
    else:
        assert "not checked: what the index of line 2 does to later plans" in text


@pytest.mark.external
async def test_a_wider_index_names_the_one_that_it_makes_needless(app):
    await app.db.execute("""
        CREATE EXTENSION hypopg; CREATE INDEX "Old" ON posts (topic); CREATE UNIQUE INDEX kept ON posts (topic, id)""")
    async with serve(app.db.url) as server:
        sql = """SELECT * FROM posts WHERE topic = 2 ORDER BY at LIMIT 3;
            UPDATE posts SET title = '', at = now() WHERE topic = 1 AND id = 1;
            UPDATE posts SET title = at::text WHERE topic = 1 AND id = 1"""
        text = (await server.call("review_sql", sql=sql)).text
        unsafe = await server.call("review_sql", sql="CREATE INDEX ON posts (id) WHERE grab(1); TABLE posts")
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON posts (topic, at)", 'DROP INDEX CONCURRENTLY "Old"']
    assert "It adds work to the writes of line 2." in text
    assert "not checked: what the index of line 1 does" in unsafe.text and "pg_try_advisory_lock" in unsafe.text


@pytest.mark.external
async def test_a_search_takes_few_round_trips_through_a_pooler_and_leaves_nothing(app):
    await app.db.execute("CREATE EXTENSION hypopg")
    async with bounced(app.db.url, 1) as url, proxied(url + "?sslmode=disable") as proxy, serve(proxy.url) as server:
        await server.call("review_sql", sql=POSTS.split(";")[1])
        before = proxy.round_trips
        assert "Tested" in (await server.call("review_sql", sql=POSTS.split(";")[1])).text
        assert proxy.round_trips - before <= 5
        assert "Seq Scan" in (await server.read("EXPLAIN SELECT * FROM posts WHERE user_id = 7")).text


@pytest.mark.external
@pytest.mark.parametrize("kind", ["IMMUTABLE", "STABLE"])
async def test_a_function_that_blinds_hypopg_does_not_end_in_an_all_clear(app, kind):
    await app.db.execute(f"""
        CREATE EXTENSION hypopg;
        CREATE FUNCTION one() RETURNS int {kind} LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT min(id) FROM users); END'""")
    async with serve(app.db.url) as server:
        text = (await server.call("review_sql", sql="SELECT * FROM posts WHERE user_id = one()")).text
    assert "not checked" not in text
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON posts (user_id)"]


SLOW_TO_PLAN = """
CREATE EXTENSION hypopg;
CREATE FUNCTION slow() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.4); RETURN 1; END'
"""
SLOW_QUERY = "SELECT id FROM posts WHERE user_id = slow() AND topic = 1 AND title = 'a' AND at > now()"


@pytest.mark.external
async def test_a_cancelled_search_leaves_no_index_in_a_pooled_backend(app):
    await app.db.execute(SLOW_TO_PLAN)
    tried = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%VERBOSE False%'"
    async with bounced(app.db.url, 1) as url, serve(url, wait_seconds=0) as server:
        running = await server.call("review_sql", sql=SLOW_QUERY)
        await eventually(lambda: app.db.value(tried))
        await server.call("cancel_query", **running.next_call)
        assert await app.db.sleepers() == 0
        plan = await server.settle(await server.read("EXPLAIN SELECT * FROM posts WHERE user_id = 7"))
    assert "Seq Scan" in plan.text


@pytest.mark.external
async def test_a_search_that_runs_out_of_time_says_so_and_falls_back(app, monkeypatch):
    await app.db.execute("CREATE EXTENSION hypopg")
    monkeypatch.setattr(hypopg, "SECONDS", 0)
    async with open_database(load(app.db.url).databases[0]) as database:
        registry = Registry(Capacity())
        text = (await review_sql(Call(database, registry), POSTS)).render()
        await registry.close(1)
    assert "not checked: other indexes, as the search stopped: its 0 s were up" in text
    assert "Untested: the search stopped first" in text and len(app.advised(text)) == 1


@pytest.mark.parametrize(
    ("one_in", "analyze", "where"),
    [(4, "", " WHERE deleted_at IS NULL"), (4, "ANALYZE", " WHERE deleted_at IS NULL"), (100, "ANALYZE", "")],
)
async def test_a_soft_delete_never_becomes_a_key(app, review, one_in, analyze, where):
    await app.db.execute(f"""
        CREATE TABLE people WITH (autovacuum_enabled = off) AS
        SELECT md5(g::text) AS email, CASE WHEN g % {one_in} = 0 THEN now() END AS deleted_at
        FROM generate_series(1, 40000) g;
        {analyze}""")
    text = await review("SELECT * FROM people WHERE deleted_at IS NULL AND lower(email) = 'a'")
    assert app.advised(text) == [f"CREATE INDEX CONCURRENTLY ON people ((lower(email))){where}"]


async def test_an_index_on_a_cast_is_not_taken_for_one_on_its_column(app, review):
    await app.db.execute("CREATE INDEX as_text ON posts ((topic::text))")
    text = await review("SELECT * FROM posts WHERE topic = 2 ORDER BY at LIMIT 3")
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON posts (topic, at)"]
    await app.db.execute("CREATE INDEX ON posts ((user_id::text)); CREATE INDEX ON users USING gin ((tags::text[]))")
    assert app.advised(await review("SELECT * FROM users WHERE tags @> '{t7}'")) == [
        "CREATE INDEX CONCURRENTLY ON users USING gin (tags)"
    ]
    assert app.advised(await review(POSTS)) == ["CREATE INDEX CONCURRENTLY ON posts (user_id)"]


@pytest.mark.external
async def test_an_index_is_dropped_once_and_not_while_a_statement_reads_all_of_it(app):
    await app.db.execute("CREATE EXTENSION hypopg; CREATE INDEX old ON posts (topic)")
    await app.db.execute("VACUUM posts")
    sql = ";".join(f"SELECT * FROM posts WHERE topic = 2 ORDER BY {column} LIMIT 3" for column in ("at", "title"))
    async with serve(app.db.url) as server:
        twice = (await server.call("review_sql", sql=sql)).text
        counted = (await server.call("review_sql", sql=f"{sql}; SELECT count(*) FROM posts GROUP BY topic")).text
    assert [statement.split()[0] for statement in app.advised(twice)].count("CREATE") == 2
    assert twice.count("DROP INDEX") == 1
    assert app.advised(counted) and "DROP INDEX" not in counted


async def test_a_field_of_a_json_column_gets_an_index(app, review):
    await app.db.execute("CREATE TABLE hits AS SELECT json_build_object('a', id) AS doc, title FROM posts; ANALYZE")
    text = await review("SELECT * FROM hits WHERE doc ->> 'a' = '5'")
    assert app.advised(text) == ["CREATE INDEX CONCURRENTLY ON hits (((doc ->> 'a'::text)))"]
    assert "\n  ANALYZE hits;" in text


async def test_a_key_that_may_be_too_long_for_a_b_tree_comes_with_a_check(app, review):
    sql = "SELECT * FROM posts WHERE title = 'a'"
    assert "long values" not in await review(sql)
    await app.db.execute("INSERT INTO posts (title) SELECT string_agg(title, '') FROM posts WHERE id < 300")
    await app.db.execute("VACUUM posts")
    assert "First check max(pg_column_size(title))" in await review(sql)
    assert "long values" not in await review("SELECT * FROM posts WHERE user_id = 5")


async def test_the_size_of_a_trigram_index_is_about_right(app, review):
    text = await review("SELECT * FROM posts WHERE title LIKE '%abcde%'")
    await app.db.execute("CREATE EXTENSION pg_trgm; CREATE INDEX built ON posts USING gin (title gin_trgm_ops)")
    said = int(re.search(r"About (\d+) MB", text)[1]) << 20
    assert 0.5 < said / await app.db.value("SELECT pg_relation_size('built')") < 2


@pytest.mark.external
async def test_tables_that_the_role_reads_only_through_others_are_not_checked(app):
    role = f"reader_{secrets.token_hex(4)}"
    await app.db.execute(f"""
        CREATE EXTENSION pg_stat_statements; CREATE ROLE {role} LOGIN PASSWORD 'secret'; CREATE VIEW shown AS TABLE posts;
        GRANT USAGE ON SCHEMA "Odd" TO {role}; GRANT SELECT ON "Odd"."Log", shown TO {role}""")
    try:
        async with serve(app.db.url_for(role, "secret")) as server:
            for sql, hidden in [
                ('SELECT * FROM "Odd"."Log" WHERE "order" = 7', '"Odd"."Log 1", public.log_2a'),
                ("SELECT * FROM shown WHERE user_id = 7", "public.posts"),
            ]:
                text = (await server.call("review_sql", sql=sql)).text
                assert text.startswith(
                    f"no problems found in what was checked\nnot checked: indexes on {hidden}, which"
                )
            await server.read(sql)
            assert "those on public.posts, which" in (await server.call("diagnose_database", topic="indexes")).text
    finally:
        await app.db.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


async def test_an_index_that_a_script_drops_is_not_counted_on(review):
    text = await review(
        "CREATE INDEX brief ON posts (user_id);\nDROP INDEX brief;\nSELECT * FROM posts WHERE user_id = 1"
    )
    assert "the index of line 1" not in text and "fix: CREATE INDEX CONCURRENTLY ON posts (user_id)" in text


async def test_a_plan_that_needs_an_index_that_the_script_drops_says_so(app):
    await app.db.execute("CREATE INDEX old ON posts (user_id)")
    async with serve(app.db.url) as server:
        text = (await server.call("review_sql", sql="DROP INDEX old;\nSELECT * FROM posts WHERE user_id = 1")).text
    assert "not checked: the plan of line 2 without old, which it uses and the script drops" in text


@pytest.mark.external
async def test_a_statement_that_gets_dearer_with_an_index_is_named(app, monkeypatch):
    """The planner seldom takes up an index to its cost, so here the table grows between the plans and the trials."""
    await app.db.execute("CREATE EXTENSION hypopg")
    search = Search.outcomes

    async def after_growth(self, chosen):
        await app.db.execute("INSERT INTO posts SELECT p.* FROM posts p, generate_series(1, 3)")
        self._lab._outcomes.clear()
        return await search(self, chosen)

    monkeypatch.setattr(Search, "outcomes", after_growth)
    async with open_database(load(app.db.url).databases[0]) as database:
        registry = Registry(Capacity())
        sql = "SELECT * FROM posts WHERE user_id = 5;\nSELECT * FROM posts WHERE user_id < 4000"
        text = (await review_sql(Call(database, registry), sql)).render()
        await registry.close(1)
    assert re.search(r"Tested with HypoPG: the cost goes from \d+ to \d+ for line 1\.", text)
    before, after = re.search(r"It hurts: the cost goes from (\d+) to (\d+) for line 2\.", text).groups()
    assert int(before) < int(after)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM shown WHERE lower(email) = 'u5'",
        "SELECT p.id FROM posts p JOIN users u ON u.id = p.user_id WHERE lower(u.email) = 'u5'",
    ],
)
async def test_an_expression_gets_its_index_wherever_its_table_stands(app, review, sql):
    await app.db.execute("CREATE VIEW shown AS TABLE users")
    assert "CREATE INDEX CONCURRENTLY ON users ((lower(email)))" in app.advised(await review(sql))
