"""A caller's SQL, checked as text, split into statements, and with its parameters in place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.errors import Code, Error
from sql_helper.sql import quote
from sql_helper.sql.tokens import Token, at, tokenize

MAX_BYTES = 1_000_000
# A parameter can be used many times, so its text is bounded apart.
MAX_BOUND_CHARACTERS = 8_000_000

Params = Sequence[str | None]

_CODE_FENCE = re.compile(r"(```(?:\w*[ \t]*\r?\n)?)(.*)```", re.DOTALL)
_LOOKALIKES = re.compile("[\u00a0\u2002-\u200b\u202f\u3000\ufeff‘’“”，（）；]")


@dataclass(frozen=True)
class Source:
    """What the caller wrote, for showing where an error is. It never holds a parameter's value."""

    written: str
    bound: str
    shifts: Sequence[tuple[int, int, Token]] = ()
    """Where each parameter's value starts and ends in `bound`, and its token in `written`."""

    def as_written(self, position: int) -> int:
        for start, end, token in reversed(self.shifts):
            if position >= start:
                return token.start if position < end else token.end + position - end
        return position

    def place(self, position: int) -> str:
        position = self.as_written(position)
        line_start = self.written.rfind("\n", 0, position) + 1
        before = self.written[max(line_start, position - 50) : position]
        after = self.written[position : position + 50].partition("\n")[0]
        line = self.written.count("\n", 0, position) + 1
        return f"line {line}, column {position - line_start + 1}: {before.lstrip()}▶{after.rstrip()}"


@dataclass(frozen=True)
class Statement:
    source: Source
    tokens: Sequence[Token]

    @property
    def text(self) -> str:
        """Without the final semicolon and comments, so that it can be wrapped."""
        return self.text_of(0, len(self.tokens))

    @property
    def line(self) -> int:
        return self.source.written.count("\n", 0, self.source.as_written(self.tokens[0].start)) + 1

    def text_of(self, start: int, end: int) -> str:
        """The SQL of `tokens[start:end]`."""
        return self.source.bound[self.tokens[start].start : self.tokens[end - 1].end]

    def locate(self, error: Error) -> Error:
        """Shows where in the caller's SQL an error about `text` lies."""
        if error.position is not None and error.place is None:
            error.place = self.source.place(self.tokens[0].start + error.position)
            names = "".join(token.value for token in self.tokens if token.kind == "word")
            if odd := _LOOKALIKES.search(names):
                error.hint = f"The SQL has U+{ord(odd[0]):04X} ({odd[0]!r}) outside quotes. Retype it in ASCII."
        return error


def parse(sql: str, params: Params = (), *, placeholders: bool = False) -> list[Statement]:
    """At least one statement. `placeholders` lets them stay where no values are given."""
    _check_text("sql", sql)
    if len(sql) > MAX_BYTES // 4 and len(sql.encode()) > MAX_BYTES:
        raise Error(Code.TOO_LARGE, "sql is longer than 1 MB", next_step="Send it in smaller parts.")
    sql = _unwrap(sql)
    try:
        tokens = tokenize(sql)
    except Error as error:
        error.place = Source(sql, sql).place(error.position or 0)
        raise
    source = Source(sql, sql) if placeholders and not params else _bind(sql, tokens, params)
    if source.shifts:
        # Lexed again, so that the guard sees what PostgreSQL will: `f $1` has become a call.
        del tokens
        tokens = tokenize(source.bound)
    statements = [Statement(source, part) for part in split(tokens)]
    if not statements:
        raise Error(Code.INVALID_ARGUMENT, "sql holds no statement", next_step="Send one, such as SELECT 1.")
    return statements


def split(tokens: list[Token]) -> list[list[Token]]:
    """Cuts at each semicolon that is outside brackets (a rule's actions) and BEGIN ATOMIC (a function's body)."""
    parts, start, depth, blocks = [], 0, 0, 0
    for index, token in enumerate(tokens):
        key = token.key
        if key == "(" or key == ")":
            depth += 1 if key == "(" else -1
        elif key == "atomic" and at(tokens, index - 1).key == "begin" and tokens[start].key == "create":
            blocks += not depth
        elif key == "end" and blocks and tokens[index - 1].key in (";", "atomic"):
            blocks -= 1
        elif key == ";" and depth <= 0 and not blocks:
            parts.append(tokens[start:index])
            start = index + 1
    return [part for part in (*parts, tokens[start:]) if part]


def _unwrap(sql: str) -> str:
    """Drops a byte-order mark and a Markdown fence, which come along when SQL is pasted."""
    sql = sql.removeprefix("\ufeff")
    return fenced[2] if "```" in sql and (fenced := _CODE_FENCE.fullmatch(sql.strip())) else sql


def _check_text(name: str, text: str) -> None:
    if "\0" in text:
        raise Error(Code.INVALID_ARGUMENT, f"{name} has a NUL character, which PostgreSQL's text cannot hold")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise Error(
            Code.INVALID_ARGUMENT,
            f"{name} is not valid Unicode: character {error.start + 1} is a lone surrogate",
            next_step="Send the whole character, or leave it out.",
        ) from None


def _bind(sql: str, tokens: list[Token], params: Params) -> Source:
    """COPY takes no parameters, so each becomes a quoted literal, which PostgreSQL types from its context."""
    uses = [(int(token.value[1:10]), token) for token in tokens if token.kind == "param"]
    if not uses and not params:
        return Source(sql, sql)
    for number, token in uses:
        if not 1 <= number <= len(params):
            raise Error(
                Code.INVALID_ARGUMENT,
                f"sql uses ${number}, but params has {len(params)} value(s)",
                place=Source(sql, sql).place(token.start),
                next_step="Give one value in params for each of $1, $2 and so on. Only review_sql does without.",
            )
    if unused := set(range(1, len(params) + 1)).difference(number for number, _ in uses):
        raise Error(
            Code.INVALID_ARGUMENT,
            f"params has {len(params)} value(s), but sql does not use ${min(unused)}",
            next_step="Write placeholders as $1, $2 (not ?, %s or :name), with no quotes around them.",
        )
    for number, value in enumerate(params, 1):
        _check_text(f"parameter ${number}", value or "")
    values = ["(NULL)" if value is None else f"({quote.literal(value)})" for value in params]
    pieces: list[str] = []
    shifts = []
    done = length = 0
    for number, token in uses:
        pieces += sql[done : token.start], values[number - 1]
        start = length + token.start - done
        length, done = start + len(values[number - 1]), token.end
        shifts.append((start, length, token))
        if length > MAX_BOUND_CHARACTERS:
            raise Error(Code.TOO_LARGE, "sql with its params in place is longer than 8 million characters")
    return Source(sql, "".join(pieces) + sql[done:], shifts)
