"""The formats whose cells have types. The rows go to disk as COPY's text, and a program in `writers` follows behind.

In a process of its own, a writer blocks no other call, can be stopped at once, and gives its memory back. Nor does
the transaction wait for it.
"""

import asyncio
import json
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import ClassVar

from sql_helper.catalog.files import sql_file
from sql_helper.db.limits import Lane
from sql_helper.db.query import Query, own, set_up
from sql_helper.db.rows import Rows
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.export import writers
from sql_helper.features.export.file import ExportFile, Row
from sql_helper.features.export.source import Source
from sql_helper.features.export.writers.order import SHEET_ROWS, Field, Order
from sql_helper.jobs.job import Job
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.text.wording import duration

# The forms that the writers read. The order of day and month in the query's own dates is not changed by this.
_OUTPUT_FORMS = set_up("SET LOCAL DateStyle = ISO"), set_up("SET LOCAL bytea_output = hex")
# The text of money depends on a locale.
_CASTS = {"money": "numeric", "money[]": "numeric[]"}
# Arrow's own allocator keeps more of what has been freed.
_LEAN_ARROW = {"ARROW_DEFAULT_MEMORY_POOL": "system"}


class TypedFile(ExportFile):
    writer: ClassVar[str]

    def __init__(self, job: Job, source: Source, path: Path, most_bytes: int) -> None:
        super().__init__(job, source, path.with_name("rows"), most_bytes)
        self._draft = path
        self._process: asyncio.subprocess.Process | None = None

    async def start(self, session: Session) -> list[Query]:
        source = self._source
        order = Order(str(self._path), str(self._draft), await _fields(session, source.columns), source.time_zone)
        self._path.touch()
        command = sys.executable, "-P", "-m", f"{writers.__name__}.{self.writer}"
        self._process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=os.environ | _LEAN_ARROW
        )
        self._tell(json.dumps(order))
        cells = [_cast(cell, column) for cell, column in zip(source.cells, source.columns, strict=True)]
        queries = source.copy(cells, self) if source.can_be_copied else source.select(cells, self)
        return [*_OUTPUT_FORMS, *queries]

    async def finish(self) -> list[str]:
        await super().finish()
        seconds = self._job.database.limits(Lane.LONG).statement.seconds
        self._job.waits_for = "the file to be written"
        try:
            async with asyncio.timeout(seconds):
                return await self._outcome()
        except TimeoutError:
            raise Error(
                Code.TIMEOUT,
                f"the file was not written in {duration(seconds)}, and none was left",
                next_step="Export fewer rows, or use .csv.",
            ) from None

    async def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()

    def _text_of(self, rows: Rows) -> bytes:
        return rows.text()

    def _parse(self, head: str) -> Iterator[Row]:
        return iter(copy_text.rows(head))

    async def _write_rows(self, data: bytes) -> None:
        assert self._process
        await super()._write_rows(data)
        if self._process.returncode is not None:
            await self._outcome()  # it ends early only when it has failed
        if b"\n" in data:
            unfinished_row = len(data) - 1 - data.rindex(b"\n")
            self._tell(str(self._job.bytes_written - unfinished_row))

    def _tell(self, line: str) -> None:
        assert self._process and self._process.stdin
        if not self._process.stdin.is_closing():
            self._process.stdin.write(f"{line}\n".encode())

    async def _outcome(self) -> list[str]:
        """The writer's notes. Raises its failure."""
        assert self._process and self._process.stdin and self._process.stdout
        self._process.stdin.close()
        output = await self._process.stdout.read()
        status = await self._process.wait()
        if status:
            raise Error(
                Code.INTERNAL_ERROR,
                f"the {self.writer} writer ended with status {status}, and no file was left",
                next_step="Use .csv or .jsonl.",
            )
        match json.loads(output):
            case {"disk_error": cause}:
                raise OSError(None, cause)
            case {"code": code, "message": message, "next_step": next_step}:
                raise Error(Code(code), message, next_step=next_step)
            case outcome:
                return list(outcome["notes"])


class WorkbookFile(TypedFile):
    writer = "workbook"

    async def add(self, rows: Rows) -> bool:
        if self._row_count + rows.row_count > SHEET_ROWS:
            raise Error(
                Code.TOO_LARGE,
                f"a sheet holds {SHEET_ROWS:,} rows under its header, and the result has more; no file was left",
                next_step="Export it as .parquet or .csv, or in parts.",
            )
        return await super().add(rows)


class ParquetFile(TypedFile):
    writer = "parquet"

    @classmethod
    def check_installed(cls) -> None:
        if not find_spec("pyarrow"):
            raise Error(
                Code.INVALID_ARGUMENT,
                ".parquet needs the parquet extra, which is not installed",
                next_step="Use .jsonl, which is exact too. Or have the server's owner install it: "
                'uvx --from "sql-helper[parquet] @ <path or git URL>" sql-helper.',
            )


def _cast(cell: str, column: Column) -> str:
    if column.is_one_of(*_CASTS):
        return f"{cell}::pg_catalog.{_CASTS[column.type]}"
    return cell


async def _fields(session: Session, columns: Sequence[Column]) -> list[Field]:
    """PostgreSQL describes a domain by its base type, but an array of one takes a round trip."""
    users_arrays = [column.oid for column in columns if not column.is_built_in and column.type.endswith("[]")]
    elements = {}
    if users_arrays:
        [answer] = await session.send(*session.as_catalog(own(sql_file(__package__, "array_elements"), users_arrays)))
        elements = {oid: (name, modifier) for oid, name, modifier in answer.records}
    fields = []
    for column in columns:
        if column.is_built_in:
            fields.append(Field(column.name, _CASTS.get(column.type, column.type), column.modifier))
        elif column.oid in elements:
            element, modifier = elements[column.oid]
            fields.append(Field(column.name, f"{element}[]", modifier))
        else:
            fields.append(Field(column.name, "text"))
    return fields
