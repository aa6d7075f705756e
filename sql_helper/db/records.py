"""Python values to and from text, for our own queries. A caller's values are never converted."""

import io
import json
import re
from collections.abc import Callable, Iterable, KeysView, Sequence
from decimal import Decimal
from typing import Any, ClassVar

from sql_helper.caching import cached
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column

Decoder = Callable[[str], Any]

_ELEMENT = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,{}]+)', re.DOTALL)
_FIELD = re.compile(r'(?:"((?:[^"]++|"")*+)"|([^,)]*+))[,)]')
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)


class Record(tuple[Any, ...]):
    """A row whose values can be had by position or by their column's name."""

    __slots__ = ()
    places: ClassVar[dict[str, int]]

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.places[key] if isinstance(key, str) else key)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self.places else default

    def keys(self) -> KeysView[str]:
        return self.places.keys()


def as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return rf"\x{value.hex()}"
    if isinstance(value, Iterable):
        return "{" + ",".join(map(_element_as_text, value)) + "}"
    return str(value)


def decode(columns: Sequence[Column], text: bytes) -> list[Record]:
    """`text` has the rows in COPY's format. A database in SQL_ASCII can hold bytes that are not UTF-8."""
    record_type = _record_type(tuple(column.name for column in columns))
    decoders = [_DECODERS.get(column.oid, str) for column in columns]
    records = []
    for line in io.BytesIO(text):
        cells = copy_text.cells(line[:-1].decode(errors="replace"))
        pairs = zip(decoders, cells, strict=False)  # a row of no columns still has one empty cell
        records.append(record_type([None if cell is None else decoder(cell) for decoder, cell in pairs]))
    return records


def fields(row: str) -> list[str | None]:
    """The text of each field of a row that PostgreSQL wrote as `(1,,"a b")`."""
    found: list[str | None] = []
    for field in _FIELD.finditer(row, 1):
        quoted, bare = field.groups()
        if quoted is None:
            found.append(bare or None)
        else:
            found.append(quoted.replace('""', '"').replace("\\\\", "\\"))
    return found


@cached()
def _record_type(names: tuple[str, ...]) -> type[Record]:
    """The names are kept in a class, so that a row costs no more memory than a tuple."""

    class NamedRecord(Record):
        __slots__ = ()
        places: ClassVar = {name: place for place, name in enumerate(names)}

    return NamedRecord


def _element_as_text(value: object) -> str:
    if value is None:
        return "NULL"
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def _array_of(decoder: Decoder) -> Decoder:
    def element(quoted: str, bare: str) -> Any:
        if bare == "NULL":
            return None
        return decoder(bare or _ESCAPED.sub(r"\1", quoted))

    # Bounds such as [0:2]= may come before the brace.
    return lambda text: [element(*found) for found in _ELEMENT.findall(text, text.index("{"))]


def _boolean(text: str) -> bool:
    return text == "t"


# The oid of a type, that of its array, and how to read it. Any other type is left as text.
_TYPES: list[tuple[int, int, Decoder]] = [
    (16, 1000, _boolean),
    (19, 1003, str),  # name
    (20, 1016, int),
    (21, 1005, int),
    (23, 1007, int),
    (25, 1009, str),
    (26, 1028, int),  # oid
    (114, 199, json.loads),
    (700, 1021, float),
    (701, 1022, float),
    (1700, 1231, Decimal),
    (3802, 3807, json.loads),  # jsonb
]
_DECODERS = {oid: decoder for oid, _, decoder in _TYPES} | {oid: _array_of(decoder) for _, oid, decoder in _TYPES}
