"""CSV for spreadsheets. PostgreSQL writes it, and this keeps text that looks like a formula from being run."""

import re
from collections.abc import Iterator, Sequence

from sql_helper.features.export.cells import own_text
from sql_helper.results.copy_text import Column
from sql_helper.sql import quote

_NEVER_TEXT = "int2", "int4", "int8", "float4", "float8", "numeric", "bool", "date", "timestamp", "timestamptz", "uuid"
# One pass sorts the bytes into classes, so that finding the cells at issue costs a few plain searches.
_CLASSES = bytes.maketrans(b'\n"+@\t\r\xef', b",,=====")
_AFTER_SPACES = re.compile(rb",  *[-=]")
_MINUS = re.compile(rb"-(?:(?<=\"-)|(?<=[,\n]-)(?![0-9]+(?:\.[0-9]+)?[,\n]))")
_FORMULA = re.compile(rb" *(?:[-=+@]|\xef\xbc[\x8b\x8d\x9d\xa0])|[\t\r]")  # the last are full-width + - = @
_NUMBER = re.compile(rb'-(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|\$\d+\.\d+)("?)[,\n]')
_FIELD = re.compile(r'(?:"((?:[^"]|"")*)"|([^,\n"]*))([,\n])')
_LONGEST_NUMBER = 200_000


class Spreadsheet:
    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        self.escaped = 0
        # The last cell so far, from the delimiter before it, which has been written already.
        self._tail = b"\n"
        self._in_quotes = False

    def copy_options(self, aliases: Sequence[str]) -> str | None:
        """With these, COPY writes the same lines as `line` does, and sooner."""
        quoted = [alias for alias, column in zip(aliases, self._columns, strict=True) if _is_quoted(column)]
        return f"(FORMAT csv, FORCE_QUOTE ({', '.join(quoted)}))" if quoted else "(FORMAT csv)"

    def line(self, cells: Sequence[str]) -> str:
        """SQL for a row's line of the file, given SQL for its cells."""
        fields = ", ".join(_field(cell, column) for cell, column in zip(cells, self._columns, strict=True))
        return f"pg_catalog.array_to_string(ARRAY[{fields}], ',', '')"

    def note(self) -> str | None:
        escaped = f"{self.escaped} cells escaped with a leading ' so that no spreadsheet runs them"
        return f"{escaped}; UTF-8 with a byte-order mark, as Excel needs"

    def start(self) -> bytes:
        header = ",".join('"' + column.name.replace('"', '""') + '"' for column in self._columns)
        # Without the byte-order mark, Excel reads the file in the system's own encoding.
        return "\ufeff".encode() + self.convert(header.encode() + b"\n")

    def convert(self, chunk: bytes) -> bytes:
        data = self._tail + chunk
        last = max(data.rfind(b","), data.rfind(b"\n"))
        # A cell is held back until it ends, as only then is it known to be a number. A huge one is none.
        if last < 0 or len(data) - last > _LONGEST_NUMBER:
            last = len(data) - 1
        pieces, written, counted = list[bytes](), 1, 0
        for start in sorted(_suspects(data[: last + 1])):
            self._in_quotes ^= data.count(b'"', counted, start) % 2 == 1
            counted = start
            opens_quotes = data[start - 1] == ord('"') and start > 1 and data[start - 2] in b",\n"
            starts_cell = opens_quotes if self._in_quotes else data[start - 1] != ord('"')
            number = _NUMBER.match(data, start)
            is_number = number and bool(number[1]) == self._in_quotes
            if starts_cell and _FORMULA.match(data, start) and not is_number:
                pieces += data[written:start], b"'"
                written = start
                self.escaped += 1
        self._in_quotes ^= data.count(b'"', counted, last) % 2 == 1
        self._tail = data[last:]
        return b"".join([*pieces, data[written : last + 1]])

    def first_rows(self, head: str) -> Iterator[list[str | None]]:
        row: list[str | None] = []
        position = 0
        while field := _FIELD.match(head, position):
            row.append(field[2] or None if field[1] is None else field[1].replace('""', '"'))
            position = field.end()
            if field[3] == "\n":
                yield row
                row = []


def _is_quoted(column: Column) -> bool:
    """Text always is, since a spreadsheet may also split at a semicolon or a tab."""
    return not column.is_one_of(*_NEVER_TEXT)


def _field(cell: str, column: Column) -> str:
    text = own_text(cell)
    if not _is_quoted(column):
        return text
    one, two = quote.literal('"'), quote.literal('""')
    return f"{one} || pg_catalog.replace({text}, {one}, {two}) || {one}"


def _suspects(data: bytes) -> Iterator[int]:
    """Where a formula may start: after any comma, line break or quote."""
    classes, position = data.translate(_CLASSES), 0
    while (position := classes.find(b",=", position) + 1) > 0:
        yield position
    yield from (found.start() + 1 for found in _AFTER_SPACES.finditer(classes))
    if b",-" in classes:
        yield from (found.start() for found in _MINUS.finditer(data))
