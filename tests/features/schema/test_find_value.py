import re

import pytest

from tests.support.client import serve

ID = "0b7e5a3c-1d2f-4e6a-8b9c-0123456789ab"
MUSIC = f"""
CREATE TYPE mood AS ENUM ('Upbeat', 'Sad');
CREATE DOMAIN label AS text;
CREATE TABLE "Artist" (id int PRIMARY KEY, "Name" varchar(40), country char(6), uid uuid, mood mood, sign label, api_token text);
INSERT INTO "Artist" VALUES
    (4711, 'AC/DC', 'AU', '{ID}', 'Upbeat', 'Albert', 'zq-secret'),
    (2, 'Motörhead', 'GB', NULL, 'Sad', NULL, NULL),
    (3, 'Led Zeppelin', 'GB', NULL, NULL, NULL, NULL),
    (4, 'Кино', 'SU', NULL, NULL, NULL, NULL),
    (5, '唐朝乐队', 'CN', NULL, NULL, NULL, NULL),
    (6, E'O''Neil\\\\ 100%', 'IE', NULL, NULL, NULL, NULL);
CREATE TABLE album (artist_id int, plays int, tags text[], about jsonb, review text);
INSERT INTO album VALUES (
    4711, 4711, '{{Hard Rock}}', '{{"studio": {{"city": "Nassau"}}, "crew": [{{"role": "Mixer"}}], "password": "zq-secret"}}',
    repeat('Long words. ', 50) || 'A Thunderous record.'
);
"""


@pytest.fixture(scope="module")
async def music(postgres):
    async with postgres.database() as db, serve(db.url) as server:
        await db.execute(MUSIC)
        yield db, server


def conditions(reply):
    return [line.rpartition(" -- ")[0] for line in reply.text.partition("\n\n")[2].splitlines()]


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ("AC/DC", ['"Artist"."Name" = \'AC/DC\'']),
        ("'acdc'", ['"Artist"."Name" = \'AC/DC\'']),
        ("MOTORHEAD", ['"Artist"."Name" = \'Motörhead\'']),
        ("zeppelin", ['"Artist"."Name" = \'Led Zeppelin\'']),
        ("Zepelin", ['"Artist"."Name" = \'Led Zeppelin\'']),
        ("КИНО", ['"Artist"."Name" = \'Кино\'']),
        ("唐朝", ['"Artist"."Name" = \'唐朝乐队\'']),
        ("o'neil\\ 100%", ["\"Artist\".\"Name\" = 'O''Neil\\ 100%'"]),
        ("au", ["\"Artist\".country = 'AU'"]),
        ("upbeat", ["\"Artist\".mood::text = 'Upbeat'"]),
        ("albert", ["\"Artist\".sign::text = 'Albert'"]),
        (ID.upper(), [f"\"Artist\".uid = '{ID}'"]),
        ("#4711", ['"Artist".id = 4711', "album.artist_id = 4711"]),
        ("hard rock", ["'Hard Rock' = ANY (album.tags)"]),
        ("nassau", ["album.about->'studio'->>'city' = 'Nassau'"]),
        ("mixer", ["""album.about::jsonb @? '$."crew"[*]."role" ? (@ == "Mixer")'"""]),
        ("thunderous", ["album.review LIKE '%Thunderous%'"]),
        ("zq-secret", []),
        ("nothing like it", []),
        ("(.*", []),
    ],
)
async def test_each_condition_runs_and_matches(music, value, found):
    db, server = music
    reply = await server.call("find_value", value=value)
    assert conditions(reply) == found, reply.text
    assert reply.text.startswith("no match") == (not found)
    for condition in found:
        table = re.search('"Artist"|album', condition)[0]
        assert await db.value(f"SELECT count(*) FROM {table} WHERE {condition}") == 1


async def test_exact_matches_come_first_and_many_parts_become_one_like(db):
    await db.execute("""
        CREATE TABLE a AS SELECT 'Rock song ' || n AS title FROM generate_series(1, 50) n;
        CREATE TABLE b AS SELECT unnest(ARRAY['ROCK', 'Röck', 'Rock']) AS genre""")
    async with serve(db.url) as server:
        found = conditions(await server.call("find_value", value="Rock"))
        assert found == ["b.genre = 'Rock'", "b.genre = 'ROCK'", "b.genre = 'Röck'", "a.title LIKE '%Rock%'"]
        assert conditions(await server.call("find_value", value="Rock", tables=["a"])) == found[3:]


