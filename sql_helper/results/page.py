"""Fits whole rows, with their status and header, under the cap on a reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.errors import Code, Error, shorten
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.reply import Reply

_SHORTEST_CUT = 8


@dataclass(frozen=True)
class Extent:
    """What is known of a whole result."""

    columns: Sequence[Column]
    kept: int
    left_out: str | None = None
    """Why later rows were not kept, if there were any, and how to get them."""
    preface: str = ""
    """Status lines that come before those about rows."""


def page(extent: Extent, rows: bytes, offset: int, task_id: str, cap: int) -> Reply:
    """`rows` are the candidates from `offset` on, each ended by a newline."""
    header = copy_text.header(extent.columns)
    if not rows:
        return Reply(_fit_header(_status(extent, offset, 0, task_id), header, cap))
    count = rows.count(b"\n")
    # The last newline is not sent, which pays for the one after the header.
    fixed = len(header.encode()) + 2
    status = _status(extent, offset, count, task_id)
    if fixed + len(status.encode()) + len(rows) > cap:
        longest_status = _status(extent, offset, count, task_id, more=True)
        room = max(0, cap - fixed - len(longest_status.encode()))
        if end := rows.rfind(b"\n", 0, room) + 1:
            rows, count = rows[:end], rows.count(b"\n", 0, end)
            status = _status(extent, offset, count, task_id)
        else:
            status, count = _status(extent, offset, 1, task_id), 1
            rows, note = _cut_row(extent.columns, rows[: rows.index(b"\n")], cap - fixed - len(status.encode()))
            status += note
    return Reply(f"{status}\n\n{header}\n{str(memoryview(rows)[:-1], 'utf-8')}", count)


def _status(extent: Extent, offset: int, count: int, task_id: str, *, more: bool = False) -> str:
    total = f"more than {extent.kept}" if extent.left_out else str(extent.kept)
    if count:
        status = f"rows {offset + 1}-{offset + count} of {total}"
    else:
        status = f"0 rows: the offset is past the {extent.kept} kept" if extent.kept else "0 rows"
    if more or offset + count < extent.kept:
        status += f'; next: get_query_result(task_id="{task_id}", offset={offset + count})'
    return "\n".join(filter(None, [extent.preface, status, extent.left_out]))


def _cut_row(columns: Sequence[Column], row: bytes, room: int) -> tuple[bytes, str]:
    if len(row) < room:
        return row + b"\n", ""
    cells = row.split(b"\t")
    note = "\ncut: this row alone is over the reply cap, so cells of {} end in …; read on with substr(column::text, n)"
    names_room = 120
    length = copy_text.level(cells, room - len(note.encode()) - names_room)
    if length < _SHORTEST_CUT:
        raise _too_wide(len(columns))
    names = ", ".join(
        copy_text.line([column.name]) for column, cell in zip(columns, cells, strict=True) if len(cell) > length
    )
    row = b"\t".join(copy_text.cut(cell, length) if len(cell) > length else cell for cell in cells)
    return row + b"\n", note.format(shorten(names, names_room))


def _fit_header(status: str, header: str, cap: int) -> str:
    text = f"{status}\n\n{header}"
    if len(text.encode()) > cap:
        raise _too_wide(header.count("\t") + 1)
    return text


def _too_wide(columns: int) -> Error:
    return Error(
        Code.TOO_LARGE,
        f"{columns} columns do not fit in one reply",
        next_step="Select fewer columns, or have the server's owner raise SQL_HELPER_MAX_REPLY_BYTES.",
    )
