"""Writes .xlsx: one sheet, in which text is never a formula and no number is rounded."""

import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from sql_helper.errors import Code, Error
from sql_helper.features.export.writers.order import Batches, Field, Order, carry_out
from sql_helper.features.export.writers.sheet_cells import CONVERTERS, Change, Number
from sql_helper.results import copy_text
from sql_helper.text.wording import count, first_few, one_line

_CELL_CHARACTERS = 32_767
_NARROWEST, _WIDEST = 8, 60
_MARGIN = 2
_FILTER_BUTTON = 3
_TEXT_FORMAT = "@"
_HEADER_STYLE = {"bold": True, "bg_color": "#EEEEEE", "bottom": 1, "num_format": _TEXT_FORMAT}
# The file format writes a carriage return as _x000D_. Text that only looks so is a false escape.
_WITHIN_A_FALSE_ESCAPE = re.compile(r"(?<=_)(?=x[0-9A-Fa-f]{1,4}_)")
_CONTROL = r"[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_GARBLED_BY_XLSXWRITER = re.compile(rf"_x[0-9A-Fa-f]{{4}}(?:_x[0-9A-Fa-f]{{4}}_|{_CONTROL})")


class Sheet:
    def __init__(self, workbook: Workbook, fields: list[Field]) -> None:
        self._sheet = workbook.add_worksheet()
        self._fields = fields
        self._style = cache(lambda number_format: workbook.add_format({"num_format": number_format}))
        self._widths = [_width(field.name) + _FILTER_BUTTON for field in fields]
        self._row = 0
        self._changes: defaultdict[Change, Counter[str]] = defaultdict(Counter)
        header_style = workbook.add_format(_HEADER_STYLE)
        for place, field in enumerate(fields):
            self._write_text(place, field.name, header_style)

    def add(self, cells: list[str | None]) -> None:
        self._row += 1
        for place, text in enumerate(cells):
            if text is not None:
                self._write(place, text)

    def lay_out(self) -> None:
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, self._row, len(self._fields) - 1)
        for place, width in enumerate(self._widths):
            self._sheet.set_column(place, place, min(max(width + _MARGIN, _NARROWEST), _WIDEST))

    def notes(self) -> list[str]:
        return [
            f"{count(columns.total(), 'cell')} of {_listed(list(columns))} {change.value}"
            for change, columns in self._changes.items()
        ]

    def _write(self, place: int, text: str) -> None:
        field = self._fields[place]
        if field.type == "bool":
            self._sheet.write_boolean(self._row, place, text == "t")
            return
        cell = CONVERTERS[field.type](text) if field.type in CONVERTERS else None
        if isinstance(cell, Number):
            self._sheet.write_number(self._row, place, cell.value, self._style(cell.format))
            width, change = cell.width, cell.change
        else:
            self._write_text(place, text, self._style(_TEXT_FORMAT))
            width, change = _width(text), cell
        if width > self._widths[place]:
            self._widths[place] = width
        if change:
            self._changes[change][field.name] += 1

    def _write_text(self, place: int, text: str, style: object) -> None:
        if _is_too_long(text):
            raise self._unfit(place, Code.TOO_LARGE, f"more than the {_CELL_CHARACTERS:,} characters that a cell holds")
        if "_x" in text and _WITHIN_A_FALSE_ESCAPE.search(text) and not re.search(_CONTROL, text):
            # Readers differ on how a false escape is escaped. Cut into two runs, it is plain text to them all.
            runs = _WITHIN_A_FALSE_ESCAPE.split(text)
            self._sheet.write_rich_string(self._row, place, runs[0], style, *runs[1:], style)
        elif "_x" in text and _GARBLED_BY_XLSXWRITER.search(text):
            raise self._unfit(
                place, Code.INVALID_VALUE, "control characters beside _x escapes, which a sheet would garble"
            )
        else:
            self._sheet.write_string(self._row, place, text, style)

    def _unfit(self, place: int, code: Code, fault: str) -> Error:
        return Error(
            code,
            f"{_listed([self._fields[place].name])} in row {self._row} has {fault}; no file was left",
            next_step="Export it as .parquet or .jsonl, or change the column with left() or replace().",
        )


def write(order: Order, batches: Batches) -> list[str]:
    options = {"constant_memory": True, "tmpdir": Path(order.draft_path).parent, "use_zip64": True}
    workbook = Workbook(order.draft_path, options)
    sheet = Sheet(workbook, order.fields)
    for batch in batches:
        for line in batch.decode().split("\n")[:-1]:
            sheet.add(copy_text.cells(line))
    sheet.lay_out()
    try:
        workbook.close()
    except FileCreateError as failure:
        raise failure.args[0] from None  # the OSError
    notes = sheet.notes()
    zoned = [field.name for field in order.fields if field.type == "timestamptz"]
    if zoned:
        notes.append(f"a sheet has no time zones: {_listed(zoned)} written in {order.time_zone}")
    return notes


def _is_too_long(text: str) -> bool:
    """A sheet counts in UTF-16, where an emoji is two."""
    return 2 * len(text) > _CELL_CHARACTERS and len(text.encode("utf-16-le")) > 2 * _CELL_CHARACTERS


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text[:_WIDEST])


def _listed(names: list[str]) -> str:
    return first_few([one_line(name, 40) for name in names])


if __name__ == "__main__":
    carry_out(write)
