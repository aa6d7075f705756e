import pytest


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
        ({"sql": "SELECT $1", "params": [[1]]}, "{1,2}"),
    ],
)
async def test_a_wrong_argument_is_named(server, arguments, said):
    reply = await server.call("run_read_query", **arguments)
    assert reply.code == "invalid_argument"
    assert said in reply.text
