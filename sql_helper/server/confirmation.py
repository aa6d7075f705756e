"""Asks the person at the host before a call goes ahead, in the way of either protocol era."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcp import MCPError, types
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity

from sql_helper.account import person_of
from sql_helper.errors import Code, Error, Unconfirmed
from sql_helper.features.writes import approvals
from sql_helper.features.writes.question import LONGEST_QUESTION
from sql_helper.jobs.call import Call
from sql_helper.results.reply import Reply
from sql_helper.server.context import Context, account_of, is_modern

_ANSWER_SECONDS = 600
_IF_DECLINED = (
    "Ask what they want. If they saw no question, the host answered by itself, as Codex does with "
    "approval_policy=never: they can change that, or run the SQL themselves."
)
_ASKED = "confirm"
# With a field, since some hosts accept an empty form without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Run this write"}},
    "required": ["approve"],
}


def state_seal() -> RequestStateBoundary:
    """Middleware that binds a modern client's answer to the person, tool and arguments that it was asked about."""
    security = RequestStateSecurity(
        keys=[secrets.token_bytes(32)], bind_principal=lambda ctx: person_of(account_of(ctx))
    )
    return RequestStateBoundary(security, default_audience="sql-helper")


async def run(
    tool: Callable[[Call], Awaitable[Reply]], call: Call, context: Context, params: types.CallToolRequestParams
) -> Reply | types.InputRequiredResult:
    # An answer that comes without our sealed state was never asked for.
    if params.request_state and params.input_responses and _ASKED in params.input_responses:
        call = _approved(call, params.request_state, params.input_responses[_ASKED])
    # Running what was agreed to may show that there is more to ask.
    while True:
        try:
            return await tool(call)
        except Unconfirmed as unconfirmed:
            if not _can_ask(context):
                raise _ask_in_a_terminal(unconfirmed, "This host cannot ask them.") from None
            if len(unconfirmed.question) > LONGEST_QUESTION:
                raise _ask_in_a_terminal(unconfirmed, "It is too long to be shown whole in this host.") from None
            if is_modern(context):
                return _ask_in_the_result(unconfirmed)
            call = _approved(call, unconfirmed.digest, await _ask_and_wait(context, unconfirmed))


def _ask_in_the_result(unconfirmed: Unconfirmed) -> types.InputRequiredResult:
    """A modern client then sends the same call again, with the answer and the state."""
    form = types.ElicitRequestFormParams(message=unconfirmed.question, requested_schema=_FORM)
    requests: types.InputRequests = {_ASKED: types.ElicitRequest(params=form)}
    return types.InputRequiredResult(input_requests=requests, request_state=unconfirmed.digest)


async def _ask_and_wait(context: Context, unconfirmed: Unconfirmed) -> object:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await context.session.elicit_form(unconfirmed.question, _FORM, context.request_id)
    except (MCPError, TimeoutError, ValueError):
        raise _ask_in_a_terminal(unconfirmed, "The host gave no answer.") from None


def _approved(call: Call, digest: str, answer: object) -> Call:
    """Raises unless the answer is a clear yes."""
    if isinstance(answer, types.ElicitResult) and answer.action == "accept" and answer.content:
        approve = answer.content.get("approve")
        if approve is True or approve == "true":
            return replace(call, approved=digest)
    raise Error(Code.DECLINED, "the person did not approve, and nothing was changed", next_step=_IF_DECLINED)


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    return elicitation is not None and (elicitation.form is not None or elicitation.url is None)


def _ask_in_a_terminal(unconfirmed: Unconfirmed, why: str) -> Error:
    error = Error(Code.CONFIRMATION_REQUIRED, unconfirmed.message, detail=why)
    try:
        command = approvals.offer(approvals.Question(unconfirmed.digest, unconfirmed.question))
    except (OSError, Error) as failure:
        cause = failure.message if isinstance(failure, Error) else str(failure)
        error.detail = f"{why} The question could not be stored for a terminal: {cause}"
        error.next_step = "Give the person the SQL to run themselves."
    else:
        error.next_step = (
            f"Give the person this command to run in a terminal, and do not run it yourself: `{command}`. "
            "When they say that they have, send the same call again."
        )
    return error
