"""Asks the person at the host before a call goes ahead, in the way of either protocol era."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcp import MCPError, types
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity

from sql_helper.errors import Code, Error, Unconfirmed
from sql_helper.jobs.call import Call
from sql_helper.results.reply import Reply
from sql_helper.server.context import Context, is_modern

_ANSWER_SECONDS = 600
_ASKED = "confirm"
# With a field, since some hosts accept an empty form without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run this write"}},
    "required": ["approve"],
}


def state_seal() -> RequestStateBoundary:
    """Middleware that binds a modern client's answer to the tool and arguments that it was asked about."""
    return RequestStateBoundary(RequestStateSecurity.ephemeral(), default_audience="sql-helper")


async def run(
    tool: Callable[[Call], Awaitable[Reply]], call: Call, context: Context, params: types.CallToolRequestParams
) -> Reply | types.InputRequiredResult:
    answer = _answer_sent_along(params)
    if answer is None:
        try:
            return await tool(call)
        except Unconfirmed as unconfirmed:
            if not _can_ask(context):
                raise _cannot_ask(unconfirmed, "this host cannot ask") from None
            if is_modern(context):
                return _ask_in_the_result(unconfirmed)
            answer = await _ask_and_wait(context, unconfirmed)
    if not _approves(answer):
        raise Error(
            Code.DECLINED, "the person did not approve, and nothing was changed", next_step="Ask what they want."
        )
    return await tool(replace(call, confirmed=True))


def _answer_sent_along(params: types.CallToolRequestParams) -> object:
    # An answer that comes without our sealed state was never asked for.
    if params.request_state != _ASKED or not params.input_responses:
        return None
    return params.input_responses.get(_ASKED)


def _ask_in_the_result(unconfirmed: Unconfirmed) -> types.InputRequiredResult:
    """A modern client then sends the same call again, with the answer."""
    form = types.ElicitRequestFormParams(message=unconfirmed.question, requested_schema=_FORM)
    return types.InputRequiredResult(input_requests={_ASKED: types.ElicitRequest(params=form)}, request_state=_ASKED)


async def _ask_and_wait(context: Context, unconfirmed: Unconfirmed) -> object:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await context.session.elicit_form(unconfirmed.question, _FORM, context.request_id)
    except (MCPError, TimeoutError, ValueError):
        raise _cannot_ask(unconfirmed, "the host gave no answer") from None


def _approves(answer: object) -> bool:
    if not isinstance(answer, types.ElicitResult) or answer.action != "accept":
        return False
    filled_in = answer.content or {}
    return filled_in.get("approve", True) in (True, "true")


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def _cannot_ask(unconfirmed: Unconfirmed, why: str) -> Error:
    return Error(
        Code.CONFIRMATION_REQUIRED,
        f"{unconfirmed.message}, and {why}",
        next_step="Give the person the SQL to run themselves. Or they can use a host that supports elicitation, "
        "or the server's owner can set SQL_HELPER_CONFIRM=off.",
    )
