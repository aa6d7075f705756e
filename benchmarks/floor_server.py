"""The least that a server on this SDK can do for an exact read: one flight, with no guard, jobs, limits or errors."""

import asyncio
import gc
import os

import uvloop
from mcp import types
from mcp.server import Server

from sql_helper import dsn
from sql_helper.db.connect import Connector
from sql_helper.db.pipeline import Pipeline
from sql_helper.db.query import Query, set_up
from sql_helper.server import pipes, stdio

_BEGIN, _ROLLBACK = set_up("BEGIN READ ONLY"), set_up("ROLLBACK")


async def main() -> None:
    connect = Connector(dsn.parse(os.environ["DB_URL"]), password_command=())
    connections = [await connect() for _ in range(7)]
    idle: asyncio.LifoQueue[Pipeline] = asyncio.LifoQueue()
    for connection in connections:
        idle.put_nowait(connection.pipeline)

    async def call(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        pipeline = await idle.get()
        _, answer, _ = pipeline.send([_BEGIN, Query(params.arguments["sql"]), _ROLLBACK])
        await pipeline.receive(patience=60)
        idle.put_nowait(pipeline)
        header = "\t".join(f"{column.name}:{column.oid}" for column in answer.columns)
        row = answer.rows[0].text()[:-1].decode()
        return types.CallToolResult(content=[types.TextContent(text=f"rows 1-1 of 1\n\n{header}\n{row}")])

    server = Server("floor", on_call_tool=call)
    server.middleware.clear()
    gc.freeze()
    await stdio.serve(server, pipes.claim(), asyncio.Event())


if __name__ == "__main__":
    uvloop.run(main())
