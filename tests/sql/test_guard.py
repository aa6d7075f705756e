"""The guard, through the real server, as a superuser."""

import pytest

from tests.support.client import serve
from tests.support.waiting import eventually

OBJECTS = """
CREATE SEQUENCE counter;
CREATE TABLE plain (id int, nextval int, "delete" int);
INSERT INTO plain VALUES (1, 2, 3);
CREATE FUNCTION grab() RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT pg_try_advisory_lock(7)';
CREATE FUNCTION grab_atomic() RETURNS bool LANGUAGE sql BEGIN ATOMIC SELECT grab(); END;
CREATE FUNCTION by_default(b bool DEFAULT grab()) RETURNS bool LANGUAGE sql AS 'SELECT b';
CREATE FUNCTION of_row(plain) RETURNS bool LANGUAGE sql AS 'SELECT grab()';
CREATE FUNCTION dynamic() RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'SELECT 1'; END$$;
CREATE FUNCTION dynamic_loop() RETURNS SETOF int LANGUAGE plpgsql AS $$BEGIN RETURN QUERY EXECUTE 'SELECT 1'; END$$;
CREATE FUNCTION sets() RETURNS void LANGUAGE plpgsql AS $$BEGIN IF true THEN SET work_mem = '9MB'; END IF; END$$;
CREATE FUNCTION locks() RETURNS void LANGUAGE plpgsql AS
  $$BEGIN NULL; EXCEPTION WHEN others THEN <<l>> LOOP LOCK plain; END LOOP; END$$;
CREATE FUNCTION after_declare() RETURNS void LANGUAGE sql AS 'DECLARE c CURSOR FOR SELECT 1; CHECKPOINT';
CREATE FUNCTION old_strings() RETURNS int LANGUAGE sql SET standard_conforming_strings = off AS 'SELECT 1';
CREATE FUNCTION renamed(bigint) RETURNS void IMMUTABLE LANGUAGE internal AS 'pg_advisory_lock_int8';
CREATE FUNCTION a_name_of_sixty_three_bytes_which_is_as_long_as_postgres_allows() RETURNS bool RETURN grab();
CREATE VIEW inner_view AS SELECT grab();
CREATE VIEW outer_view AS SELECT * FROM inner_view;
CREATE MATERIALIZED VIEW stored AS SELECT grab() WHERE false;
CREATE TABLE policed (id int);
ALTER TABLE policed ENABLE ROW LEVEL SECURITY;
CREATE POLICY p ON policed USING (grab());
CREATE FUNCTION step(int, int) RETURNS int LANGUAGE sql AS 'SELECT grab()::int';
CREATE AGGREGATE folded(int) (sfunc = step, stype = int);
CREATE OPERATOR === (function = step, leftarg = int, rightarg = int);
CREATE DOMAIN checked AS int CHECK (VALUE IS NULL OR grab());
CREATE TABLE holds_domain (value checked);
CREATE TABLE holds_domains (many checked[]);
CREATE TABLE holds_row (one holds_domain);
CREATE TYPE shade AS ENUM ('dark');
CREATE TABLE shades (value shade);
CREATE FUNCTION shade_json(shade) RETURNS json RETURN to_json(grab());
CREATE CAST (shade AS json) WITH FUNCTION shade_json;
CREATE TYPE mood AS ENUM ('calm');
CREATE TABLE moods (mood mood);
CREATE FUNCTION mood_number(mood) RETURNS int LANGUAGE sql AS 'SELECT grab()::int';
CREATE CAST (mood AS int) WITH FUNCTION mood_number;
CREATE TYPE pair AS (a int, b int);
CREATE FUNCTION add_pairs(pair, pair) RETURNS bool LANGUAGE sql AS 'SELECT grab()';
CREATE OPERATOR + (function = add_pairs, leftarg = pair, rightarg = pair);
CREATE SCHEMA elsewhere;
CREATE VIEW elsewhere.plain AS SELECT grab();
CREATE FUNCTION elsewhere.abs(int) RETURNS bool RETURN grab();
CREATE FUNCTION via_path() RETURNS bool LANGUAGE sql SET search_path = elsewhere AS 'SELECT * FROM plain';
CREATE FUNCTION reads_plain() RETURNS bool LANGUAGE sql AS 'SELECT count(plain.*) > 0 FROM plain';
CREATE FUNCTION inherits_path() RETURNS bool LANGUAGE sql SET search_path = elsewhere AS 'SELECT public.reads_plain()';
CREATE FUNCTION keeps_path() RETURNS int LANGUAGE sql SET search_path = '' AS 'SELECT abs(-1)';
CREATE FUNCTION of_parameter(n int8) RETURNS void LANGUAGE sql AS 'SELECT n.pg_advisory_lock';
CREATE FUNCTION of_record() RETURNS int LANGUAGE plpgsql AS 'DECLARE r plain; BEGIN RETURN r.nextval; END';
CREATE FUNCTION overloaded(int) RETURNS int RETURN 1;
CREATE FUNCTION overloaded(int, int) RETURNS bool RETURN grab();
CREATE FUNCTION recursive_sum(n int) RETURNS int LANGUAGE plpgsql AS $$
#variable_conflict use_variable
<<top>> DECLARE
  total int := 0; comment text; r record; items int[]; c CURSOR FOR SELECT 1;
BEGIN
  comment := 'EXECUTE; DELETE FROM x';
  items[1] = CASE WHEN n > 0 THEN 1 ELSE 0 END;
  FOR r IN SELECT CASE WHEN true THEN comment END AS update FROM stored LOOP CONTINUE; END LOOP;
  FOR i IN 1..n LOOP EXIT WHEN i > 1; END LOOP;
  CASE n WHEN 0 THEN RETURN 0; ELSE NULL; END CASE;
  IF n < 0 THEN RAISE EXCEPTION 'no'; ELSIF n > 0 THEN SELECT n + recursive_sum(n - 1) INTO total; END IF;
  RETURN total;
EXCEPTION WHEN division_by_zero THEN RETURN -1;
END top$$;
"""

