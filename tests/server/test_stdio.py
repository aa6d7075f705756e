import asyncio
import json
import re
import sys

import pytest
from mcp import Client, StdioServerParameters

from tests.support.client import serve
from tests.support.waiting import eventually

BAD_FRAMES = {
    "text": (b"not json", -32700),
    "not UTF-8": (b'"\xff"', -32700),
    "too deep": (b"[" * 200_000, -32700),
    "a batch": (b"[]", -32600),
    "an unusable id": (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600),
    "over 4 MiB": (b'{"jsonrpc":"2.0","id":9,"method":"ping","params":{"a":"' + b"x" * 30_000_000 + b'"}}', -32600),
}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
async def test_the_sdks_client_in_each_era(shop, mode):
    command = StdioServerParameters(command=sys.executable, args=["-m", "sql_helper"], env={"DB_URL": shop.url})
    async with Client(command, mode=mode) as client:
        assert "run_read_query" in [tool.name for tool in (await client.list_tools()).tools]
        result = await client.call_tool("run_read_query", {"sql": "SELECT 1 AS n"})
    assert [block.text for block in result.content] == ["rows 1-1 of 1\n\nn:int4\n1"]
    assert result.structured_content is None


@pytest.mark.parametrize("case", BAD_FRAMES)
async def test_a_bad_frame_gets_one_error_and_one_log_line(server, case):
    frame, code = BAD_FRAMES[case]
    errors, lines = len(server.null_id_errors), server.log().count("\n")
    server.send(frame + b"\n")
    assert (await server.read("SELECT 1")).rows == [["1"]]
    assert [answer["error"]["code"] for answer in server.null_id_errors[errors:]] == [code]
    await eventually(lambda: server.log().count("\n") == lines + 1)


async def test_a_lone_surrogate_that_is_echoed_does_not_silence_the_server(server):
    assert "error" in await server.request("no/\ud800", {})
    assert (await server.call("no\ud800")).code == "unknown_tool"
    assert (await server.read("SELECT 1", **{"\ud800": 1})).code == "invalid_argument"


async def test_a_burst_of_frames_is_all_answered(server):
    answers = await asyncio.gather(*(server.request("ping", {}) for _ in range(3000)))
    assert all("result" in answer for answer in answers)


async def test_a_stray_print_goes_to_stderr(shop):
    noisy = (
        "import os, sys; from sql_helper.cli.main import main;"
        "sys.addaudithook(lambda event, _: event == 'import' and 'asyncpg' in _[0]"
        " and (print('stray print'), os.write(1, b'stray write'))); main()"
    )
    async with serve(shop.url, command=[sys.executable, "-c", noisy]) as server:
        assert (await server.read("SELECT 1")).rows == [["1"]]
        assert "stray print" in server.log()
        assert "stray write" in server.log()


async def test_files_serve_as_stdin_and_stdout(tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    (tmp_path / "in").write_text(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}))
    with (tmp_path / "in").open() as stdin, (tmp_path / "out").open("w") as stdout:
        process = await asyncio.create_subprocess_exec(sys.executable, "-m", "sql_helper", stdin=stdin, stdout=stdout)
        assert await process.wait() == 0
    assert json.loads((tmp_path / "out").read_text())["result"]["serverInfo"]["name"] == "sql-helper"


async def test_the_log_has_a_line_for_each_call_and_no_data(shop, tmp_path):
    log = tmp_path / "log"
    async with serve(shop.url, log_level="DEBUG", log_file=log) as server:
        await server.read("SELECT $1, 'a' || 'cell'", params=["a parameter"])
        await server.read("SELECT $1::int", params=["a parameter"])
        await eventually(lambda: log.read_text().count("\n") == 2)
        assert not server.log()
    assert [re.sub(r"^.* INFO |ms=[\d.]+ ", "", line) for line in log.read_text().splitlines()] == [
        "tool=run_read_query rows=1 outcome=ok",
        "tool=run_read_query rows=0 outcome=invalid_value",
    ]
