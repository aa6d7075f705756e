"""The question that a person is asked: all that a write would destroy, and its SQL just as it was written."""

import re
from collections.abc import Collection, Sequence

from sql_helper.features.writes.changes import preview
from sql_helper.features.writes.losses import Loss
from sql_helper.features.writes.request import Origin, Request
from sql_helper.features.writes.sizes import Size
from sql_helper.sql import commands, quote
from sql_helper.text.wording import plural

LONGEST_QUESTION = 8000
"""Hosts may cut a longer one."""
_LONGEST_PREVIEW = 2500


def loss_line(loss: Loss, size: Size) -> str:
    line = f"{loss.what} ({size.text})" if size.text else loss.what
    return _visible(line).replace("\n", r"\n")


def question(request: Request, loss_lines: Collection[str]) -> str:
    database = request.call.database
    place = f"{database.target.database} at {database.target.place}"
    paragraphs = [f"{_verb(request)} this write on database {database.name!r} ({place})?"]
    if request.call.account:
        paragraphs.append(f"It was sent by {request.call.account.log_fields}.")
    if loss_lines:
        paragraphs.append("\n- ".join(["This write:", *loss_lines]))
    if _may_change_rows(request) and not request.dry_run:
        rows = f"{request.limit} {plural(request.limit, 'row')}"
        paragraphs.append(f"It may insert, update or delete as many as {rows}. That limit does not bind DROP or ALTER.")
    if request.batch_rows:
        paragraphs.append(f"It runs in batches of {request.batch_rows}. Each is committed, even if a later one fails.")
    values = [f"-- ${number} = {_shown(value)}" for number, value in enumerate(request.params, 1)]
    paragraphs.append(_fenced("\n".join([_visible(request.sql.strip()), *values]), "sql"))
    return "\n\n".join(paragraphs)


def with_preview(asked: str, lines: Sequence[str]) -> str:
    """A preview never makes a question too long to ask."""
    if not lines:
        return asked
    shown = _visible("\n".join(preview.within(lines, _LONGEST_PREVIEW)))
    longer = f"{asked}\n\n{_fenced(shown, 'text')}"
    return longer if len(longer) <= LONGEST_QUESTION else asked


def _verb(request: Request) -> str:
    if request.origin is Origin.UNDO:
        return "Take back"
    return "Try out and roll back" if request.dry_run else "Run"


def _may_change_rows(request: Request) -> bool:
    return any(write.runs_a_body or commands.only_queries(write.command) for write in request.writes)


def _shown(value: str | None) -> str:
    return "NULL" if value is None else quote.shown(value)


def _visible(text: str) -> str:
    """With no character that could hide, move or reorder others. For PostgreSQL a lone CR ends a comment's line too."""
    lines = re.sub(r"\r\n?", "\n", text)
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in lines)


def _fenced(text: str, language: str) -> str:
    """A host that shows Markdown would otherwise join its lines, and put the next one inside a comment."""
    longest_run = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest_run + 1)
    return f"{fence}{language}\n{text}\n{fence}"