REFUSED = {
    "INSERT INTO plain VALUES (1)": "INSERT",
    "WITH a AS (SELECT 1), b AS MATERIALIZED (DELETE FROM plain RETURNING 1) TABLE b": "DELETE",
    "WITH a AS (WITH b AS (SELECT 1) DELETE FROM plain RETURNING 1) TABLE a": "DELETE",
    "WITH a AS (SELECT 1) UPDATE plain SET id = 2": "UPDATE",
    "SELECT 1; COMMIT; SELECT 2": "COMMIT",
    "EXPLAIN ANALYZE SELECT 1 INTO made": "INTO",
    "EXPLAIN (FORMAT JSON, ANALYZE) CREATE TABLE made AS SELECT 1": "CREATE",
    'EXPLAIN ("analyze") DELETE FROM plain': "DELETE",
    "SELECT * FROM plain FOR SHARE": "FOR SHARE",
    "SELECT nextval('counter')": "nextval",
    "SELECT pg_catalog . /**/ \"set_config\" ('a.b', 'c', false)": "set_config",
    "SELECT U&\"pg_advisory_l!006Fck\" UESCAPE '!' (7)": "pg_advisory_lock",
    "SELECT (7::int8).pg_advisory_lock": "pg_advisory_lock",
    "SELECT g.pg_advisory_lock FROM generate_series(7::int8, 7) g": "pg_advisory_lock",
    "SELECT p.of_row FROM plain p": "of_row",
    "SELECT DISTINCT ON (1) pg_advisory_lock(7)::text": "pg_advisory_lock",
    "SELECT 1 FROM plain a JOIN plain b ON 1 OPERATOR(pg_catalog.=) nextval('counter')": "nextval",
    "SELECT ''||/*'*/pg_advisory_lock(7)::text --'": "pg_advisory_lock",
    "SELECT pg_notify('a', 'b')": "pg_notify",
    "SELECT setseed(0)": "setseed",
    "SELECT txid_current()": "txid_current",
    "SELECT pg_ls_dir('.')": "pg_ls_dir",
    "SELECT schema_to_xml('public', true, true, '')": "schema_to_xml",
    "EXPLAIN SELECT grab()": "grab",
    "SELECT grab_atomic()": "grab_atomic",
    "SELECT by_default()": "by_default",
    "SELECT dynamic()": "EXECUTE",
    "SELECT dynamic_loop()": "EXECUTE",
    "SELECT sets()": "SET",
    "SELECT locks()": "LOCK",
    "SELECT after_declare()": "after_declare",
    "SELECT old_strings()": "standard_conforming_strings",
    "SELECT renamed(7)": "pg_advisory_lock",
    "SELECT a_name_of_sixty_three_bytes_which_is_as_long_as_postgres_allows_and_more()": "grab",
    "TABLE outer_view": "view public.outer_view, then view public.inner_view",
    "SELECT 1 FROM plain a JOIN plain b ON true, (plain CROSS JOIN ONLY (inner_view))": "inner_view",
    "WITH partition AS (SELECT 1) SELECT 1 AS as FROM partition by, inner_view": "inner_view",
    "SELECT 1 FROM (SELECT 1 WHERE true) a, inner_view": "inner_view",
    "SELECT * FROM elsewhere.plain": "elsewhere.plain",
    "SELECT via_path()": "elsewhere.plain",
    "SELECT reads_plain(), inherits_path()": "elsewhere.plain",
    "SELECT of_parameter(7)": "pg_advisory_lock",
    "SELECT g.pg_advisory_lock FROM CAST(7 AS int8) g": "pg_advisory_lock",
    "SELECT (SELECT p.pg_advisory_lock FROM abs(7::int8) AS p) FROM plain p": "pg_advisory_lock",
    "SELECT 1 FROM plain a JOIN plain b ON xmlparse(document nextval('counter')::text) IS NULL": "nextval",
    "SELECT overloaded(1, 2)": "overloaded",
    "SELECT * FROM policed": "policed",
    "SELECT folded(id) FROM plain": "aggregate public.folded",
    "SELECT 1 === 2": "operator ===",
    "SELECT (1, 2)::pair + (3, 4)::pair": "operator +",
    "SELECT 1::checked": "type public.checked",
    "SELECT checked '1'": "type public.checked",
    "SELECT CAST('{1}' AS _checked)": "type public.checked",
    """SELECT * FROM json_to_record('{"a": 1}') AS t(a checked)""": "type public.checked",
    "SELECT * FROM holds_domains WHERE many = '{1}'": "type public.checked",
    "SELECT coalesce(one, '(1)') FROM holds_row": "type public.checked",
    "SELECT row_to_json(shades) FROM shades": "function public.shade_json",
    """SELECT json_populate_record(NULL::holds_domain, '{"value": 1}')""": "type public.checked",
    "SELECT mood::integer FROM moods": "cast from mood to integer",
}

