"""CSV for spreadsheets. PostgreSQL writes it, with every cell that may hold text in quotes."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property

from sql_helper.db.query import Query
from sql_helper.db.rows import Rows
from sql_helper.db.session import Session
from sql_helper.features.export.file import ExportFile, Row
from sql_helper.features.export.formulas import FormulaEscaper
from sql_helper.features.export.source import Source
from sql_helper.features.export.writers.order import SHEET_ROWS
from sql_helper.results.copy_text import Column
from sql_helper.sql import quote

_NEVER_TEXT = (
    *("int2", "int4", "int8", "float4", "float8", "numeric", "bool", "uuid"),
    *("date", "timestamp", "timestamptz", "time", "timetz", "interval"),
)
_FIELD = re.compile(r'(?:"(?P<quoted>(?:[^"]|"")*)"|(?P<bare>[^,\n"]*))(?P<end>[,\n])')


class CsvFile(ExportFile):
    @cached_property
    def _escaper(self) -> FormulaEscaper:
        return FormulaEscaper()

    async def start(self, session: Session) -> list[Query]:
        source = self._source
        header = ",".join('"' + column.name.replace('"', '""') + '"' for column in source.columns)
        # Without the byte-order mark, Excel reads the file in the system's own encoding.
        await self._write(codecs.BOM_UTF8 + self._escaper.escape(header.encode() + b"\n"))
        if source.can_be_copied:
            return source.copy(source.cells, self, _copy_options(source))
        return source.select([_line(source)], self)

    async def finish(self) -> list[str]:
        await super().finish()
        escaped = f"{self._escaper.escaped} cells escaped with a leading ' so that no spreadsheet runs them"
        if self._escaper.escaped:
            escaped += " (.xlsx and .parquet keep them as they are)"
        notes = [f"{escaped}; UTF-8 with a byte-order mark, as Excel needs"]
        if self._row_count > SHEET_ROWS:
            notes.append(f"a spreadsheet opens only the first {SHEET_ROWS:,} rows; for programs, .parquet is exact")
        return notes

    def _text_of(self, rows: Rows) -> bytes:
        return rows.data if self._source.can_be_copied else rows.lines()

    async def _write_rows(self, data: bytes) -> None:
        await super()._write_rows(self._escaper.escape(data))

    def _parse(self, head: str) -> Iterator[Row]:
        row: Row = []
        position = 0
        while field := _FIELD.match(head, position):
            if field["quoted"] is None:
                row.append(field["bare"] or None)
            else:
                row.append(field["quoted"].replace('""', '"'))
            position = field.end()
            if field["end"] == "\n":
                yield row
                row = []


def _is_quoted(column: Column) -> bool:
    """Text always is, since a spreadsheet may also split at a semicolon or a tab."""
    return not column.is_one_of(*_NEVER_TEXT)


def _copy_options(source: Source) -> str:
    quoted = [cell for cell, column in zip(source.cells, source.columns, strict=True) if _is_quoted(column)]
    if not quoted:
        return "(FORMAT csv)"
    return f"(FORMAT csv, FORCE_QUOTE ({', '.join(quoted)}))"


def _line(source: Source) -> str:
    """SQL for the line that COPY would write, for a query with parameters, which COPY cannot take."""
    fields = [_field(cell, column) for cell, column in zip(source.cells, source.columns, strict=True)]
    return f"pg_catalog.array_to_string(ARRAY[{', '.join(fields)}], ',', '')"


def _field(cell: str, column: Column) -> str:
    text = quote.own_text(cell)
    if not _is_quoted(column):
        return text
    one, two = quote.literal('"'), quote.literal('""')
    return f"{one} || pg_catalog.replace({text}, {one}, {two}) || {one}"
