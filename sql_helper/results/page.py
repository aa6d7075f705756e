"""Fits whole rows, with their status and header, under the cap on a reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.errors import Code, Error
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.reply import Line, Reply, get_result, status_size, with_next_call
from sql_helper.text.wording import shorten

_SHORTEST_CUT = 8
_CUT_NOTE = "cut: this row alone is over the reply cap, so cells of {} end in …; read on with substr(column::text, n)"
_CUT_NAMES_BYTES = 120


@dataclass(frozen=True)
class KeptRows:
    """What is known of a whole result. The rows themselves are in a spool."""

    columns: Sequence[Column]
    count: int
    left_out: str | None = None
    """Why later rows were not kept, if there were any, and how to get them."""
    before: Sequence[str] = ()
    after: Sequence[str] = ()
    """Status lines to go before and after those about the rows."""


def page(kept: KeptRows, rows: bytes, offset: int, task_id: str, cap: int) -> Reply:
    """`rows` are the candidates from `offset` on, each ended by a newline."""
    header = copy_text.header(tuple(kept.columns))
    # The last newline is not sent, which pays for the one after the header.
    room = cap - len(header.encode()) - len("\n\n")
    count = rows.count(b"\n")
    status = _status(kept, offset, count, task_id)
    if status_size(status) + len(rows) > room:
        if not rows:
            raise _too_wide(kept.columns)
        longest_status = _status(kept, offset, count, task_id, has_more=True)
        end = rows.rfind(b"\n", 0, max(0, room - status_size(longest_status))) + 1
        if not end:  # not even the first row fits, so it alone is kept, to be cut
            end = rows.index(b"\n") + 1
        rows = rows[:end]
        count = rows.count(b"\n")
        status = _status(kept, offset, count, task_id)
        if status_size(status) + len(rows) > room:
            rows, note = _cut_row(kept.columns, rows[:-1], room - status_size(status))
            status.append(note)
    if not rows:
        return Reply(status, [header])
    return Reply(status, [header, str(memoryview(rows)[:-1], "utf-8")], count)


def _status(kept: KeptRows, offset: int, count: int, task_id: str, *, has_more: bool = False) -> list[Line]:
    if count:
        total = f"more than {kept.count}" if kept.left_out else kept.count
        span = f"rows {offset + 1}-{offset + count} of {total}"
    elif kept.count:
        span = f"0 rows: the offset is past the {kept.count} kept"
    else:
        span = "0 rows"
    lines: list[Line] = [*kept.before]
    if has_more or offset + count < kept.count:
        lines.append(with_next_call(span, get_result(task_id, offset + count)))
    else:
        lines.append(span)
    if kept.left_out:
        lines.append(kept.left_out)
    return [*lines, *kept.after]


def _cut_row(columns: Sequence[Column], row: bytes, room: int) -> tuple[bytes, str]:
    """The row with its longest cells cut, and the status line that says so."""
    cells = row.split(b"\t")
    length = copy_text.longest_cell_that_fits(cells, room - len(_CUT_NOTE.encode()) - _CUT_NAMES_BYTES)
    if length < _SHORTEST_CUT:
        raise _too_wide(columns)
    names = []
    for place, cell in enumerate(cells):
        if len(cell) > length:
            names.append(copy_text.line([columns[place].name]))
            cells[place] = copy_text.cut(cell, length)
    return b"\t".join(cells) + b"\n", _CUT_NOTE.format(shorten(", ".join(names), _CUT_NAMES_BYTES))


def _too_wide(columns: Sequence[Column]) -> Error:
    return Error(
        Code.TOO_LARGE,
        f"{len(columns)} columns do not fit in one reply",
        next_step="Select fewer columns, or have the server's owner raise SQL_HELPER_MAX_REPLY_BYTES.",
    )