async def test_what_is_not_searched_is_said_and_an_index_reaches_further(db):
    await db.execute("""
        CREATE TABLE locked AS SELECT 'needle' AS word;
        CREATE TABLE large AS SELECT chr(97 + n % 26) || n AS plain, 'i' || n AS indexed FROM generate_series(1, 50000) n;
        INSERT INTO large VALUES ('needle', 'NEEDLE');
        CREATE INDEX ON large (indexed);
        ANALYZE;
        UPDATE pg_class SET relpages = 1e9 WHERE relname = 'large'""")
    async with serve(db.url) as server, db.connect() as holder:
        await holder.execute("BEGIN; LOCK locked")
        reply = await server.call("find_value", value="needle")
        assert conditions(reply) == ["large.indexed = 'NEEDLE'"]
        assert "not searched (a table is locked): locked" in reply.status
        assert re.search(r"not searched: large past its first [\d,]+ rows, but for its indexes", reply.status)
        assert 'tables=["large"]' in reply.status
        assert "start_long_query(sql=" in (await server.call("find_value", value="needle", tables=["large"])).status


async def test_it_sees_only_what_the_role_may_read(db):
    role = f"{db.name}_reader"
    await db.execute(f"""
        CREATE ROLE {role} LOGIN PASSWORD 'p';
        CREATE TABLE columns AS SELECT 'zq open' AS shown, 'zq closed' AS hidden;
        CREATE TABLE behind AS SELECT unnest(ARRAY['zq viewed', 'zq filtered']) AS word;
        CREATE VIEW in_front AS SELECT word FROM behind WHERE word = 'zq viewed';
        GRANT SELECT (shown) ON columns TO {role};
        GRANT SELECT ON in_front TO {role};
        ANALYZE""")
    async with serve(db.url_for(role, "p")) as server:
        found = conditions(await server.call("find_value", value="zq open")) + conditions(
            await server.call("find_value", value="viewed")
        )
        assert found == ["columns.shown = 'zq open'", "in_front.word = 'zq viewed'"]
        for value in "zq closed", "zq filtered":
            assert not conditions(await server.call("find_value", value=value))


@pytest.mark.parametrize("value", [" ", "x" * 501, "a\0b"])
async def test_a_bad_value_gets_a_clear_error(music, value):
    assert (await music[1].call("find_value", value=value)).code == "invalid_argument"


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ("INV-7", "invoices.number = 'INV-7'"),
        ("Renault", "vehicles.make = 'Renault'"),
        ("4006381333931", "invoices.barcode = 4006381333931"),
        ("31337", "'31337' = ANY (invoices.parts)"),
        ("utm_source", """invoices.props::jsonb @? '$."from"."utm_source"'"""),
        ("swordfish", "invoices.value LIKE '%swordfish%'"),
    ],
)
async def test_a_value_is_found_wherever_it_is_kept(db, value, found):
    await db.execute("""
        CREATE TABLE invoices (number text, value text, barcode bigint, parts int[], props json);
        INSERT INTO invoices VALUES ('INV-7', '(swordfish,hunter2)', 4006381333931, '{31337}', '{"from": {"utm_source": 1}}');
        CREATE TABLE assets (label text);
        CREATE TABLE vehicles (make text) INHERITS (assets);
        INSERT INTO vehicles VALUES ('Van', 'Renault');
    """)
    async with serve(db.url) as server:
        assert conditions(await server.call("find_value", value=value)) == [found]
        assert await db.value(f"SELECT count(*) FROM invoices, vehicles WHERE {found}") == 1


@pytest.mark.parametrize(("value", "types"), [("12.5", "counts and amounts"), ("2024-03-01", "dates and times")])
async def test_the_types_that_are_left_out_are_named(music, value, types):
    _, server = music
    assert f"not searched: columns of {types}" in (await server.call("find_value", value=value)).text
