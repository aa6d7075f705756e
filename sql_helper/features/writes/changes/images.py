"""Has a statement return each row as it was and as it now is, ahead of any RETURNING of the caller's own.

Nothing else in the statement is touched, so it finds the rows that it would have found. Before PostgreSQL 18, RETURNING
has no old values. A subquery in it does, since it reads the table as it was when the statement began. That version is
the one that was replaced unless another client changed the row in between, which the version's `xmax` shows.
"""

from collections.abc import Awaitable, Callable
from functools import cached_property

from sql_helper.db import records
from sql_helper.db.query import Sink
from sql_helper.db.rows import Rows, TextRows
from sql_helper.features.writes.target import Target
from sql_helper.results import copy_text
from sql_helper.sql import quote
from sql_helper.sql.clauses import Clauses
from sql_helper.text.wording import MB

OUR_COLUMNS = 2
LARGEST_ROW = 8 * MB
"""As PostgreSQL stores it."""
_LONGEST_LINE = 32 * MB
_OLD = "sql_helper_old"
_NO_ROW = "NULL"
LEFT_OUT = b""
"""In place of a row that is too large, or that came too late."""
_REPLACED_BY_US, _PERHAPS_BY_ANOTHER = "t", "f"

Values = list[str | None]


class Change:
    """One row, before and after. Each is in PostgreSQL's text for a whole row, or is None where there is no row."""

    def __init__(self, line: str) -> None:
        old, self.new = copy_text.cells(line)
        self.old = old and old.lstrip(_REPLACED_BY_US + _PERHAPS_BY_ANOTHER)
        self.is_contested = bool(old and old.startswith(_PERHAPS_BY_ANOTHER))

    @cached_property
    def old_values(self) -> Values:
        return records.fields(self.old) if self.old else []

    @cached_property
    def new_values(self) -> Values:
        return records.fields(self.new) if self.new else []

    def changed_columns(self, target: Target) -> set[str]:
        values = zip(target.columns, self.old_values, self.new_values, strict=False)
        return {column.name for column, old, new in values if old != new}


def is_contested(old_cell: bytes) -> bool:
    """Another client may have changed the row after this version."""
    return old_cell.startswith(_PERHAPS_BY_ANOTHER.encode())


def output(clauses: Clauses, target: Target, seconds: float) -> str:
    """For RETURNING. Rows that come after so many seconds are left out, so that it cannot cause a timeout."""
    row = _unless_too_large(target, clauses.alias, f"{_whole_row(clauses.alias)}::pg_catalog.text")
    old_row = _row_before(target, clauses.alias)
    if clauses.verb == "delete":
        cells = row, _NO_ROW
    elif clauses.assignments:
        cells = old_row, row
    else:
        cells = _NO_ROW, row
    deadline = f"pg_catalog.statement_timestamp() + interval '{seconds:.3f} s'"
    in_time = f"CASE WHEN pg_catalog.clock_timestamp() < {deadline} THEN"
    return ", ".join(cell if cell == _NO_ROW else f"{in_time} {cell} ELSE '' END" for cell in cells)


def _row_before(target: Target, alias: str) -> str:
    is_ours = f"{_OLD}.xmax = pg_catalog.pg_current_xact_id()::pg_catalog.xid"
    image = _unless_too_large(target, _OLD, f"pg_catalog.concat({is_ours}, {_whole_row(_OLD)})")
    return f"(SELECT {image} FROM {target.own_rows} AS {_OLD} WHERE {target.same_key(_OLD, alias)})"


def _whole_row(alias: str) -> str:
    return f"ROW({quote.identifier(alias)}.*)"


def _unless_too_large(target: Target, alias: str, image: str) -> str:
    """pg_column_size() of a column does not fetch its value."""
    varying = [column.of(alias) for column in target.columns if column.varies_in_size]
    if not varying:
        return image
    sizes = " + ".join(f"coalesce(pg_catalog.pg_column_size({column}), 0)" for column in varying)
    return f"CASE WHEN 0::pg_catalog.int8 + {sizes} <= {LARGEST_ROW} THEN {image} ELSE '' END"


class Divider:
    """A sink that takes our cells off the front of each row. A long row may come in pieces."""

    def __init__(self, ours: Callable[[list[bytes]], Awaitable[None]], callers: Sink) -> None:
        self._ours = ours
        self._callers = callers
        self._start_of_row = bytearray()
        self._tabs_seen = 0

    async def add(self, rows: Rows) -> bool:
        our_lines, callers_pieces = [], []
        for piece in rows.text().splitlines(keepends=True):
            is_end_of_row = piece.endswith(b"\n")
            while piece and self._tabs_seen < OUR_COLUMNS:
                cell, tab, piece = piece.partition(b"\t")
                self._tabs_seen += len(tab)
                if len(self._start_of_row) <= _LONGEST_LINE:
                    self._start_of_row += cell + tab
            callers_pieces.append(piece)
            if is_end_of_row:
                our_lines.append(self._end_row())
        await self._ours(our_lines)
        callers_text = b"".join(callers_pieces)
        if callers_text:
            await self._callers.add(TextRows(callers_text, callers_text.count(b"\n")))
        return True

    def _end_row(self) -> bytes:
        is_too_long = len(self._start_of_row) > _LONGEST_LINE
        line = LEFT_OUT + b"\t" + LEFT_OUT if is_too_long else bytes(self._start_of_row[:-1])
        self._start_of_row.clear()
        self._tabs_seen = 0
        return line
