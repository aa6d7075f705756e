"""Writes .parquet. Each column has the Arrow type that holds all its values exactly, or else is text."""

from collections import defaultdict

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from pyarrow.parquet import ParquetWriter

from sql_helper.features.export.names import distinct
from sql_helper.features.export.writers.arrow_columns import NoSuchValue, as_text, converter_for
from sql_helper.features.export.writers.order import Batches, Field, Order, carry_out
from sql_helper.text.wording import first_few, one_line

_COPY_TEXT = csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False)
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
        texts = _split(batch, self._names)
        return pa.table({name: self._convert(name, texts[name].combine_chunks()) for name in self._names})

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
    with ParquetWriter(path, first.schema, compression="zstd", dictionary_pagesize_limit=256 * 1024) as writer:
        writer.write_table(first)
        for table in tables:
            types_hold = types_hold and table.schema == first.schema
            if types_hold:
                writer.write_table(table)
    return types_hold


def _split(batch: bytes, names: list[str]) -> pa.Table:
    # With a line ahead of it, a byte-order mark in the first cell is not taken for the file's own.
    text = b"skipped\n" + batch
    reading = csv.ReadOptions(column_names=names, skip_rows=1, block_size=len(text) + 1, use_threads=False)
    all_text = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[r"\N"], strings_can_be_null=True
    )
    return csv.read_csv(pa.BufferReader(text), reading, _COPY_TEXT, all_text)


def _unescape(texts: pa.Array) -> pa.Array:
    characters = texts.buffers()[2]
    if characters is None or b"\\" not in characters.to_pybytes():
        return texts
    for escaped, plain in _ESCAPES.items():
        texts = pc.replace_substring(texts, escaped, plain)
    return texts


if __name__ == "__main__":
    carry_out(write)
