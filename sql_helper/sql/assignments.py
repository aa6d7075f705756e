"""The list after the SET of an UPDATE."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.sql.reader import Reader
from sql_helper.sql.tokens import Token


class Assignment(NamedTuple):
    column: str
    value: Sequence[Token]
    """Empty if the column gets no plain expression of its own, as in `a[1] = 2`, `(a, b) = …` or `a = DEFAULT`."""


def read_assignments(reader: Reader) -> list[Assignment]:
    found = []
    for item in reader.items():
        if item.key == "(":
            found += [Assignment(column.word(), ()) for column in item.brackets().items()]
            continue
        column = item.word()
        is_plain = item.accept("=") and item.key != "default"
        found.append(Assignment(column, item.rest if is_plain else ()))
    return found
