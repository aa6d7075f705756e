"""The one place where a result's rows are kept: in memory while they are few, then in a file that has no name."""

import asyncio
import tempfile
import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, NamedTuple

from sql_helper.db.rows import Rows, TextRows
from sql_helper.errors import Code, Error
from sql_helper.results import copy_text
from sql_helper.text.wording import MB, size

MEMORY_BYTES = 2 * MB
_TOO_LITTLE_TO_MOVE = 64 * 1024

MakeRoom = Callable[[int], str | None]
"""Is asked for so many more bytes. Gives the limit that is in the way, if one is."""


@dataclass(frozen=True)
class Quota:
    rows: float
    text_bytes: int
    advice: str = ""
    """How to get what is left out."""
    whole_row_bytes: int = 0
    """Rows up to this long are kept whole, even if no reply could show them."""


class _Chunk(NamedTuple):
    """Some whole rows, just as they arrived."""

    first_row: int
    rows: int
    start: int
    end: int
    """Where they are among all the bytes that are kept."""
    form: type[Rows]


class Spool:
    def __init__(self, quota: Quota, reply_cap: int, make_room: MakeRoom) -> None:
        self._quota = quota
        self._make_room = make_room
        # No page can show more of a row than the cap. With room to spare, a page cuts every cell that was cut here.
        self._longest_row = 2 * max(reply_cap, quota.whole_row_bytes) + 16384
        self._partial_row = bytearray()
        self._text_bytes = 0
        self._chunks: list[_Chunk] = []
        self._in_memory: list[bytes] = []
        """The data of the last chunks, which are not in the file."""
        self._file: _File | None = None
        self.rows = 0
        self.size = 0
        self.memory = 0
        self.left_out: str | None = None

    async def add(self, rows: Rows) -> bool:
        """Tells whether there is room for more."""
        whole = self._join_pieces(rows) if isinstance(rows, TextRows) else rows
        if whole.row_count and not self.left_out:
            self._keep(self._within_quota(whole))
        if self.memory > MEMORY_BYTES:
            await self._spill()
            limit_in_the_way = self._make_room(MEMORY_BYTES)
            if limit_in_the_way:
                self._stop(limit_in_the_way)
        return not self.left_out

    async def seal(self) -> None:
        """No more rows will come."""
        self._partial_row.clear()
        if self._file and self._in_memory:
            await self._spill()

    async def leave_memory(self) -> None:
        """For a result that cannot be dropped to make room. If the disk is full, it stays where it is."""
        if self._in_memory and not self._file and self.memory > _TOO_LITTLE_TO_MOVE:
            file = _File()
            try:
                await file.append(self._in_memory)
            except Error:
                file.close()
            else:
                self._file, self._in_memory, self.memory = file, [], 0

    async def read(self, offset: int, max_rows: int, enough_bytes: int) -> bytes:
        """Whole rows from `offset` on, as COPY text. They stop at `max_rows`, or some way past `enough_bytes`."""
        texts = []
        end = min(offset + max_rows, self.rows)
        place = bisect_right(self._chunks, offset, key=lambda chunk: chunk.first_row) - 1
        while offset < end and enough_bytes > 0:
            chunk = self._chunks[place]
            data = await self._file.read(chunk.start, chunk.end) if self._file else self._in_memory[place]
            texts.append(chunk.form(data, chunk.rows).text(offset - chunk.first_row, end - chunk.first_row))
            enough_bytes -= len(texts[-1])
            offset = chunk.first_row + chunk.rows
            place += 1
        return b"".join(texts)

    def close(self) -> None:
        self._in_memory = []
        if self._file:
            self._file.close()

    def _join_pieces(self, piece: TextRows) -> TextRows:
        """The rows that this piece completes."""
        end = piece.data.rfind(b"\n") + 1
        whole = b""
        if end:
            whole = bytes(self._partial_row) + piece.data[:end]
            self._partial_row.clear()
        self._partial_row += piece.data[end:]
        if len(self._partial_row) > 2 * self._longest_row:
            cells = bytes(self._partial_row).split(b"\t")
            length = copy_text.longest_cell_that_fits(cells, self._longest_row)
            self._partial_row = bytearray(b"\t".join(cell[:length] for cell in cells))
        return TextRows(whole, piece.row_count)

    def _within_quota(self, rows: Rows) -> Rows:
        rows_left = self._quota.rows - self.rows
        bytes_left = self._quota.text_bytes - self._text_bytes
        if rows.row_count > rows_left:
            rows = rows.first(int(rows_left))
            self._stop(f"{self._quota.rows:,} rows")
        if rows.row_count and rows.text_size > bytes_left:
            text = rows.text()
            end = text.rfind(b"\n", 0, max(0, bytes_left)) + 1
            if not end and not self.rows:
                end = text.index(b"\n") + 1  # a result must have something to show
            if end < len(text):
                self._stop(size(self._quota.text_bytes))
            rows = TextRows(text[:end], text.count(b"\n", 0, end))
        return rows

    def _keep(self, rows: Rows) -> None:
        if rows.row_count:
            self._chunks.append(_Chunk(self.rows, rows.row_count, self.size, self.size + len(rows.data), type(rows)))
            self._in_memory.append(rows.data)
            self._text_bytes += rows.text_size
            self.rows += rows.row_count
            self.size += len(rows.data)
            self.memory += len(rows.data)

    def _stop(self, limit: str) -> None:
        self.left_out = f"later rows were not kept: the limit is {limit}; {self._quota.advice}"

    async def _spill(self) -> None:
        waiting, self._in_memory = self._in_memory, []
        self.memory = 0
        self._file = self._file or _File()
        await self._file.append(waiting)


class _File:
    """Its work is done in threads, so that a slow disk holds up no other call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._is_closed = False

    async def append(self, pieces: Sequence[bytes]) -> None:
        try:
            await asyncio.to_thread(self._append, pieces)
        except OSError as failure:
            raise Error(
                Code.DISK_ERROR,
                f"the rows could not be kept in a temporary file: {failure.strerror}",
                next_step="Select fewer rows, or have the server's owner free space or set TMPDIR to a larger disk.",
            ) from None

    async def read(self, start: int, end: int) -> bytes:
        return await asyncio.to_thread(self._read, start, end)

    def close(self) -> None:
        self._is_closed = True
        # Freeing a large file takes a while, and a page may still be reading it.
        asyncio.get_running_loop().run_in_executor(None, self._close)

    def _append(self, pieces: Sequence[bytes]) -> None:
        with self._lock:
            if not self._is_closed:
                # Private, and unlinked from the start, so that it is gone even after kill -9.
                self._file = self._file or tempfile.TemporaryFile(prefix="sql-helper-")  # noqa: SIM115
                self._file.writelines(pieces)
                self._file.flush()

    def _read(self, start: int, end: int) -> bytes:
        with self._lock:
            if self._is_closed or not self._file:
                raise expired()
            self._file.seek(start)
            return self._file.read(end - start)

    def _close(self) -> None:
        with self._lock, suppress(OSError):  # closing tries a failed write again
            if self._file:
                self._file.close()


def expired() -> Error:
    return Error(Code.UNKNOWN_TASK, "this result has just expired", next_step="Run the query again.")
