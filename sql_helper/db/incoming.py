"""Cuts the bytes that PostgreSQL sends into messages, in bounded memory however long a message is."""

from collections import deque

from sql_helper.db.messages import BOUND, COPY_DATA, DATA_ROW, HEADER, INT16, INT32
from sql_helper.db.rows import DataRows, Rows, TextRows
from sql_helper.results import copy_text

LONG_ROW = 64 * 1024
"""A longer row is passed on in pieces."""
LONGEST_MESSAGE = 512 * 1024
"""The rest of any other message is dropped. Only an error or a notice can be longer."""

Message = tuple[int, bytes | Rows]
"""A kind and a body. Rows of either kind come as DATA_ROW, many at a time."""


class Splitter:
    def __init__(self) -> None:
        self.messages: deque[Message] = deque()
        self._held = b""
        self._long: _LongMessage | None = None

    def feed(self, packet: bytes) -> None:
        data = self._held + packet
        position = self._continue_long(data, 0) if self._long else 0
        size = len(data)
        while not self._long and position + HEADER.size <= size:
            kind, length = HEADER.unpack_from(data, position)
            body, end = position + HEADER.size, position + 1 + length
            if kind == BOUND:
                position = end  # there is one for every query, and it says nothing
            elif kind != DATA_ROW and kind != COPY_DATA:
                kept_end = end if length <= LONGEST_MESSAGE else body + LONGEST_MESSAGE - 4
                if kept_end > size:
                    break
                self.messages.append((kind, data[body:kept_end]))
                position = kept_end
                if kept_end < end:
                    self._long = _Dropped(end - kept_end)
                    position = self._continue_long(data, kept_end)
            elif length > LONG_ROW:
                self._long = _LongDataRow() if kind == DATA_ROW else _LongCopyRow(end - body)
                position = self._continue_long(data, body)
            elif end <= size:
                position = self._take_rows(data, position) if kind == DATA_ROW else self._take_copy(data, position)
            else:
                break
        self._held = data[position:]

    def _take_rows(self, data: bytes, start: int) -> int:
        position, count = start, 0
        size, read_header = len(data), HEADER.unpack_from
        while position + 5 <= size:
            kind, length = read_header(data, position)
            if kind != DATA_ROW or length > LONG_ROW or position + length >= size:
                break
            position += 1 + length
            count += 1
        self.messages.append((DATA_ROW, DataRows(data[start:position], count)))
        return position

    def _take_copy(self, data: bytes, position: int) -> int:
        lines = []
        size, read_header = len(data), HEADER.unpack_from
        while position + 5 <= size:
            kind, length = read_header(data, position)
            end = position + 1 + length
            if kind != COPY_DATA or end > size:
                break
            lines.append(data[position + 5 : end])
            position = end
        self.messages.append((DATA_ROW, TextRows(b"".join(lines), len(lines))))
        return position

    def _continue_long(self, data: bytes, position: int) -> int:
        assert self._long
        text, position = self._long.take(data, position)
        if text:
            self.messages.append((DATA_ROW, TextRows(text, row_count=int(self._long.is_done))))
        if self._long.is_done:
            self._long = None
        return position


class _LongCopyRow:
    def __init__(self, length: int) -> None:
        self._left = length

    @property
    def is_done(self) -> bool:
        return not self._left

    def take(self, data: bytes, position: int) -> tuple[bytes, int]:
        """The text of as much as has arrived, and the position after that."""
        piece = data[position : position + self._left]
        self._left -= len(piece)
        return piece, position + len(piece)


class _Dropped(_LongCopyRow):
    def take(self, data: bytes, position: int) -> tuple[bytes, int]:
        return b"", super().take(data, position)[1]


class _LongDataRow:
    """Rewrites the row in COPY's text format, which needs no lengths and so can be cut anywhere."""

    def __init__(self) -> None:
        self._cells_left: int | None = None
        self._bytes_left: int | None = None
        """Of the cell that is under way."""

    @property
    def is_done(self) -> bool:
        return self._cells_left == 0

    def take(self, data: bytes, position: int) -> tuple[bytes, int]:
        if self._cells_left is None:
            if position + INT16.size > len(data):
                return b"", position
            (self._cells_left,) = INT16.unpack_from(data, position)
            position += INT16.size
        pieces = []
        while self._cells_left:
            if self._bytes_left is None:
                if position + INT32.size > len(data):
                    break
                (length,) = INT32.unpack_from(data, position)
                position += INT32.size
                self._bytes_left = max(0, length)
                if length < 0:
                    pieces.append(copy_text.NULL)
            piece = data[position : position + self._bytes_left]
            pieces.append(copy_text.escape(piece))
            position += len(piece)
            self._bytes_left -= len(piece)
            if self._bytes_left:
                break
            self._bytes_left = None
            self._cells_left -= 1
            pieces.append(b"\t" if self._cells_left else b"\n")
        return b"".join(pieces), position


_LongMessage = _LongCopyRow | _LongDataRow
