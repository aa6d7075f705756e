"""Replaces parts of a statement's text, and remembers where each position came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql import quote
from sql_helper.sql.parameters import placeholders
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import tokenize

MAX_CHARACTERS = 8_000_000
"""A parameter can be used many times, so its text is bounded apart from the SQL's."""


class Edit(NamedTuple):
    start: int
    end: int
    """Positions in the script."""
    text: str


@dataclass(frozen=True)
class Spliced:
    statement: Statement
    edits: Sequence[Edit]
    text: str

    def original_position(self, position: int) -> int:
        """The position in the statement's own text. One within an edit gives that edit's start."""
        position += self.statement.start
        for edit in self.edits:
            if position < edit.start:
                break
            if position < edit.start + len(edit.text):
                return edit.start - self.statement.start
            position += edit.end - edit.start - len(edit.text)
        return position - self.statement.start

    def as_statement(self) -> Statement:
        """Lexed again, so that it is seen as PostgreSQL would see it."""
        return Statement(self.text, tokenize(self.text)) if self.edits else self.statement


def splice(statement: Statement, edits: Iterable[Edit]) -> Spliced:
    """The edits come in order."""
    made = []
    pieces: list[str] = []
    done, length = statement.start, 0
    for edit in edits:
        made.append(edit)
        pieces += statement.script[done : edit.start], edit.text
        done = edit.end
        length += len(edit.text)
        check_size(length)
    pieces.append(statement.script[done : statement.tokens[-1].end])
    return Spliced(statement, made, "".join(pieces))


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces: list[str] = []
    done = 0
    for edit in sorted(edits):
        pieces += text[done : edit.start], edit.text
        done = edit.end
    return "".join(pieces) + text[done:]


def with_literals(statement: Statement) -> Spliced:
    """With each value in place as a quoted literal: for DDL, which PostgreSQL never binds, and for people to read."""

    def literal(number: int) -> str:
        value = statement.params[number - 1]
        return "(NULL)" if value is None else f"({quote.literal(value)})"

    found = placeholders(statement) if statement.params else []
    tokens = statement.tokens
    return splice(statement, (Edit(tokens[place].start, tokens[place].end, literal(number)) for number, place in found))


def with_values_bound(sql: str) -> Statement:
    """With each literal that `quote.literal` could have written as a parameter, so that no value reaches a log."""
    statement = Statement(sql, tokenize(sql))
    numbers: dict[str, int] = {}
    edits = []
    for token in statement.tokens:
        value = token.value[2:-1].replace("\\\\", "\\").replace("''", "'")
        if token.kind == "string" and quote.literal(value) == token.value:
            number = numbers.setdefault(value, len(numbers) + 1)
            edits.append(Edit(token.start, token.end, f"${number}"))
    text = splice(statement, edits).text
    return Statement(text, tokenize(text), list(numbers)) if edits else statement


def check_size(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise Error(Code.TOO_LARGE, "sql with its params in place is longer than 8 million characters")
