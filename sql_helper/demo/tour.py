"""Calls the real server as a host would, and prints each call and its reply."""

import errno
import json
import re
import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import click
from mcp import Client, StdioServerParameters, types

from sql_helper.errors import Code, Error
from sql_helper.programs import AS_MODULE

_CALL_SECONDS = 60


@dataclass(frozen=True)
class TourStop:
    title: str
    tool: str
    arguments: Mapping[str, object]
    continues: bool = False
    """Whether the call also takes the task id and offset that the reply before it gave."""
    refused: bool = False


STEPS = (
    TourStop(
        "A question, as it was asked, finds its tables",
        "search_schema",
        {"search": "How much have customers paid for orders with a pan in them?"},
    ),
    TourStop("A value is found as the data spells it", "find_value", {"value": "pan"}),
    TourStop(
        "A query that runs, and gives the wrong number, gets a warning with its rows",
        "run_read_query",
        {
            "sql": "SELECT sum(y.amount) AS paid FROM payments y JOIN order_items i USING (order_id) "
            "JOIN products p USING (product_id) WHERE p.name LIKE '% pan'"
        },
    ),
    TourStop(
        "The right one gets none: a status, typed columns and rows",
        "run_read_query",
        {
            "sql": "SELECT sum(amount) AS paid FROM payments WHERE order_id IN "
            "(SELECT order_id FROM order_items JOIN products USING (product_id) WHERE name LIKE '% pan')"
        },
    ),
    TourStop(
        "Every value is the text that psql shows: nothing is rounded, and NULL is \\N",
        "run_read_query",
        {"sql": "SELECT 9007199254740993 AS id, 0.10 + 0.20 AS total, interval '1 mon 36 hours' AS wait, NULL AS note"},
    ),
    TourStop(
        "Values go in params, where a quote is only a quote",
        "run_read_query",
        {
            "sql": "SELECT name, email FROM customers WHERE name LIKE $1 ORDER BY customer_id LIMIT $2",
            "params": ["%O'Neil", "2"],
        },
    ),
    TourStop(
        "A long result comes in pages, and the status names the next call",
        "run_read_query",
        {"sql": "SELECT order_id, status, ordered_at FROM orders ORDER BY order_id", "max_rows": 3},
    ),
    TourStop("The next page does not run the query again", "get_query_result", {"max_rows": 3}, continues=True),
    TourStop(
        "An error names the fix",
        "run_read_query",
        {"sql": "SELECT count(*) FROM payments WHERE method = 'Gift Card'"},
        refused=True,
    ),
    TourStop(
        "A read has no side effect, even as a superuser, and even one that a read-only transaction allows",
        "run_read_query",
        {"sql": "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"},
        refused=True,
    ),
)


async def show_tour(url: str) -> None:
    server = StdioServerParameters(command=AS_MODULE[0], args=list(AS_MODULE[1:]), env={"DB_URL": url})
    try:
        async with Client(server) as client:
            failed = await _first_failure(client)
    except* BrokenPipeError:  # as after `| head`; click ends quietly on a bare one
        raise BrokenPipeError(errno.EPIPE, "the output was closed") from None
    # Raised out here, as the client would wrap it in an exception group.
    if failed:
        raise Error(Code.INTERNAL_ERROR, f"the tour did not expect that reply from {failed.tool}")


async def _first_failure(client: Client) -> TourStop | None:
    reply = ""
    for number, step in enumerate(STEPS, 1):
        arguments = dict(step.arguments)
        if step.continues:
            arguments = _next_call(reply) | arguments
        _print(f"\n{number}. {step.title}", bold=True)
        _print(textwrap.indent(_call_text(step.tool, arguments), "   "), colour="cyan")
        result = await client.call_tool(step.tool, arguments, read_timeout_seconds=_CALL_SECONDS)
        reply = "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))
        _print("\n" + textwrap.indent(_aligned(reply), "   "), colour="yellow" if result.is_error else None)
        if result.is_error != step.refused:
            return step
    return None


def _next_call(reply: str) -> dict[str, object]:
    found = re.search(r'task_id="([^"]+)"(?:, offset=(\d+))?', reply.partition("\n\n")[0])
    return {"task_id": found[1], "offset": int(found[2] or 0)} if found else {}


def _call_text(tool: str, arguments: Mapping[str, object]) -> str:
    parts = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items()]
    separator = ",\n" + " " * (len(tool) + 1) if "sql" in arguments else ", "
    return f"{tool}({separator.join(parts)})"


def _aligned(reply: str) -> str:
    """The reply with its tabs widened into columns, for a person to read."""
    status, _, table = reply.partition("\n\n")
    rows = [line.split("\t") for line in table.split("\n")]
    if len(rows[0]) == 1 or any(len(row) != len(rows[0]) for row in rows):
        return reply
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([status, "", *lines])


def _print(text: str, *, colour: str | None = None, bold: bool = False) -> None:
    # Redirected output on Windows has a code page that lacks most characters.
    encoding = sys.stdout.encoding
    click.secho(text.encode(encoding, "replace").decode(encoding), fg=colour, bold=bold)
