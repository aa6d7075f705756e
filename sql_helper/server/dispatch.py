"""A tool call in, one capped text block out."""

import asyncio
import logging
import time
from collections.abc import Sequence
from functools import partial

from mcp import types

from sql_helper.errors import Code, Error, did_you_mean, shorten
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import internal_error
from sql_helper.jobs.registry import Registry
from sql_helper.server import arguments, confirmation
from sql_helper.server.context import Context
from sql_helper.server.tools import TOOLS, Tool

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, tools: Sequence[Tool], database: Database, registry: Registry) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._database, self._registry = database, registry

    async def list_tools(self, _context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.definition() for tool in self._tools.values()])

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        started, rows, outcome = time.monotonic(), 0, "ok"
        cap = self._database.settings.max_reply_bytes
        try:
            tool = self._find(params.name)
            wants_progress = context.meta and context.meta.get("progress_token") is not None
            call = Call(self._database, self._registry, partial(_report, context) if wants_progress else None)
            run = partial(tool.run, **arguments.decode(tool.arguments, params.arguments or {}))
            reply = await (confirmation.run(run, call, context, params) if tool.hints.destructive_hint else run(call))
            if isinstance(reply, types.InputRequiredResult):
                outcome = Code.CONFIRMATION_REQUIRED
                return reply
            rows, outcome = reply.rows, "running" if reply.text.startswith("running") else "ok"
            # Pages fit by construction, and encoding a large one again would only cost time.
            return _result(reply.text if rows else shorten(reply.text, cap))
        except asyncio.CancelledError:
            outcome = Code.CANCELLED
            raise
        except Exception as failure:
            error = failure if isinstance(failure, Error) else internal_error(failure)
            outcome = error.code
            return _result(error.render(cap), is_error=True)
        finally:
            name = params.name if params.name in self._tools else "?"
            log.info("tool=%s ms=%.1f rows=%d outcome=%s", name, (time.monotonic() - started) * 1000, rows, outcome)

    def _find(self, name: str) -> Tool:
        if name not in self._tools:
            is_off = any(tool.name == name for tool in TOOLS)
            advice = "The server's owner has not turned it on." if is_off else did_you_mean(name, self._tools)
            raise Error(Code.UNKNOWN_TOOL, f"no tool is named {name[:100]}", next_step=advice)
        return self._tools[name]


async def _report(context: Context, seconds: float, status: str) -> None:
    await context.session.report_progress(round(seconds, 1), None, status)


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)
