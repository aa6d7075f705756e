"""Has a statement return each row as it was and as it now is, ahead of any RETURNING of the caller's own.

Nothing else in the statement is touched, so it finds the rows that it would have found. Before PostgreSQL 18, RETURNING
has no old values. A subquery in it does, since it reads the table as it was when the statement began. That version is
the one that was replaced unless another client changed the row in between, which the version's `xmax` shows.
"""

from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import NamedTuple

from sql_helper.db import records
from sql_helper.db.query import Sink
from sql_helper.db.rows import Rows, TextRows
from sql_helper.features.writes.target import Target, TargetColumn
from sql_helper.results import copy_text
from sql_helper.sql import quote
from sql_helper.sql.clauses import Clauses
from sql_helper.text.wording import MB

OUR_COLUMNS = 2
LARGEST_ROW = 8 * MB
_LONGEST_LINE = 32 * MB
_OLD = "sql_helper_old"
_NO_ROW = "NULL"
# Settings that last for the transaction are the only running totals that RETURNING can keep.
_IMAGES_MADE, _BYTES_MADE = "sql_helper.images_made", "sql_helper.bytes_made"
_TYPES_WITH_A_LENGTH = "text", "character varying", "bytea"
LEFT_OUT = b""
"""In place of a row that is too large, or that came when the bounds had been reached."""
_REPLACED_BY_US, _PERHAPS_BY_ANOTHER = "t", "f"
_MARKS = _REPLACED_BY_US + _PERHAPS_BY_ANOTHER
"""One of them stands before the old image of an updated row."""

Values = list[str | None]


class Bounds(NamedTuple):
    """Past any of these, PostgreSQL makes no more images. It would hold them all back until the statement had ended."""

    rows: int
    bytes: int
    seconds: float


class Change:
    """One row, before and after. Each is in PostgreSQL's text for a whole row, or is None where there is no row."""

    def __init__(self, line: str) -> None:
        old, self.new = copy_text.cells(line)
        self.old = old and old.lstrip(_MARKS)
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


def differ(old_cell: bytes, new_cell: bytes) -> bool:
    return old_cell.lstrip(_MARKS.encode()) != new_cell


def output(clauses: Clauses, target: Target, bounds: Bounds) -> str:
    """For RETURNING."""
    row = _unless_too_large(target, clauses.alias, f"{_whole_row(clauses.alias)}::pg_catalog.text")
    row_cell = _cell(row, bounds)
    if clauses.verb == "delete":
        return f"{row_cell}, {_NO_ROW}"
    if clauses.assignments:
        return f"{_cell(_row_before(target, clauses.alias), bounds)}, {row_cell}"
    return f"{_NO_ROW}, {row_cell}"


def _cell(image: str, bounds: Bounds) -> str:
    """Makes the image if there is room, and adds it to the totals.

    Its times are in ISO style, since any other names their zone, and IST or CST would be read back as another zone.
    """
    in_iso_style = f"CASE WHEN {_set('DateStyle', quote.literal('ISO'))} IS NOT NULL THEN {image} END"
    made = f"(SELECT pg_catalog.current_setting('DateStyle'), {in_iso_style} OFFSET 0) AS made (style, image)"
    afterwards = (
        _set("DateStyle", "made.style"),
        _add(_IMAGES_MADE, "1"),
        _add(_BYTES_MADE, "coalesce(pg_catalog.octet_length(made.image), 0)"),
    )
    counted = f"(SELECT CASE WHEN ARRAY[{', '.join(afterwards)}] IS NOT NULL THEN made.image END FROM {made})"
    return f"CASE WHEN {_has_room(bounds)} THEN {counted} ELSE '' END"


def _has_room(bounds: Bounds) -> str:
    """It allows one row more, so that the record overflows and can tell which bound was passed."""
    conditions = (
        f"pg_catalog.clock_timestamp() < pg_catalog.statement_timestamp() + interval '{bounds.seconds:.3f} s'",
        f"{_total(_IMAGES_MADE)} < {OUR_COLUMNS * (bounds.rows + 1)}",
        f"{_total(_BYTES_MADE)} < {bounds.bytes + OUR_COLUMNS * LARGEST_ROW}",
    )
    return " AND ".join(conditions)


def _total(setting: str) -> str:
    return f"pg_catalog.concat('0', pg_catalog.current_setting('{setting}', true))::pg_catalog.int8"


def _add(setting: str, amount: str) -> str:
    return _set(setting, f"({_total(setting)} + {amount})::pg_catalog.text")


def _set(setting: str, value: str) -> str:
    return f"pg_catalog.set_config('{setting}', {value}, true)"


def _row_before(target: Target, alias: str) -> str:
    is_ours = f"{_OLD}.xmax = pg_catalog.pg_current_xact_id()::pg_catalog.xid"
    image = _unless_too_large(target, _OLD, f"pg_catalog.concat({is_ours}, {_whole_row(_OLD)})")
    return f"(SELECT {image} FROM {target.own_rows} AS {_OLD} WHERE {target.same_key(_OLD, alias)})"


def _whole_row(alias: str) -> str:
    return f"ROW({quote.identifier(alias)}.*)"


def _unless_too_large(target: Target, alias: str, image: str) -> str:
    sizes = [f"coalesce({_size(column, alias)}, 0)" for column in target.columns if column.varies_in_size]
    if not sizes:
        return image
    return f"CASE WHEN 0::pg_catalog.int8 + {' + '.join(sizes)} <= {LARGEST_ROW} THEN {image} ELSE '' END"


def _size(column: TargetColumn, alias: str) -> str:
    """Neither function fetches the value. pg_column_size() gives its compressed size, which may be far less."""
    has_a_length = column.type.partition("(")[0] in _TYPES_WITH_A_LENGTH
    function = "octet_length" if has_a_length else "pg_column_size"
    return f"pg_catalog.{function}({column.of(alias)})"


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
