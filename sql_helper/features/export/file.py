"""The sink of an export. While it writes, no more rows are read, so PostgreSQL waits for the disk."""

import asyncio

from sql_helper.db.rows import Rows
from sql_helper.errors import Code, Error
from sql_helper.features.export.destination import Destination
from sql_helper.features.export.json_lines import JsonLines
from sql_helper.features.export.spreadsheet import Spreadsheet
from sql_helper.jobs.job import Job
from sql_helper.text.wording import MB, size

Format = Spreadsheet | JsonLines

_BATCH_BYTES = MB
_HEAD_BYTES = 64 * 1024


class ExportFile:
    def __init__(self, job: Job, destination: Destination, file_format: Format, most_bytes: int) -> None:
        self._job = job
        self._destination = destination
        self._most_bytes = most_bytes
        self._batch: list[bytes] = []
        self._batched = 0
        self.format = file_format
        self.gets_copy_text = False
        """Otherwise it gets rows whose one cell is a line."""
        self.head = b""

    async def open(self) -> None:
        # Not in a thread: a cancel that came meanwhile would leave a file that nobody knows of.
        self._destination.open()
        await self._write(self.format.start())

    async def add(self, rows: Rows) -> bool:
        self._batch.append(rows.data if self.gets_copy_text else rows.lines())
        self._batched += len(rows.data)
        if self._batched >= _BATCH_BYTES:
            await self.flush()
        return True

    async def flush(self) -> None:
        data = self.format.convert(b"".join(self._batch))
        self._batch, self._batched = [], 0
        self.head += data[: _HEAD_BYTES - len(self.head)]
        await self._write(data)

    async def _write(self, data: bytes) -> None:
        self._job.bytes_written += len(data)
        if self._job.bytes_written > self._most_bytes:
            raise Error(
                Code.TOO_LARGE,
                f"the export passed {size(self._most_bytes)}, and no file was left",
                next_step="Select fewer columns, or export it in parts.",
            )
        await asyncio.to_thread(self._destination.write, data)
