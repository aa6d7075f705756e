"""export_query: streams a read into a file."""

import asyncio
from itertools import islice

from sql_helper.db.limits import Lane
from sql_helper.errors import Code, Error, shorten
from sql_helper.features.export.destination import Destination, check_name
from sql_helper.features.export.json_lines import JsonLines
from sql_helper.features.export.spreadsheet import Spreadsheet
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import Cursor, opened, parse_read
from sql_helper.jobs.spool import size_in_words
from sql_helper.results import copy_text
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Params

_FORMATS: dict[str, type[Spreadsheet | JsonLines]] = {".csv": Spreadsheet, ".jsonl": JsonLines}
_BATCH_BYTES = 1 << 20
_HEAD_BYTES = 64 * 1024
_FIRST_ROWS = 5
_FIRST_ROWS_BYTES = 3000


async def export_query(call: Call, sql: str, file_name: str, params: Params = ()) -> Reply:
    check_name(file_name, list(_FORMATS))
    read, folder = await parse_read(sql, params), call.database.settings.export_dir
    assert folder

    async def work(job: Job) -> Reply:
        destination = Destination(folder, file_name)
        try:
            async with opened(job, read, call.database.limits(Lane.LONG)) as cursor:
                export = _Export(job, cursor, destination, call.registry.capacity.export_bytes)
                rows = await export.run()
            job.refuse_to_stop()
            await asyncio.to_thread(destination.publish)
        except OSError as failure:
            raise destination.explain(failure) from None
        finally:
            await asyncio.to_thread(destination.discard)
        return export.reply(rows)

    return await call.run(work, long=True)


class _Export:
    def __init__(self, job: Job, cursor: Cursor, destination: Destination, most_bytes: int) -> None:
        if not cursor.columns:
            raise Error(Code.INVALID_ARGUMENT, "the query has no columns to export")
        self._job, self._cursor, self._destination, self._most_bytes = job, cursor, destination, most_bytes
        self._format = _FORMATS[destination.path.suffix.lower()](cursor.columns)
        self._batch: list[bytes] = []
        self._batched = 0
        self._head = b""
        self._failure: Exception | None = None

    async def run(self) -> int:
        sql, options = self._format.query(await self._cursor.as_query())
        # Not in a thread: a cancel that came meanwhile would leave a file that nobody knows of.
        self._destination.open()
        await self._write(self._format.start())
        try:
            rows = await self._cursor.session.copy(sql, self._sink, **options)
        except asyncio.CancelledError:
            if not self._failure:
                raise
        if self._failure:
            raise self._failure
        await self._flush()
        return rows

    def reply(self, rows: int) -> Reply:
        status = f"exported {rows} rows, {self._job.bytes_written} bytes, to {self._destination.path}"
        if isinstance(self._format, Spreadsheet):
            status += f"\n{self._format.escaped} cells escaped with a leading ' so that no spreadsheet runs them"
            status += "; UTF-8 with a byte-order mark, as Excel needs"
        room = min(_FIRST_ROWS_BYTES, self._job.database.settings.max_reply_bytes - len(status.encode()) - 80)
        header, shown = copy_text.header(self._cursor.columns), list[str]()
        for row in islice(self._format.first_rows(self._head.decode(errors="ignore")), _FIRST_ROWS):
            if len("\n".join([header, *shown, line := copy_text.line(row)]).encode()) > room:
                break
            shown.append(line)
        if rows:
            status += f"\nrows 1-{len(shown)} of {rows}" if shown else "\nits rows are too long to show"
        return Reply("\n".join([status, "", shorten(header, max(10, room)), *shown]))

    async def _sink(self, chunk: bytes) -> None:
        if self._failure:
            return
        self._batch.append(chunk)
        self._batched += len(chunk)
        if self._batched >= _BATCH_BYTES:
            try:
                await self._flush()
            except (OSError, Error) as failure:
                # Raised here, it could leave the driver waiting for ever. Stopping the job stops the statement.
                self._failure = failure
                self._job.stop()

    async def _flush(self) -> None:
        data = self._format.convert(b"".join(self._batch))
        self._batch, self._batched = [], 0
        self._head += data[: _HEAD_BYTES - len(self._head)]
        await self._write(data)

    async def _write(self, data: bytes) -> None:
        self._job.bytes_written += len(data)
        if self._job.bytes_written > self._most_bytes:
            raise Error(
                Code.TOO_LARGE,
                f"the export passed {size_in_words(self._most_bytes)}, and no file was left",
                next_step="Select fewer columns, or export it in parts.",
            )
        await asyncio.to_thread(self._destination.write, data)
