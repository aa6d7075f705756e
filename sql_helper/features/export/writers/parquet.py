"""Writes .parquet. Each column has the Arrow type that holds all its values exactly, or else is text."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetWriter

from sql_helper.features.export.names import distinct
from sql_helper.features.export.writers.arrow_columns import NoSuchValue, as_text, converter_for, has_backslash, null_if
from sql_helper.features.export.writers.order import Batches, Field, Order, carry_out
from sql_helper.text.wording import MB, first_few, one_line

_ROW_GROUP_BYTES = 12 * MB
# A dictionary pays only for a column of few values, so a small limit ends the attempt early.
_OPTIONS = {"compression": "zstd", "dictionary_pagesize_limit": 64 * 1024}
# A backslash waits as a NUL, which no text holds, so that it does not start another escape.
_ESCAPES = {r"\\": "\0", r"\b": "\b", r"\f": "\f", r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\v": "\v", "\0": "\\"}


class Columns:
    """Converts batches. A column's type widens when a value needs that, and never narrows again."""

    def __init__(self, fields: list[Field]) -> None:
        self._names = distinct([field.name for field in fields])
        self._converters = {name: converter_for(field) for name, field in zip(self._names, fields, strict=True)}
        self._text_columns: defaultdict[str, list[str]] = defaultdict(list)
        """Those that had to become text, by the kind of value that made them so."""

    def table(self, batch: bytes) -> pa.Table:
        rows = _split(batch, len(self._names))
        places = pa.array(range(len(self._names)), pa.int32())
        arrays = [
            self._convert(name, pc.list_element(rows, place)) for name, place in zip(self._names, places, strict=True)
        ]
        return pa.table(arrays, self._names)

    def notes(self) -> list[str]:
        return [
            f"{first_few(names)} written as text, as Parquet has no type for {cause}"
            for cause, names in self._text_columns.items()
        ]

    def _convert(self, name: str, escaped: pa.Array) -> pa.Array:
        texts = _unescape(escaped)
        try:
            return self._converters[name](texts)
        except NoSuchValue as cause:
            self._converters[name] = as_text
            self._text_columns[str(cause)].append(one_line(name, 40))
            return texts


def write(order: Order, batches: Batches) -> list[str]:
    columns = Columns(order.fields)
    if not _write_all(order.draft_path, columns, batches):
        # A late row has widened a type. Every row has been seen now, so this time the types hold.
        _write_all(order.draft_path, columns, batches)
    return columns.notes()


def _write_all(path: str, columns: Columns, batches: Batches) -> bool:
    """Tells whether the types of the first batch held to the end. If not, the file is incomplete."""
    tables = map(columns.table, batches)
    first = next(tables, None) or columns.table(b"")
    types_hold = True
    with ParquetWriter(path, first.schema, **_OPTIONS) as writer:
        row_group = first
        for table in tables:
            types_hold = types_hold and table.schema == first.schema
            if not types_hold:
                continue  # to see the rest of the rows
            if row_group.nbytes < _ROW_GROUP_BYTES:
                row_group = pa.concat_tables([row_group, table])
            else:
                writer.write_table(row_group)
                row_group = table
        writer.write_table(row_group)
    return types_hold


def _split(batch: bytes, width: int) -> pa.Array:
    """A list of cells for each row."""
    text = pa.array([batch.replace(b"\n", b"\t")], pa.string())
    cells = pc.split_pattern(text, "\t").values
    return pa.FixedSizeListArray.from_arrays(cells[:-1], width)


def _unescape(texts: pa.Array) -> pa.Array:
    if has_backslash(texts):
        texts = null_if(texts, r"\N")
    if not has_backslash(texts):
        return texts
    for escaped, plain in _ESCAPES.items():
        texts = pc.replace_substring(texts, escaped, plain)
    return texts


if __name__ == "__main__":
    carry_out(write)
