"""Rows as they arrive. They are turned into text only when someone looks at them, which for most is never."""

from typing import NamedTuple

from sql_helper.db.messages import HEADER, INT16, INT32
from sql_helper.results import copy_text

_BEFORE_CELLS = HEADER.size + INT16.size
# No text holds a NUL, so these can mark the structure while all the cells are escaped in one go.
_NULL, _CELL_END, _ROW_END = b"\0N", b"\0,", b"\0;"


class DataRows(NamedTuple):
    """Whole DataRow messages, one after another."""

    data: bytes
    row_count: int
    """How many rows end here."""

    @property
    def text_size(self) -> int:
        """About how long `text` is."""
        cells = int.from_bytes(self.data[HEADER.size : _BEFORE_CELLS])
        framing = _BEFORE_CELLS + cells * INT32.size
        return len(self.data) - self.row_count * (framing - cells)

    def first(self, count: int) -> "DataRows":
        return DataRows(self.data[: self._length_of(count)], count)

    def text(self, start: int = 0, stop: int | None = None) -> bytes:
        """Those rows in COPY's text format."""
        data, position = self.data, self._length_of(start)
        (width,) = INT16.unpack_from(data, HEADER.size)
        read_length = INT32.unpack_from
        lines = []
        for _ in range(self.row_count)[start:stop]:
            position += _BEFORE_CELLS
            cells = []
            for _ in range(width):
                (length,) = read_length(data, position)
                position += 4
                if length < 0:
                    cells.append(_NULL)
                else:
                    cells.append(data[position : position + length])
                    position += length
            lines.append(_CELL_END.join(cells))
        marked = copy_text.escape(_ROW_END.join([*lines, b""]))
        return marked.replace(_CELL_END, b"\t").replace(_ROW_END, b"\n").replace(_NULL, copy_text.NULL)

    def lines(self) -> bytes:
        """For rows of one cell that is never NULL: each cell as it is, and a newline."""
        data, position = self.data, 0
        cells = []
        for _ in range(self.row_count):
            end = position + 1 + HEADER.unpack_from(data, position)[1]
            cells.append(data[position + _BEFORE_CELLS + INT32.size : end])
            position = end
        return b"\n".join([*cells, b""])

    def _length_of(self, count: int) -> int:
        position = 0
        for _ in range(min(count, self.row_count)):
            position += 1 + HEADER.unpack_from(self.data, position)[1]
        return position


class TextRows(NamedTuple):
    """What COPY sent, or a piece of a long row in COPY's text format. It may start and end within a row."""

    data: bytes
    row_count: int

    @property
    def text_size(self) -> int:
        return len(self.data)

    def first(self, count: int) -> "TextRows":
        return TextRows(self.text(0, count), count)

    def text(self, start: int = 0, stop: int | None = None) -> bytes:
        end = len(self.data) if stop is None or stop >= self.row_count else copy_text.length_of(self.data, stop)
        return self.data[copy_text.length_of(self.data, start) : end]

    def lines(self) -> bytes:
        return copy_text.unescape(self.data)


Rows = DataRows | TextRows
