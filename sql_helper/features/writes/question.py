"""The question that a person is asked: all that a write would destroy, and its SQL just as it was written."""

import re
from collections.abc import Collection

from sql_helper.db.query import Query
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.features.writes import losses
from sql_helper.features.writes.losses import Loss
from sql_helper.features.writes.request import Request
from sql_helper.sql import commands, quote
from sql_helper.text.wording import MB, plural, size

# Rows are counted exactly in tables of up to this size in all. The rest get PostgreSQL's estimate.
_MOST_BYTES_TO_COUNT = 200 * MB
_MOST_TABLES_TO_COUNT = 100


async def with_sizes(session: Session, at_stake: Collection[Loss]) -> list[str]:
    """A line for each loss."""
    sizes = await _sizes(session, {loss.table for loss in at_stake if loss.table})
    lines = []
    for loss in at_stake:
        amount = loss.amount or sizes.get(loss.table or 0)
        line = f"{loss.what} ({amount})" if amount else loss.what
        lines.append(_visible(line).replace("\n", r"\n"))
    return lines


def question(request: Request, loss_lines: Collection[str]) -> str:
    database = request.call.database
    run = "Try out and roll back" if request.dry_run else "Run"
    place = f"{database.target.database} at {database.target.place}"
    paragraphs = [f"{run} this write on database {database.name!r} ({place})?"]
    if loss_lines:
        paragraphs.append("\n- ".join(["This write:", *loss_lines]))
    if _may_change_rows(request) and not request.dry_run:
        rows = f"{request.limit} {plural(request.limit, 'row')}"
        paragraphs.append(f"It may insert, update or delete as many as {rows}. That limit does not bind DROP or ALTER.")
    values = [f"-- ${number} = {_shown(value)}" for number, value in enumerate(request.params, 1)]
    paragraphs.append(_fenced("\n".join([_visible(request.sql.strip()), *values])))
    return "\n\n".join(paragraphs)


async def _sizes(session: Session, tables: Collection[int]) -> dict[int, str]:
    if not tables:
        return {}
    found = await session.fetch(losses.query("sizes", tables))
    rows = {table["head"]: f"about {table['rows']} rows" if table["rows"] else "rows not counted" for table in found}
    to_count: list[Record] = []
    room = _MOST_BYTES_TO_COUNT
    for table in found:
        if table["can_be_counted"] and table["bytes"] <= room and len(to_count) < _MOST_TABLES_TO_COUNT:
            to_count.append(table)
            room -= table["bytes"]
    counting = [Query(f"SELECT pg_catalog.count(*) FROM {table['name']}") for table in to_count]
    for table, answer in zip(to_count, await session.send(*counting), strict=True):
        [(number,)] = answer.records
        rows[table["head"]] = f"{number} {plural(number, 'row')}"
    return {table["head"]: f"table of {size(table['bytes'])}, {rows[table['head']]}" for table in found}


def _may_change_rows(request: Request) -> bool:
    return any(write.runs_a_body or commands.only_queries(write.command) for write in request.writes)


def _shown(value: str | None) -> str:
    return "NULL" if value is None else quote.shown(value)


def _visible(text: str) -> str:
    """With no character that could hide, move or reorder others. For PostgreSQL a lone CR ends a comment's line too."""
    lines = re.sub(r"\r\n?", "\n", text)
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in lines)


def _fenced(sql: str) -> str:
    """A host that shows Markdown would otherwise join its lines, and put the next one inside a comment."""
    longest_run = max(map(len, re.findall("`+", sql)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}sql\n{sql}\n{fence}"