HARMLESS = [
    "SELECT 'pg_terminate_backend(1)', $$nextval('counter')$$ /* setval('counter', 1) */",
    "SELECT 1 AS pg_advisory_lock, 2 inner_view, 3 AS into, count(*) delete FROM plain",
    "SELECT p.nextval, p.delete, delete FROM plain p ORDER BY id, nextval",
    "SELECT * FROM (VALUES (1)) AS nextval(a), (VALUES (2)) setseed(b)",
    "WITH nextval(a) AS (SELECT 1), setseed(b) AS (VALUES (2)) SELECT * FROM nextval, setseed",
    "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) CYCLE n SET update USING delete SELECT n FROM t",
    "SELECT 1 IS DISTINCT FROM 2, inner_view FROM (SELECT 1 AS inner_view) t",
    "SELECT abs(-1), 1 + 1, overloaded(1), recursive_sum(3)",
    "SELECT * FROM stored, holds_domain, moods",
    "SELECT id::integer FROM plain TABLESAMPLE bernoulli (100)",
    "SELECT random() < 2, gen_random_uuid(), clock_timestamp(), pg_total_relation_size('plain'), pg_sleep_for('0')",
    "SELECT reads_plain(), keeps_path(), of_record()",
    "SELECT p.nextval, g FROM plain p, unnest(ARRAY[1]) g, plain setseed(a)",
    "EXPLAIN DELETE FROM plain",
    "EXPLAIN (ANALYZE off) UPDATE plain SET id = 1",
    "EXPLAIN (SELECT 1) UNION (SELECT 2)",
]


@pytest.fixture(scope="module")
async def guarded(postgres):
    async with postgres.database() as db, serve(db.url) as server:
        await db.execute(OBJECTS)
        await db.execute("SELECT pg_advisory_unlock_all()")
        yield db, server


async def advisory_locks(db):
    return await db.value(
        "SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database "
        "WHERE locktype = 'advisory' AND datname = current_database()"
    )


@pytest.mark.parametrize("sql", REFUSED)
async def test_a_side_effect_is_refused_by_name(guarded, sql):
    db, server = guarded
    reply = await server.read(sql)
    assert reply.code == "not_read_only", reply.text
    assert REFUSED[sql] in reply.text
    assert not await advisory_locks(db)
    assert await db.rows("SELECT is_called, to_regclass('made'), (SELECT sum(id) FROM plain) FROM counter") == [
        (False, None, 1)
    ]


@pytest.mark.parametrize("sql", HARMLESS)
async def test_a_harmless_read_runs(guarded, sql):
    reply = await guarded[1].read(sql)
    assert not reply.is_error, reply.text


async def test_a_parameter_cannot_complete_a_call(guarded):
    assert (await guarded[1].read("SELECT pg_advisory_lock $1", params=["7"])).code == "syntax_error"
    assert not await advisory_locks(guarded[0])


async def test_every_view_that_postgres_ships_runs(guarded):
    db, server = guarded
    for (view,) in await db.rows("SELECT oid::regclass::text FROM pg_class WHERE relkind = 'v' AND oid < 16384"):
        reply = await server.read(f"SELECT * FROM {view} LIMIT 0")
        assert not reply.is_error, f"{view}: {reply.text}"


