import pytest

from tests.support.client import serve


async def test_arguments_as_hosts_send_them(server):
    reply = await server.read("SELECT generate_series(1, $1), $2::numeric", params="[9, 1.10]", max_rows="2")
    assert reply.rows == [["1", "1.10"], ["2", "1.10"]]
    assert (await server.read("SELECT 1", params=None, max_rows="")).rows == [["1"]]
    assert (await server.read("SELECT 1", max_rows=1e30)).rows == [["1"]]


async def test_a_json_number_keeps_every_digit(server):
    digits = "0.12345678901234567890123"
    arguments = f'{{"sql": "SELECT $1::numeric", "params": [{digits}]}}'
    call = f'{{"name": "run_read_query", "arguments": {arguments}}}'
    server.send(f'{{"jsonrpc": "2.0", "id": "digits", "method": "tools/call", "params": {call}}}\n'.encode())
    assert (await server.finish("digits")).rows == [[digits]]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "sql is required"),
        ({"query": "SELECT 1"}, "unknown argument query"),
        ({"sql": "SELECT 1", "max_row": 1}, "Did you mean max_rows?"),
        ({"sql": ["SELECT 1"]}, "sql must be a string"),
        *[({"sql": "SELECT 1", "max_rows": n}, "max_rows must be") for n in (0, -1, 1.5, "many", "nan", True, [1])],
        ({"sql": "SELECT $1", "params": "x"}, "params must be an array"),
        ({"sql": "SELECT 1 IN ($1)", "params": [[1]]}, "= ANY ($1)"),
    ],
)
async def test_a_wrong_argument_is_named(server, arguments, said):
    reply = await server.call("run_read_query", **arguments)
    assert reply.code == "invalid_argument"
    assert said in reply.text


async def test_what_hosts_add_is_ignored_and_null_as_text_is_absent(server):
    added = {"toolCallId": "1", "sessionId": "2", "action": "sendMessage", "chatInput": "hello"}
    assert (await server.read("SELECT 1", params="null", max_rows="null", **added)).rows == [["1"]]
    assert (await server.read("SELECT $1::text", params=["null"])).rows == [["null"]]
    assert not (await server.call("find_value", value="null", tables="null")).is_error


@pytest.mark.parametrize(
    ("expression", "params", "cell"),
    [
        ("2 = ANY ($1)", [[1, 2]], "t"),
        ("2 = ANY ($1)", [[]], "f"),
        ("to_json($1::text[])", [['a"\\,', None, "NULL"]], r'["a\"\\,",null,"NULL"]'),
        ("CAST($1 AS int[])", [[[1], [2]]], "{{1},{2}}"),
        ("$1::double precision[]", [[1.5]], "{1.5}"),
        ("$1::numeric(3, 1)[]", [[1]], "{1.0}"),
        ("$1::character varying(9)[]", [["a"]], "{a}"),
        ("cardinality($1::timestamp with time zone[])", [["2025-01-01"]], "1"),
        ("""'{"a": 1, "b": 2}'::jsonb - $1""", [["a", "b"]], "{}"),
        ("max(n) FROM unnest($1) AS n", [[9, 10]], "10"),
        ("array_to_string($1, '+')", [["a", "b"]], "a+b"),
        ("$1::jsonb", [[]], "[]"),
        ("$1::jsonb", [{"é": [1.5, True]}], '{"é": [1.5, true]}'),
        ("json_array_length($1)", [[1, 2]], "2"),
        ("'[1]'::jsonb @> $1 AND ARRAY['a'] && $2 AND $3 <@ ARRAY[1]", [[1], ["a"], []], "t"),
        ("""'{"a": 1}'::jsonb ?| $1""", [["a"]], "t"),
    ],
)
async def test_a_list_or_an_object_is_what_its_place_needs(server, expression, params, cell):
    assert (await server.read(f"SELECT {expression}", params=params)).rows == [[cell]]


@pytest.mark.parametrize(
    "test",
    [
        *("= $1", "~ $1", "> $1", "LIKE $1", "NOT LIKE $1", "<> lower($1)", "= coalesce($1, email)"),
        *("NOT IN ($1::text)", "NOT IN ('z', $1)", "<> CAST($1 AS varchar(9))"),
    ],
)
async def test_a_list_is_never_compared_as_one_text(server, test):
    reply = await server.read(f"SELECT 1 FROM customers WHERE email {test}", params=[["a"]])
    assert reply.is_error
    assert "= ANY ($1)" in reply.text


async def test_a_list_is_compared_with_an_array(server):
    assert (await server.read("SELECT ARRAY['a'] = $1, $2 = ARRAY[1]", params=[["a"], [1]])).rows == [["t", "t"]]


async def test_lists_in_a_write(db):
    await db.execute("CREATE TABLE t (tags text[], a jsonb, b json, n int[])")
    async with serve(db.url, writes="rows") as server:
        sql = "INSERT INTO t VALUES ($1, $2, $3, $4) RETURNING *"
        reply = await server.call("execute_write", sql=sql, params=[["a b"], [], [], []], idempotency_key="k")
    assert reply.rows == [['{"a b"}', "[]", "[]", "{}"]]
