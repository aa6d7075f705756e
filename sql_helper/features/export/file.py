"""What every format shares: it is the sink of an export. While it writes, PostgreSQL waits for the disk."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from sql_helper.db.query import Query
from sql_helper.db.rows import Rows
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.export.source import Source
from sql_helper.jobs.job import Job
from sql_helper.text.wording import MB, size

Row = list[str | None]

_BATCH_BYTES = MB
_HEAD_BYTES = 64 * 1024


class ExportFile(ABC):
    def __init__(self, job: Job, source: Source, path: Path, most_bytes: int) -> None:
        self._job = job
        self._source = source
        self._path = path
        self._most_bytes = most_bytes
        self._batch: list[bytes] = []
        self._batch_bytes = 0
        self._head = b""
        self._row_count = 0

    @classmethod  # noqa: B027
    def check_installed(cls) -> None:
        """Raises if the format needs an extra that is missing."""

    @abstractmethod
    async def start(self, session: Session) -> list[Query]:
        """Begins the file, and gives the queries that send it its rows."""

    async def add(self, rows: Rows) -> bool:
        self._batch.append(self._text_of(rows))
        self._batch_bytes += len(rows.data)
        self._row_count += rows.row_count
        if self._batch_bytes >= _BATCH_BYTES:
            await self._flush()
        return True

    async def finish(self) -> list[str]:
        """Completes the file, and gives what its reader should know."""
        await self._flush()
        return []

    async def stop(self) -> None:  # noqa: B027
        """Ends any work that is still going on."""

    def first_rows(self) -> Iterator[Row]:
        return self._parse(self._head.decode(errors="ignore"))

    @abstractmethod
    def _text_of(self, rows: Rows) -> bytes: ...

    @abstractmethod
    def _parse(self, head: str) -> Iterator[Row]:
        """The whole rows in the start of what was written."""

    async def _flush(self) -> None:
        data = b"".join(self._batch)
        self._batch, self._batch_bytes = [], 0
        await self._write_rows(data)

    async def _write_rows(self, data: bytes) -> None:
        self._head += data[: _HEAD_BYTES - len(self._head)]
        await self._write(data)

    async def _write(self, data: bytes) -> None:
        self._job.bytes_written += len(data)
        if self._job.bytes_written > self._most_bytes:
            raise Error(
                Code.TOO_LARGE,
                f"the export passed {size(self._most_bytes)}, and no file was left",
                next_step="Select fewer columns, or export it in parts.",
            )
        writing = asyncio.create_task(asyncio.to_thread(_append, self._path, data))
        try:
            await asyncio.shield(writing)
        finally:
            # A thread cannot be cancelled, and must be done with the file before that is removed.
            await writing


def _append(path: Path, data: bytes) -> None:
    with path.open("ab") as file:
        file.write(data)
