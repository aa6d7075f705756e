import asyncio
import json

from tests.support.client import serve


async def test_definitions_are_small_and_plain_and_need_no_database():
    # Accepts and then says nothing, as a database behind a broken tunnel does.
    mute = await asyncio.start_server(lambda *_: None, "127.0.0.1", 0)
    async with serve(f"postgresql://127.0.0.1:{mute.sockets[0].getsockname()[1]}/x") as server:
        tools = (await server.request("tools/list", {}))["result"]["tools"]
    mute.close()
    assert len(json.dumps(tools, separators=(",", ":"), ensure_ascii=False).encode()) <= 6000
    assert len(server.initialized["instructions"]) <= 2000
    for tool in tools:
        assert "readOnlyHint" in tool["annotations"]
        for schema in tool["inputSchema"]["properties"].values():
            assert set(schema) <= {"type", "description", "items", "enum"}
            assert schema["type"] in ("string", "integer", "number", "boolean") or schema["items"] == {"type": "string"}
