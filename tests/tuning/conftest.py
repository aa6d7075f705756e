import json
import re

import pytest

APP = """
CREATE TABLE users (
  id int PRIMARY KEY, tenant int, email text, phone text, deleted_at timestamptz, at timestamptz, tags varchar[],
  status varchar(9), is_flagged bool, reset_token text
);
INSERT INTO users
SELECT g, g % 100, 'u' || g, 'p' || g, CASE WHEN g % 3 = 0 THEN now() END, now() - g * interval '1 min', ARRAY['t' || g % 4000],
       CASE WHEN g < 100 THEN 'new' WHEN g < 200 THEN 'held' ELSE 'done' END, g % 300 = 0, CASE WHEN g < 99 THEN 'x' ELSE '' END
FROM generate_series(1, 40000) g;
CREATE TABLE posts AS
SELECT g AS id, g % 15000 AS user_id, g % 30 AS topic, now() - g * interval '1 hour' AS at, md5(g::text) AS title
FROM generate_series(1, 45000) g;
CREATE SCHEMA "Odd";
CREATE TABLE "Odd"."Log" ("order" int, day int) PARTITION BY RANGE (day);
CREATE TABLE "Odd"."Log 1" PARTITION OF "Odd"."Log" FOR VALUES FROM (0) TO (5);
CREATE TABLE log_2 PARTITION OF "Odd"."Log" FOR VALUES FROM (5) TO (10) PARTITION BY HASH (day);
CREATE TABLE log_2a PARTITION OF log_2 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO "Odd"."Log" SELECT g, g % 10 FROM generate_series(1, 40000) g;
CREATE FUNCTION grab(int) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)';
ANALYZE;
"""


class App:
    def __init__(self, db):
        self.db = db

    @staticmethod
    def advised(text):
        return re.findall(r"^  (?:fix: )?((?:CREATE|DROP) INDEX [^;]+);", text, re.MULTILINE)

    async def pages(self, sql, statements):
        """That `sql` reads after the statements, which are then undone."""
        async with self.db.connect() as connection:
            await connection.execute("BEGIN;" + ";".join(statements).replace(" CONCURRENTLY", ""))
            plan = json.loads(await connection.fetchval(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}"))[0]["Plan"]
        return plan["Shared Hit Blocks"] + plan["Shared Read Blocks"]


@pytest.fixture
async def app(db):
    await db.execute(APP)
    return App(db)
