"""Reads each server's reply into one form: rows of column name to text, with None for NULL."""

import json
import re
from typing import Any

Row = dict[str, str | None]

_COPY_ESCAPE = re.compile(r"\\(.)")
_COPY_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


def copy_text(texts: list[str]) -> list[Row]:
    _status, _, table = texts[0].partition("\n\n")
    header, *lines = table.split("\n")
    names = [column.rpartition(":")[0] for column in header.split("\t")]
    return [dict(zip(names, map(_copy_cell, line.split("\t")), strict=True)) for line in lines]


def json_array(texts: list[str]) -> list[Row]:
    return [_json_row(row) for row in _load(texts[0])]


def json_block_per_row(texts: list[str]) -> list[Row]:
    return [_json_row(_load(text)) for text in texts]


def json_envelope(texts: list[str]) -> list[Row]:
    (statement,) = _load(texts[0])["data"]["statements"]
    return [_json_row(row) for row in statement["rows"]]


def _copy_cell(cell: str) -> str | None:
    if "\\" not in cell:
        return cell
    return None if cell == r"\N" else _COPY_ESCAPE.sub(lambda escape: _COPY_CONTROLS.get(escape[1], escape[1]), cell)


def _load(text: str) -> Any:
    # Numbers stay as they were written, so that this side never rounds one.
    return json.loads(text, parse_int=str, parse_float=str)


def _json_row(row: dict[str, Any]) -> Row:
    return {name: _json_cell(value) for name, value in row.items()}


def _json_cell(value: Any) -> str | None:
    match value:
        case None | str():
            return value
        case bool():
            return "t" if value else "f"
        case list():
            # Enough for data.sql, whose array elements never need quotes.
            return "{" + ",".join(map(str, value)) + "}"
        case _:
            return json.dumps(value)
