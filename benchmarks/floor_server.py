"""The least that a server on this SDK and this driver can do for an exact read: no guard, jobs, limits or errors."""

import asyncio
import gc
import os

import asyncpg
import uvloop
from mcp import types
from mcp.server import Server

from sql_helper.server import pipes, stdio


async def main() -> None:
    idle: asyncio.LifoQueue[asyncpg.Connection] = asyncio.LifoQueue()
    for _ in range(7):
        idle.put_nowait(await asyncpg.connect(os.environ["DB_URL"]))
    endings = set()

    async def end(connection: asyncpg.Connection) -> None:
        await asyncio.sleep(0)
        await connection.execute("ROLLBACK")
        idle.put_nowait(connection)

    async def call(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        connection, chunks = await idle.get(), []

        async def sink(chunk: bytes) -> None:
            chunks.append(chunk)

        await connection.execute("BEGIN READ ONLY")
        columns = (await connection.prepare(params.arguments["sql"], name="")).get_attributes()
        await connection.copy_from_query(params.arguments["sql"], output=sink)
        endings.add(ending := asyncio.create_task(end(connection)))
        ending.add_done_callback(endings.discard)
        header = "\t".join(f"{column.name}:{column.type.name}" for column in columns)
        return types.CallToolResult(
            content=[types.TextContent(text=f"rows 1-1 of 1\n\n{header}\n{b''.join(chunks)[:-1].decode()}")]
        )

    server = Server("floor", on_call_tool=call)
    server.middleware.clear()
    gc.freeze()
    await stdio.serve(server, pipes.claim(), asyncio.Event())


if __name__ == "__main__":
    uvloop.run(main())
