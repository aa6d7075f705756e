"""A caller's SQL, checked as text and split into statements."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql import habits
from sql_helper.sql.local_settings import Setting
from sql_helper.sql.tokens import Token, at, string_value, tokenize

MAX_BYTES = 1_000_000

Params = Sequence[str | None]

_CODE_FENCE = re.compile(r"(```(?:\w*[ \t]*\r?\n|(?i:\w*sql|postgres)[ \t]+)?)(.*)```", re.DOTALL)
_LOOKALIKES = re.compile("[，（）；]")
_NOT_UNDERSTOOD = SqlState.SYNTAX_ERROR, SqlState.UNDEFINED_FUNCTION, SqlState.UNDEFINED_OBJECT
_RESTRICT_LINE = re.compile(r"\\(?:un)?restrict \w+")
_EXCERPT = 50


@dataclass(frozen=True, eq=False)
class Statement:
    script: str
    """All of the caller's SQL, which the tokens point into."""
    tokens: Sequence[Token]
    params: Params = ()
    """All of the call's values. Other statements of the script may use some of them."""
    line: int = 1
    """Where it starts in the caller's SQL."""
    settings: tuple[Setting, ...] = ()
    """Those that a read's script makes before it."""

    @property
    def text(self) -> str:
        """Without the final semicolon and comments, so that it can be wrapped."""
        return self.script[self.start : self.tokens[-1].end]

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def verb(self) -> str:
        """Its first word, in lower case."""
        return self.tokens[0].key

    def place(self, position: int = 0) -> str:
        """Shows a reader where a position in `text` lies."""
        return place_in(self.script, self.start + position)

    def locate(self, error: Error) -> Error:
        """Adds the place to an error whose position is in `text`, and the fix for a habit from elsewhere."""
        fix = habits.fix_for(self.tokens) if error.sqlstate in _NOT_UNDERSTOOD else None
        if error.code is Code.UNKNOWN_COLUMN and error.position is not None:
            fix = habits.fix_for_column(self.script, self.start + error.position)
        if fix:
            error.hint, error.next_step = None, fix
        if error.position is not None and error.place is None:
            error.place = self.place(error.position)
            words = "".join(token.value for token in self.tokens if token.kind == "word")
            odd = _LOOKALIKES.search(words)
            if odd:
                error.hint = f"The SQL has U+{ord(odd[0]):04X} ({odd[0]!r}) outside quotes. Retype it in ASCII."
        return error


def split_script(sql: str, params: Params = ()) -> list[Statement]:
    """Gives at least one statement, or raises."""
    check_text("sql", sql)
    if len(sql) > MAX_BYTES // 4 and len(sql.encode()) > MAX_BYTES:
        raise Error(Code.TOO_LARGE, "sql is longer than 1 MB", next_step="Send it in smaller parts.")
    sql = _without_wrapping(sql)
    try:
        tokens = tokenize(sql)
        _check_pasting(sql, tokens)
    except Error as error:
        error.place = place_in(sql, error.position or 0)
        if r"\'" in sql:
            error.hint = "Inside a string, write a quote as two quotes."
        raise
    if "restrict " in sql:
        tokens = _without_restrict_lines(sql, tokens)
    parts = split(tokens) if ";" in sql else [tokens]
    if not any(parts):
        raise Error(Code.INVALID_ARGUMENT, "sql holds no statement", next_step="Send one, such as SELECT 1.")
    statements = []
    line, counted_to = 1, 0
    for part in parts:
        line += sql.count("\n", counted_to, part[0].start)
        counted_to = part[0].start
        statements.append(Statement(sql, part, params, line))
    return statements


def split(tokens: list[Token]) -> list[list[Token]]:
    """Cuts at each semicolon that is outside brackets (a rule's actions) and BEGIN ATOMIC (a function's body)."""
    parts = []
    start = depth = bodies = 0
    for index, token in enumerate(tokens):
        key = token.key
        if key == "(":
            depth += 1
        elif key == ")":
            depth -= 1
        elif key == "atomic" and at(tokens, index - 1).key == "begin" and tokens[start].key == "create":
            if depth == 0:
                bodies += 1
        elif key == "end" and bodies and tokens[index - 1].key in (";", "atomic"):
            bodies -= 1
        elif key == ";" and depth <= 0 and not bodies:
            parts.append(tokens[start:index])
            start = index + 1
    return [part for part in (*parts, tokens[start:]) if part]


def place_in(script: str, position: int) -> str:
    line_start = script.rfind("\n", 0, position) + 1
    before = script[max(line_start, position - _EXCERPT) : position]
    after = script[position : position + _EXCERPT].partition("\n")[0]
    line = script.count("\n", 0, position) + 1
    return f"line {line}, column {position - line_start + 1}: {before.lstrip()}▶{after.rstrip()}"


def check_text(name: str, text: str) -> None:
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


def _check_pasting(sql: str, tokens: Sequence[Token]) -> None:
    if "--" in sql:
        habits.check_last_comment(sql, tokens)
    if sql.isascii():
        return
    habits.check_names(tokens)
    for place, token in enumerate(tokens):
        if token.kind == "string" and at(tokens, place - 1).key == "do":
            try:
                habits.check_names(tokenize(string_value(token) or ""))
            except Error as error:
                error.position = token.start
                raise


def _without_restrict_lines(sql: str, tokens: Sequence[Token]) -> list[Token]:
    """pg_dump prints these for psql, to turn its other commands off. None of those works here anyway."""
    kept: list[Token] = []
    skipped_to = 0
    for token in tokens:
        is_between_statements = not kept or kept[-1].key == ";"
        line = _RESTRICT_LINE.match(sql, token.start) if is_between_statements else None
        if line:
            skipped_to = line.end()
        if token.start >= skipped_to:
            kept.append(token)
    return kept


def _without_wrapping(sql: str) -> str:
    """Drops a byte-order mark and a Markdown fence, which come along when SQL is pasted."""
    sql = sql.removeprefix("\ufeff")
    fenced = _CODE_FENCE.fullmatch(sql.strip()) if "```" in sql else None
    return fenced[2] if fenced else sql
