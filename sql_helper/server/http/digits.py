"""Gives a statement's parameters back the digits that the SDK's parser rounds away."""

import json
from dataclasses import replace

from mcp.server.context import CallNext, HandlerResult

from sql_helper.server.arguments import WrittenNumber
from sql_helper.server.context import Context


async def restore(ctx: Context, call_next: CallNext) -> HandlerResult:
    """Middleware. Only a call that may have a fraction among its `params` has its body parsed again."""
    match ctx.params:
        case {"arguments": {"params": list(values)}} if ctx.request and _may_hold_a_fraction(values):
            frame = json.loads(await ctx.request.body(), parse_float=WrittenNumber)
            ctx = replace(ctx, params=frame["params"])
    return await call_next(ctx)


def _may_hold_a_fraction(values: list[object]) -> bool:
    return any(isinstance(value, float | list | dict) for value in values)
