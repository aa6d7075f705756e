"""One JSON object to a line, for programs. PostgreSQL writes all of it."""

import json
import re
from collections.abc import Iterator, Sequence

from sql_helper.features.export.cells import own_text
from sql_helper.results.copy_text import Column
from sql_helper.sql import quote
from sql_helper.text.wording import shorten

# row_to_json writes these with every digit. Any other type it would reword, or hand to a cast that the guard has not seen.
_NATIVE = "bool", "int2", "int4", "int8", "float4", "float8", "numeric", "text", "varchar", "jsonb"
_NAME_BYTES = 63


class JsonLines:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self._keys = _distinct([column.name for column in columns])

    def line(self, cells: Sequence[str]) -> str:
        """SQL for a row's line of the file, given SQL for its cells."""
        members = ", ".join(
            f"{_value(cell, column)} AS {quote.identifier(key)}"
            for cell, column, key in zip(cells, self._columns, self._keys, strict=True)
        )
        return f"(SELECT pg_catalog.row_to_json(r.*) FROM (SELECT {members}) AS r)"

    def copy_options(self, aliases: Sequence[str]) -> str | None:
        return None

    def note(self) -> str | None:
        return None

    def start(self) -> bytes:
        return b""

    def convert(self, chunk: bytes) -> bytes:
        return chunk

    def first_rows(self, head: str) -> Iterator[list[str | None]]:
        """Values as they stand in the file, but for the quotes around a string."""
        decode = json.JSONDecoder(parse_int=str).raw_decode
        for line in head.split("\n")[:-1]:
            row: list[str | None] = []
            end = 0
            for _ in self._keys:
                start = decode(line, end + 1)[1] + 1
                try:
                    value, end = decode(line, start)
                except RecursionError:
                    return
                # A json value may hold half a surrogate pair, which no reply can carry.
                is_text = isinstance(value, str) and not re.search("[\ud800-\udfff]", value)
                row.append(value if value is None or is_text else line[start:end])
            yield row


def _value(column: str, about: Column) -> str:
    if about.is_one_of("json"):  # kept as written, where a line break can only be white space
        return f"pg_catalog.btrim(pg_catalog.translate({column}::text, E'\\n\\r\\t', '   '))::json"
    if about.is_one_of(*_NATIVE):
        return column
    return own_text(column)


def _distinct(names: list[str]) -> list[str]:
    keys: dict[str, None] = {}
    for name in names:
        numbered = (f"{shorten(name, _NAME_BYTES - 6)}_{number}" for number in range(2, 2 * len(names) + 2))
        keys[name if name not in keys else next(key for key in numbered if key not in keys and key not in names)] = None
    return list(keys)
