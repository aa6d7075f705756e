"""PostgreSQL's COPY text format, in which rows are kept and shown."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_FIRST_USER_OID = 16384
CUT_MARK = "…".encode()

_ESCAPES = str.maketrans({"\\": r"\\", "\b": r"\b", "\f": r"\f", "\n": r"\n", "\r": r"\r", "\t": r"\t", "\v": r"\v"})
_UNESCAPES = {str(escape): chr(code) for code, escape in _ESCAPES.items()}
_ESCAPED = re.compile(r"\\[\\bfnrtv]")


class Column(NamedTuple):
    name: str
    type: str
    oid: int = 0

    @property
    def is_built_in(self) -> bool:
        return self.oid < _FIRST_USER_OID

    def is_one_of(self, *built_in_types: str) -> bool:
        """A type in another schema may have the name of a built-in one."""
        return self.type in built_in_types and self.is_built_in


def line(cells: Iterable[str | None]) -> str:
    return "\t".join([r"\N" if cell is None else _escaped(cell) for cell in cells])


def _escaped(text: str) -> str:
    return text if text.isprintable() and "\\" not in text else text.translate(_ESCAPES)


def cells(row: str) -> list[str | None]:
    """The reverse of `line`."""
    return [
        None if cell == r"\N" else _ESCAPED.sub(lambda found: _UNESCAPES[found[0]], cell) for cell in row.split("\t")
    ]


def header(columns: Sequence[Column]) -> str:
    return line(f"{name}:{type_name}" for name, type_name, _ in columns)


def level(cells: Sequence[bytes], room: int) -> int:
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