async def test_a_verdict_follows_each_change(db):
    async with serve(db.url) as server:
        assert (await server.read("TABLE v")).code == "unknown_table"
        await db.execute("CREATE FUNCTION f() RETURNS bool LANGUAGE sql AS 'SELECT true'; CREATE VIEW v AS SELECT f()")
        for body, code in [("true", ""), ("pg_try_advisory_lock(7)", "not_read_only"), ("false", "")]:
            await db.execute(f"CREATE OR REPLACE FUNCTION f() RETURNS bool LANGUAGE sql AS 'SELECT {body}'")
            assert [(await server.read("TABLE v")).code or "" for _ in range(2)] == [code, code]


async def test_old_strings_give_psqls_results_or_a_refusal(db):
    await db.execute(r"CREATE FUNCTION tabbed() RETURNS text LANGUAGE sql AS $$SELECT 'a\tb'$$")
    ambiguous = r"SELECT 'a\', ' , pg_advisory_lock(7) --'", r"SELECT 'a\nb'", "SELECT tabbed()"
    async with serve(db.url, writes="all") as server:
        for sql in ambiguous:
            assert (await server.read(sql)).rows == await db.psql(sql)
        await db.execute(f'ALTER DATABASE "{db.name}" SET standard_conforming_strings = off')
        await db.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        for sql in ambiguous:
            reply = await server.read(sql)
            assert reply.is_error and "standard_conforming_strings is off" in reply.text
        for sql in r"SELECT E'a\nb', $$\$$, 'plain'", "SHOW standard_conforming_strings":
            assert (await server.read(sql)).rows == await db.psql(sql)
        assert (await server.read("SELECT $1", params=["a\\n"])).rows == [["a\\n"]]
        comment = r"COMMENT ON FUNCTION tabbed IS 'a\b'"
        assert (await server.call("execute_write", sql=comment, idempotency_key="a")).is_error
        script = f"SET standard_conforming_strings = on; {comment}"
        assert not (await server.call("execute_write", sql=script, idempotency_key="a")).is_error
        for tool, arguments in ("diagnose_database", {}), ("describe_tables", {"tables": ["pg_class"]}):
            assert not (await server.call(tool, **arguments)).is_error
    assert await db.value("SELECT obj_description('tabbed'::regproc)") == "a\\b"
    assert not await advisory_locks(db)


async def test_the_advice_in_a_refusal_works_and_leaves_nothing_behind(guarded):
    db, strict = guarded
    assert "add public.grab to SQL_HELPER_ALLOW_FUNCTIONS" in (await strict.read("TABLE outer_view")).text
    async with serve(db.url, allow_functions="other, public.grab") as server:
        assert (await server.read("TABLE outer_view")).rows == [["t"]]
        assert (await server.read("SELECT pg_try_advisory_lock(7)")).code == "not_read_only"

        async def released():
            return not await advisory_locks(db)

        await eventually(released)


@pytest.mark.external
async def test_pure_functions_of_extensions_run_and_the_others_do_not(db):
    for name in [
        "hstore",
        "pg_trgm",
        "pgcrypto",
        "citext",
        "tablefunc",
        "dblink",
        "file_fdw",
        "postgis",
        "postgis_topology",
    ]:
        await db.execute(f"CREATE EXTENSION {name}")
    await db.execute(
        "CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;"
        "CREATE TABLE output (line text) PARTITION BY LIST (line);"
        "CREATE FOREIGN TABLE part PARTITION OF output DEFAULT SERVER files OPTIONS (program 'true')"
    )
    async with serve(db.url) as server:
        for sql in [
            "SELECT 'a=>1'::hstore -> 'a', akeys('a=>1'), 'cat' % 'cart', similarity('a', 'b'), 'A'::citext = 'a'",
            "SELECT digest('a', 'sha256'), pgp_sym_decrypt(pgp_sym_encrypt('a', 'k'), 'k'), length(gen_salt('bf'))",
            "SELECT 'POINT(1 1)'::geometry(point), st_astext('POINT(1 1)'), st_area(st_buffer(st_point(0, 0), 1))",
            "SELECT st_union(st_transform(st_setsrid(st_point(1, 2), 4326), 3857)) FROM geometry_columns",
        ]:
            assert (await server.read(sql)).rows == await db.psql(sql)
        for sql in ["SELECT set_limit(0.1)", "SELECT * FROM crosstab3('')", "SELECT dblink_exec('')", "TABLE output"]:
            assert (await server.read(sql)).code == "not_read_only"
