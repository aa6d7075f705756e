"""PostgreSQL's COPY text format, in which rows are kept and shown."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sql_helper.caching import cached

FIRST_USER_OID = 16384
"""Objects with a lower one were made by initdb."""
NULL = rb"\N"
CUT_MARK = "…".encode()

# The backslash comes first, so that no escape is escaped again.
_ESCAPES = {b"\\": rb"\\", b"\b": rb"\b", b"\f": rb"\f", b"\n": rb"\n", b"\r": rb"\r", b"\t": rb"\t", b"\v": rb"\v"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()}
_ESCAPED = re.compile(rb"\\[\\bfnrtv]")


class Column(NamedTuple):
    """A column of a result."""

    name: str
    type: str
    oid: int = 0
    modifier: int = -1
    """PostgreSQL's typmod, which holds the 8 and the 2 of numeric(8, 2)."""

    @property
    def is_built_in(self) -> bool:
        return self.oid < FIRST_USER_OID

    def is_one_of(self, *built_in_types: str) -> bool:
        """A type in another schema may have the name of a built-in one."""
        return self.type in built_in_types and self.is_built_in


Columns = tuple[Column, ...]


def escape(text: bytes) -> bytes:
    for plain, escaped in _ESCAPES.items():
        text = text.replace(plain, escaped)
    return text


def unescape(text: bytes) -> bytes:
    return _ESCAPED.sub(lambda found: _UNESCAPES[found[0]], text)


def line(cells: Iterable[str | None]) -> str:
    return "\t".join([_written(cell) for cell in cells])


def cells(row: str) -> list[str | None]:
    """The reverse of `line`."""
    return [_read(cell) if "\\" in cell else cell for cell in row.split("\t")]


def rows(text: str) -> list[list[str | None]]:
    """The cells of each whole row."""
    return [cells(row) for row in text.split("\n")[:-1]]


def _written(cell: str | None) -> str:
    if cell is None:
        return r"\N"
    is_plain = cell.isprintable() and "\\" not in cell
    return cell if is_plain else escape(cell.encode()).decode()


def _read(cell: str) -> str | None:
    return None if cell == r"\N" else unescape(cell.encode()).decode()


def length_of(text: bytes, count: int) -> int:
    """How many bytes the first `count` rows take."""
    return len(text) - len(text.split(b"\n", count)[-1]) if count else 0


@cached(most=64)
def header(columns: Columns) -> str:
    return line(f"{column.name}:{column.type}" for column in columns)


def longest_cell_that_fits(cells: Sequence[bytes], room: int) -> int:
    """The greatest cell length at which the row, tabs included, fits in `room` bytes."""
    room -= len(cells)
    for done, length in enumerate(sorted(map(len, cells))):
        if length * (len(cells) - done) > room:
            return room // (len(cells) - done)
        room -= length
    return max(map(len, cells))


def cut(cell: bytes, length: int) -> bytes:
    """The start of a cell and a mark, in `length` bytes, with no character or escape split."""
    start = cell[: length - len(CUT_MARK)].decode(errors="ignore").encode()
    backslashes = len(start) - len(start.rstrip(b"\\"))
    return start[: len(start) - backslashes % 2] + CUT_MARK
