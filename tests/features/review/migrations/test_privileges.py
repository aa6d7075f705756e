"""Runs each statement as an ordinary role, and compares PostgreSQL's refusal with the review's."""

import asyncpg
import pytest

from tests.support.client import serve

ROLE = "migration_reviewer"
SETUP = f"""
CREATE ROLE {ROLE} LOGIN PASSWORD 'p';
REVOKE CREATE ON SCHEMA public FROM PUBLIC;
CREATE SCHEMA home AUTHORIZATION {ROLE};
CREATE SCHEMA hidden;
CREATE TABLE theirs (id int PRIMARY KEY, i int);
CREATE INDEX theirs_i ON theirs (i);
CREATE TABLE shared (id int PRIMARY KEY);
GRANT ALL ON shared TO {ROLE};
CREATE TABLE home.guest (id int);
CREATE TABLE home.mine (id int);
CREATE TABLE lodger (id int);
CREATE TABLE hidden.lost (id int);
ALTER TABLE home.mine OWNER TO {ROLE};
ALTER TABLE lodger OWNER TO {ROLE};
ALTER TABLE hidden.lost OWNER TO {ROLE};
CREATE VIEW vw AS SELECT 1 AS one;
CREATE TYPE mood AS ENUM ('a');
CREATE DOMAIN plain AS int;
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
"""
SCRIPTS = """
ALTER TABLE theirs ADD x int
ALTER TABLE shared ADD x int
ALTER TABLE home.mine ADD x int DEFAULT 1
ALTER TABLE hidden.lost ADD x int
ALTER TABLE home.mine ADD x int REFERENCES theirs
ALTER TABLE home.mine ADD FOREIGN KEY (id) REFERENCES shared
ALTER TABLE lodger ADD x int
ALTER TABLE lodger ADD x serial
ALTER TABLE lodger ADD PRIMARY KEY (id)
ALTER TABLE lodger RENAME TO tenant
ALTER INDEX theirs_i RENAME TO other
ALTER TYPE mood ADD VALUE 'b'
ALTER DOMAIN plain SET DEFAULT 1
CREATE INDEX ON theirs (id)
CREATE INDEX ON lodger (id)
CREATE INDEX ON home.mine (id)
CREATE TABLE n (id int)
CREATE TABLE home.n (id int PRIMARY KEY, up int REFERENCES home.n); ALTER TABLE home.n ADD x int; DROP TABLE home.n
CREATE TABLE home.n (LIKE theirs)
CREATE TABLE home.n () INHERITS (shared)
CREATE TYPE e AS ENUM ()
CREATE SCHEMA s
CREATE OR REPLACE VIEW vw AS SELECT 2 AS one
CREATE POLICY p ON shared USING (true)
CREATE TRIGGER g BEFORE UPDATE ON theirs EXECUTE FUNCTION nothing()
CREATE TRIGGER g BEFORE UPDATE ON shared EXECUTE FUNCTION nothing()
COMMENT ON COLUMN theirs.id IS 'x'
DROP TABLE IF EXISTS absent, theirs
DROP TABLE home.guest
DROP INDEX theirs_i
DROP FUNCTION nothing
TRUNCATE theirs
TRUNCATE shared
""".strip().splitlines()


@pytest.fixture(scope="module")
async def guarded(postgres):
    async with postgres.database() as database:
        await database.execute(SETUP)
        yield database
        await database.execute(f"DROP OWNED BY {ROLE} CASCADE; DROP ROLE {ROLE}")


@pytest.fixture(scope="module")
async def review(guarded):
    async with serve(guarded.url_for(ROLE, "p")) as server:

        async def text(sql):
            return (await server.call("review_sql", sql=sql)).text

        yield text


async def is_refused(database, script):
    async with database.connect() as connection:
        try:
            await connection.execute(f"BEGIN; SET ROLE {ROLE}; {script}; ROLLBACK")
        except asyncpg.InsufficientPrivilegeError:
            return True
    return False


@pytest.mark.parametrize("script", SCRIPTS)
async def test_the_review_says_whether_the_role_may(guarded, review, script):
    text = await review(script)
    assert ("may not run this" in text) == await is_refused(guarded, script), text
    assert "every privilege" not in text


@pytest.mark.parametrize(
    "sql",
    [
        "ALTER TABLE home.mine OWNER TO pg_monitor",
        "ALTER TABLE home.mine SET SCHEMA public",
        "GRANT SELECT ON theirs TO pg_monitor",
        "CREATE TABLE home.n AS TABLE theirs",
        "LOCK theirs",
        "CREATE ROLE another",
    ],
)
async def test_other_privileges_are_said_to_be_not_checked(review, sql):
    assert f"not checked: line 1: whether role {ROLE} has every privilege needed" in await review(sql)


async def test_a_role_that_may_not_is_told_once_and_still_gets_the_safe_version(review):
    text = await review("CREATE INDEX ON theirs (id); ALTER TABLE shared ADD x int; ALTER TABLE theirs ADD x int")
    assert text.count("may not run this") == 1
    assert "it lacks ownership of theirs, shared; CREATE on schema public" in text
    assert "fix: CREATE INDEX CONCURRENTLY" in text
