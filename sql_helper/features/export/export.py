"""export_query: streams a read into a file."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from sql_helper.answers.reads import ReadCheck
from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.export.csv_file import CsvFile
from sql_helper.features.export.destination import Destination, check_name
from sql_helper.features.export.file import ExportFile, Row
from sql_helper.features.export.json_lines import JsonLinesFile
from sql_helper.features.export.source import Source, wrappable_query
from sql_helper.features.export.typed_file import ParquetFile, WorkbookFile
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import describing, in_thread_if_long, running, send_read, send_wrapped
from sql_helper.jobs.schema import with_advice
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.reply import Reply, status_size
from sql_helper.sql.binding import Binding
from sql_helper.sql.reads import Read, parse_read
from sql_helper.sql.statement import Params
from sql_helper.text.wording import shorten

_FORMATS: dict[str, type[ExportFile]] = {
    ".xlsx": WorkbookFile,
    ".parquet": ParquetFile,
    ".csv": CsvFile,
    ".jsonl": JsonLinesFile,
}
_TIME_ZONE = own("SELECT pg_catalog.current_setting('TimeZone')")
_FIRST_ROWS = 5
_FIRST_ROWS_BYTES = 3000
_LAST_STATUS_BYTES = 80


async def export_query(call: Call, sql: str, file_name: str, params: Params = ()) -> Reply:
    check_name(file_name, list(_FORMATS))
    file_format = _FORMATS[Path(file_name).suffix.lower()]
    file_format.check_installed()
    read = await in_thread_if_long(sql, lambda: parse_read(sql, params))
    folder = call.database.settings.export_dir
    assert folder
    if call.account:
        folder /= call.account.folder_name

    async def work(job: Job) -> Reply:
        destination = Destination(folder, file_name)
        try:
            reply = await _export(job, read, file_format, destination, call.registry.capacity.export_bytes)
            job.refuse_to_stop()
            await asyncio.to_thread(destination.publish)
        except OSError as failure:
            raise destination.explain(failure) from None
        except Error as error:
            raise await with_advice(job, error, read.statement) from None
        finally:
            await asyncio.to_thread(destination.clean_up)
        return reply

    return await call.run(work, is_long=True)


async def _export(
    job: Job, read: Read, file_format: type[ExportFile], destination: Destination, most_bytes: int
) -> Reply:
    check = ReadCheck(job, read)
    file = None
    try:
        async with borrow(job, Purpose.READ, job.database.limits(Lane.LONG)) as session:
            source = await _describe(job, session, read, check)
            # Not in a thread: a cancel that came meanwhile would leave a folder that nobody knows of.
            destination.prepare()
            file = file_format(job, source, destination.draft, most_bytes)
            answer = await send_wrapped(session, *await file.start(session))
        notes = await file.finish()
    finally:
        if file:
            await file.stop()
    cap = job.database.settings.max_reply_bytes
    status = [f"exported {answer.count} rows, {destination.draft.stat().st_size} bytes, to {destination.path}", *notes]
    if check.is_needed(answer.count):
        names = [column.name for column in source.columns]
        status += await check.status_lines(names, answer.count, file.first_rows())
    status += answer.notices.lines(cap)
    return _with_first_rows(status, source.columns, file.first_rows(), answer.count, cap)


async def _describe(job: Job, session: Session, read: Read, check: ReadCheck) -> Source:
    """Has the guard judge the read, and learns its columns."""

    def steps(binding: Binding) -> list[Query]:
        # What cannot be wrapped in another query has to be run now.
        statement = describing(binding) if read.can_be_wrapped else running(binding)
        return [statement, _TIME_ZONE]

    sent = await send_read(job.database, session, read, steps, last=False, rider=check)
    if not sent.columns:
        raise Error(Code.INVALID_ARGUMENT, "the query has no columns to export")
    [[time_zone]] = sent.answers[-1].records
    return Source(wrappable_query(read, sent), sent.columns, time_zone)


def _with_first_rows(status: list[str], columns: Sequence[Column], rows: Iterable[Row], count: int, cap: int) -> Reply:
    room = min(_FIRST_ROWS_BYTES, cap - status_size(status) - _LAST_STATUS_BYTES)
    lines = [shorten(copy_text.header(tuple(columns)), max(10, room))]
    for row in islice(rows, _FIRST_ROWS):
        line = copy_text.line(row)
        if len("\n".join([*lines, line]).encode()) > room:
            break
        lines.append(line)
    shown = len(lines) - 1
    if shown:
        status.append(f"rows 1-{shown} of {count}")
    elif count:
        status.append("its rows are too long to show")
    return Reply(status, lines)
