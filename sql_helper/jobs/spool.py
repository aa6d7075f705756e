"""A result's rows as COPY text: in memory while they are few, then in a temporary file that has no name."""

import asyncio
import tempfile
import threading
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from sql_helper.errors import Code, Error
from sql_helper.results import copy_text

MEMORY_BYTES = 1024 * 1024


@dataclass(frozen=True)
class Quota:
    rows: float
    size: int
    advice: str
    """How to get what is left out."""


class Spool:
    def __init__(self, quota: Quota, reply_cap: int, make_room: Callable[[int], str | None]) -> None:
        """`make_room` is asked for more bytes before each write to disk, and names the limit if there are none."""
        self._quota, self._make_room = quota, make_room
        # No page can show more of a row than the cap. With room to spare, a page cuts every cell that was cut here.
        self._longest_row = 2 * reply_cap + 16384
        self._partial_row = b""
        self._chunks: list[bytes] = []  # those that are not in the file
        self._file: IO[bytes] | None = None
        self._file_lock = threading.Lock()
        self._closed = False
        self._first_rows, self._offsets = [0], [0]  # where each chunk starts
        self.rows = self.size = self.memory = 0
        self.left_out: str | None = None

    async def add(self, chunk: bytes) -> None:
        if self.left_out:
            return
        chunk = self._partial_row + chunk
        end = chunk.rfind(b"\n") + 1
        self._partial_row = self._shrink(chunk[end:])
        if end:
            self._keep(chunk[:end])
        if self.memory > MEMORY_BYTES:
            await self._spill()

    async def seal(self) -> None:
        """No more rows will come."""
        self._partial_row = b""
        if self._file and self._chunks:
            await self._spill()

    async def read(self, offset: int, max_rows: int, size: int) -> bytes:
        """Whole rows from `offset` on: up to `max_rows`, and enough to fill `size` bytes."""
        if offset >= self.rows:
            return b""
        first = bisect_right(self._first_rows, offset) - 1
        last = min(
            bisect_right(self._first_rows, offset + max_rows - 1),
            bisect_right(self._offsets, self._offsets[first + 1] + size),
            len(self._offsets) - 1,
        )
        if self._file:
            data = await asyncio.to_thread(self._read_file, self._offsets[first], self._offsets[last])
        else:
            data = b"".join(self._chunks[first:last])
        data = data[_length_of_rows(data, offset - self._first_rows[first]) :]
        return data[: _length_of_rows(data, max_rows)] if self._first_rows[last] - offset > max_rows else data

    def close(self) -> None:
        self._closed, self._chunks = True, []
        if self._file:
            # Freeing a large file takes a while, and a page may still be reading it.
            asyncio.get_running_loop().run_in_executor(None, self._close_file)

    def _shrink(self, row: bytes) -> bytes:
        if len(row) <= 2 * self._longest_row:
            return row
        cells = row.split(b"\t")
        length = copy_text.level(cells, self._longest_row)
        return b"\t".join(cell[:length] for cell in cells)

    def _keep(self, rows: bytes) -> None:
        count = rows.count(b"\n")
        if self.rows + count > self._quota.rows:
            count = int(self._quota.rows) - self.rows
            rows = rows[: _length_of_rows(rows, count)]
            self._stop(f"{self._quota.rows:,} rows")
        if self.size + len(rows) > self._quota.size:
            # The first row is kept whatever its size: a result must have something to show.
            end = rows.rfind(b"\n", 0, max(0, self._quota.size - self.size)) + 1
            end = end or (0 if self.rows else rows.index(b"\n") + 1)
            if end < len(rows):
                rows, count = rows[:end], rows.count(b"\n", 0, end)
                self._stop(size_in_words(self._quota.size))
        if count:
            self._chunks.append(rows)
            self.memory += len(rows)
            self.rows += count
            self.size += len(rows)
            self._first_rows.append(self.rows)
            self._offsets.append(self.size)

    def _stop(self, limit: str) -> None:
        self.left_out = f"later rows were not kept: the limit is {limit}; {self._quota.advice}"

    async def _spill(self) -> None:
        chunks, self._chunks, self.memory = self._chunks, [], 0
        try:
            await asyncio.to_thread(self._write_file, chunks)
        except OSError as failure:
            raise Error(
                Code.DISK_ERROR,
                f"the rows could not be kept in a temporary file: {failure.strerror}",
                next_step="Select fewer rows, or have the server's owner free space or set TMPDIR to a larger disk.",
            ) from None
        if limit := self._make_room(MEMORY_BYTES):
            self._stop(limit)

    def _write_file(self, chunks: list[bytes]) -> None:
        with self._file_lock:
            if not self._closed:
                # Private, and unlinked from the start, so that it is gone even after kill -9.
                self._file = self._file or tempfile.TemporaryFile(prefix="sql-helper-")  # noqa: SIM115
                self._file.writelines(chunks)
                self._file.flush()

    def _read_file(self, start: int, end: int) -> bytes:
        with self._file_lock:
            if not self._file or self._file.closed:
                raise Error(Code.UNKNOWN_TASK, "this result has just expired", next_step="Run the query again.")
            self._file.seek(start)
            return self._file.read(end - start)

    def _close_file(self) -> None:
        with self._file_lock, suppress(OSError):  # closing tries a failed write again
            if self._file:
                self._file.close()


def size_in_words(size: int) -> str:
    return f"{size >> 30} GiB" if size >= 1 << 30 else f"{size / 1e6:g} MB"


def _length_of_rows(data: bytes, count: int) -> int:
    return len(data) - len(data.split(b"\n", count)[-1]) if count else 0
