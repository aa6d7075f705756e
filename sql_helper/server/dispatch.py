"""A tool call in, one capped text block out."""

import asyncio
import logging
import time
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from mcp import types

from sql_helper.errors import Code, Error
from sql_helper.jobs.call import Call
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import internal_error
from sql_helper.results.reply import Reply
from sql_helper.server import arguments, confirmation
from sql_helper.server.context import Context
from sql_helper.server.tools import TOOLS, Tool
from sql_helper.text.near import did_you_mean
from sql_helper.text.wording import shorten

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, calls: Mapping[str, Call]) -> None:
        """`calls` has one for each database that the caller may use, by name."""
        offered = (tool.offered([call.database for call in calls.values()]) for tool in TOOLS)
        self._tools = {tool.name: tool for tool in offered if tool}
        self._calls = calls
        self._first = next(iter(calls.values()))

    async def list_tools(self, _context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool.definition() for tool in self._tools.values()])

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        started = time.monotonic()
        call, rows, outcome = self._first, 0, "ok"
        try:
            tool = self._find(params.name)
            values = self._decode(tool, params.arguments or {})
            call = self._pick(tool, values)
            reply = await _run(tool, call, values, context, params)
            if isinstance(reply, types.InputRequiredResult):
                outcome = Code.CONFIRMATION_REQUIRED
                return reply
            rows = reply.rows
            outcome = "running" if reply.is_running else "ok"
            return _result(self._render(reply, call.database), png=reply.png)
        except asyncio.CancelledError:
            # This is how the SDK passes on a host's notifications/cancelled. `Call.run` has stopped the job.
            outcome = Code.CANCELLED
            raise
        except Exception as failure:
            error = failure if isinstance(failure, Error) else internal_error(failure)
            outcome = error.code
            return _result(error.render(call.database.settings.max_reply_bytes), is_error=True)
        finally:
            name = params.name if params.name in self._tools else "?"
            who = f" {call.account.log_fields} database={call.database.name}" if call.account else ""
            milliseconds = (time.monotonic() - started) * 1000
            log.info("tool=%s ms=%.1f rows=%d outcome=%s%s", name, milliseconds, rows, outcome, who)

    def _decode(self, tool: Tool, given: Mapping[str, object]) -> dict[str, object]:
        if len(self._calls) > 1:
            # The task knows its own database, but a model may well name it.
            is_needless = tool.follows_a_task
        else:
            # A team's shared prompts name a database, also for those who may use no other.
            is_needless = bool(self._first.account) and given.get("database") == self._first.database.name
        if is_needless:
            given = {name: value for name, value in given.items() if name != "database"}
        return arguments.decode(tool.arguments, given)

    def _pick(self, tool: Tool, values: dict[str, object]) -> Call:
        if tool.follows_a_task:
            return self._calls[self._first.find_task(str(values["task_id"])).database.name]
        call = self._calls[str(values.pop("database"))] if "database" in values else self._first
        if not tool.listed(call.database.settings):
            code = Code.WRITE_NOT_ALLOWED if tool.hints.destructive_hint else Code.INVALID_ARGUMENT
            raise Error(code, f"the server's owner has not turned {tool.name} on for database {call.database.name}")
        return call

    def _render(self, reply: Reply, database: Database) -> str:
        text = reply.render(None if database is self._first.database else database.name)
        # Pages fit by construction, and encoding a large one again would only cost time.
        return text if reply.rows else shorten(text, database.settings.max_reply_bytes)

    def _find(self, name: str) -> Tool:
        if name not in self._tools:
            is_off = any(tool.name == name for tool in TOOLS)
            advice = "The server's owner has not turned it on." if is_off else did_you_mean(name, self._tools)
            raise Error(Code.UNKNOWN_TOOL, f"no tool is named {name[:100]}", next_step=advice)
        return self._tools[name]


async def _run(
    tool: Tool, call: Call, values: Mapping[str, object], context: Context, params: types.CallToolRequestParams
) -> Reply | types.InputRequiredResult:
    if context.meta and context.meta.get("progress_token") is not None:
        call = replace(call, progress=partial(_report, context))
    if tool.hints.destructive_hint:
        return await confirmation.run(partial(tool.run, **values), call, context, params)
    return await tool.run(call, **values)


async def _report(context: Context, seconds: float, status: str) -> None:
    await context.session.report_progress(round(seconds, 1), None, status)


def _result(text: str, *, png: bytes | None = None, is_error: bool = False) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    if png:
        content.append(types.ImageContent(data=b64encode(png).decode(), mime_type="image/png"))
    return types.CallToolResult(content=content, is_error=is_error)
