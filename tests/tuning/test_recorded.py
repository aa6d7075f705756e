import pytest

from tests.support.client import serve

# As an application sends them. pg_stat_statements turns their constants into placeholders.
SENT = [
    "SELECT count(*) FROM posts WHERE user_id = 1 AND at > now() - interval '3 days' AND at < date '2100-01-01'",
    "SELECT 1 FROM posts WHERE at > now() - interval '3' day AND at < timestamp with time zone '2100-01-01'",
    "SELECT 1 FROM posts WHERE at > now() - '1 day'::interval LIMIT 5 OFFSET 5",
    "SELECT sum(CASE WHEN topic = 1 THEN 1 ELSE 0 END), extract(year FROM max(at)) FROM posts",
    "SELECT date_trunc('month', at), title || 'x', count(*) FROM posts GROUP BY date_trunc('month', at), title || 'x'",
    "SELECT 1 FROM posts WHERE id = ANY (ARRAY[1, 2]) AND topic BETWEEN 3 - 1 AND 3 + 1 AND ('a' IS NULL OR title = 'a')",
    "SELECT date_trunc('month', at), sum(count(*)) OVER (ORDER BY date_trunc('month', at)) FROM posts GROUP BY 1",
    "SELECT * FROM generate_series(1, 3), concat('a', 1)",
    "/* app */ UPDATE users SET email = 'a' WHERE id IN (1, 2, 3)",
]


@pytest.fixture
async def recorded(app):
    await app.db.execute("CREATE EXTENSION hypopg; CREATE EXTENSION pg_stat_statements; CREATE SEQUENCE trace")

    async def advice(*statements):
        await app.db.execute(";".join(statements))
        async with serve(app.db.url) as server:
            return (await server.call("diagnose_database", topic="indexes")).text

    return advice


@pytest.mark.external
async def test_recorded_statements_are_planned_whatever_became_of_their_constants(recorded):
    text = await recorded(*SENT)
    assert "could not be planned" not in text and "planned " in text, text


@pytest.mark.external
async def test_the_set_for_a_recorded_workload_really_serves_it(app, recorded):
    queries = [
        "SELECT * FROM posts WHERE user_id = 5",
        "SELECT * FROM posts WHERE user_id = 5 ORDER BY at LIMIT 2",
        "SELECT * FROM posts WHERE at > '2200-01-01'",
        "SELECT * FROM users WHERE status = 'new' ORDER BY at LIMIT 5",
    ]
    text = await recorded(*queries * 20)
    statements = app.advised(text)
    assert len(statements) == 3 and "in 20 calls: SELECT * FROM posts WHERE user_id = $1" in text
    for sql in queries:
        assert await app.pages(sql, statements) <= 20, sql


@pytest.mark.external
async def test_nothing_recorded_is_run_and_what_cannot_be_planned_is_counted(app, recorded):
    sent = "SELECT grab(1)", "UPDATE posts SET id = nextval('trace') WHERE id = 1", "CREATE TABLE gone ()", "TABLE gone"
    text = await recorded(*sent, "DROP TABLE gone")
    assert f"{text.count('could not be planned: ')} of " in text.partition("\n\n")[0]
    assert "pg_try_advisory_lock" in text and '"gone" does not exist' in text
    assert await app.db.value("SELECT last_value FROM trace") == 1


@pytest.mark.external
async def test_a_statement_that_a_partial_index_already_serves_gets_no_other(app, recorded):
    await app.db.execute("CREATE INDEX ON users (at) WHERE status = 'new'")
    assert not app.advised(await recorded(*["SELECT * FROM users WHERE status = 'new' ORDER BY at LIMIT 5"] * 20))


async def test_a_review_takes_a_statement_as_it_was_recorded(app):
    sql = "SELECT sum(CASE WHEN topic = $1 THEN $2 ELSE $3 END) FROM posts WHERE user_id = $4 AND at > now() - interval $5"
    async with serve(app.db.url) as server:
        assert "ON posts (user_id, at);" in (await server.call("review_sql", sql=sql)).text
        assert "▶idd" in (await server.call("review_sql", sql="SELECT interval $1, idd FROM posts")).text
        assert "not installed" in (await server.call("diagnose_database", topic="indexes")).text
