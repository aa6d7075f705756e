"""export_query: streams a read into a file. PostgreSQL writes the file's lines."""

import asyncio
from collections.abc import Sequence
from itertools import islice

from sql_helper.answers.reads import ReadCheck
from sql_helper.db.limits import Lane
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.export.destination import Destination, check_name
from sql_helper.features.export.file import ExportFile, Format
from sql_helper.features.export.json_lines import JsonLines
from sql_helper.features.export.spreadsheet import Spreadsheet
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import Sent, copying, describing, in_thread_if_long, running, send_read, send_wrapped
from sql_helper.jobs.schema import with_advice
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.reply import Reply, status_size
from sql_helper.sql.binding import Binding
from sql_helper.sql.reads import Read, parse_read
from sql_helper.sql.statement import Params
from sql_helper.text.wording import shorten

_FORMATS: dict[str, type[Format]] = {".csv": Spreadsheet, ".jsonl": JsonLines}
_FIRST_ROWS = 5
_FIRST_ROWS_BYTES = 3000


async def export_query(call: Call, sql: str, file_name: str, params: Params = ()) -> Reply:
    check_name(file_name, list(_FORMATS))
    read = await in_thread_if_long(sql, lambda: parse_read(sql, params))
    folder = call.database.settings.export_dir
    assert folder
    if call.account:
        folder /= call.account.folder_name

    async def work(job: Job) -> Reply:
        destination = Destination(folder, file_name)
        try:
            reply = await _export(job, read, destination, call.registry.capacity.export_bytes)
            job.refuse_to_stop()
            await asyncio.to_thread(destination.publish)
        except OSError as failure:
            raise destination.explain(failure) from None
        except Error as error:
            raise await with_advice(job, error, read.statement) from None
        finally:
            await asyncio.to_thread(destination.discard)
        return reply

    return await call.run(work, is_long=True)


async def _export(job: Job, read: Read, destination: Destination, most_bytes: int) -> Reply:
    def learn_columns(binding: Binding) -> list[Query]:
        # What cannot be wrapped in another query has to be run now.
        return [describing(binding) if read.can_be_wrapped else running(binding)]

    check = ReadCheck(job, read)
    async with borrow(job, Purpose.READ, job.database.limits(Lane.LONG)) as session:
        sent = await send_read(job.database, session, read, learn_columns, last=False, rider=check)
        if not sent.columns:
            raise Error(Code.INVALID_ARGUMENT, "the query has no columns to export")
        file_format = _FORMATS[destination.path.suffix.lower()](sent.columns)
        file = ExportFile(job, destination, file_format, most_bytes)
        await file.open()
        answer = await _stream(session, _source(read, sent), sent.columns, file)
    await file.flush()
    cap = job.database.settings.max_reply_bytes
    status = [f"exported {answer.count} rows, {job.bytes_written} bytes, to {destination.path}"]
    status += filter(None, [file_format.note()])
    if check.is_needed(answer.count):
        first_rows = file_format.first_rows(file.head.decode(errors="ignore"))
        status += await check.status_lines([column.name for column in sent.columns], answer.count, first_rows)
    status += answer.notices.lines(cap)
    return _with_first_rows(status, sent.columns, file, answer.count, cap)


def _source(read: Read, sent: Sent) -> Query:
    """A query that gives the read's rows, and can be wrapped."""
    if read.can_be_wrapped:
        return running(sent.binding)
    text = b"".join(rows.text() for rows in sent.answers[0].rows).decode()
    rows = [copy_text.cells(line) for line in text.split("\n")[:-1]]
    arrays = ", ".join(f"pg_catalog.unnest(${number}::text[])" for number, _ in enumerate(sent.columns, 1))
    return own(f"SELECT {arrays}", *zip(*rows, strict=True))


async def _stream(session: Session, source: Query, columns: Sequence[Column], file: ExportFile) -> Answer:
    aliases = [f"c{number}" for number in range(len(columns))]
    rows = f"SELECT * FROM ({source.sql}) AS q ({', '.join(aliases)})"
    copy_options = None if source.values else file.format.copy_options(aliases)
    if copy_options:
        file.gets_copy_text = True
        queries = copying(rows, file, copy_options)
    else:
        # OFFSET keeps each cell from being computed once for each mention of it.
        lines = f"SELECT {file.format.line([f'q.{alias}' for alias in aliases])} FROM ({rows} OFFSET 0) AS q"
        queries = [Query(lines, source.values, source.types, sink=file)]
    return await send_wrapped(session, *queries)


def _with_first_rows(status: list[str], columns: Sequence[Column], file: ExportFile, count: int, cap: int) -> Reply:
    room = min(_FIRST_ROWS_BYTES, cap - status_size(status) - 80)
    lines = [shorten(copy_text.header(tuple(columns)), max(10, room))]
    for row in islice(file.format.first_rows(file.head.decode(errors="ignore")), _FIRST_ROWS):
        line = copy_text.line(row)
        if len("\n".join([*lines, line]).encode()) > room:
            break
        lines.append(line)
    shown = len(lines) - 1
    if count:
        status.append(f"rows 1-{shown} of {count}" if shown else "its rows are too long to show")
    return Reply(status, lines)
