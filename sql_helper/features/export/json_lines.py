"""One JSON object to a line, for programs. PostgreSQL writes all of it."""

import json
import re
from collections.abc import Iterator

from sql_helper.db.query import Query
from sql_helper.db.rows import Rows
from sql_helper.db.session import Session
from sql_helper.features.export.file import ExportFile, Row
from sql_helper.features.export.names import distinct
from sql_helper.results.copy_text import Column
from sql_helper.sql import quote

# row_to_json writes these with every digit. Any other type it would reword, or hand to a cast that the guard has not seen.
_NATIVE = "bool", "int2", "int4", "int8", "float4", "float8", "numeric", "text", "varchar", "jsonb"
_HALF_A_SURROGATE_PAIR = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(parse_int=str)


class JsonLinesFile(ExportFile):
    async def start(self, session: Session) -> list[Query]:
        source = self._source
        keys = distinct([column.name for column in source.columns])
        members = [
            f"{_json_value(f'q.{cell}', column)} AS {quote.identifier(key)}"
            for cell, column, key in zip(source.cells, source.columns, keys, strict=True)
        ]
        line = f"(SELECT pg_catalog.row_to_json(r.*) FROM (SELECT {', '.join(members)}) AS r)"
        return source.select([line], self)

    def _text_of(self, rows: Rows) -> bytes:
        return rows.lines()

    def _parse(self, head: str) -> Iterator[Row]:
        for line in head.split("\n")[:-1]:
            try:
                yield _values(line)
            except RecursionError:
                return


def _json_value(cell: str, column: Column) -> str:
    if column.is_one_of("json"):  # kept as written, where a line break can only be white space
        return f"pg_catalog.btrim(pg_catalog.translate({cell}::text, E'\\n\\r\\t', '   '))::json"
    if column.is_one_of(*_NATIVE):
        return cell
    return quote.own_text(cell)


def _values(line: str) -> Row:
    """As they stand in the file, but for the quotes around a string."""
    values: Row = []
    end = 0
    while line[end] != "}":
        _, colon = _DECODER.raw_decode(line, end + 1)
        value, end = _DECODER.raw_decode(line, colon + 1)
        # A json value may hold half a surrogate pair, which no reply can carry.
        is_text = isinstance(value, str) and not _HALF_A_SURROGATE_PAIR.search(value)
        values.append(value if value is None or is_text else line[colon + 1 : end])
    return values
