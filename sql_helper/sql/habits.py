"""What other databases, drivers and word processors leave in SQL, and what to write instead."""

import re
from collections.abc import Sequence

from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql.keywords import words
from sql_helper.sql.tokens import Token, at

# To PostgreSQL each of these is a letter.
_INVISIBLE_OR_CURLY = re.compile("[\u00a0\u00ad\u1680\u2000-\u200b\u2028\u2029\u202f\u205f\u2060\u3000\ufeff‘’‚“”„]")
_ESCAPED_LINE_IN_COMMENT = re.compile(
    r"--.*\\n(?:\s|\\[nrt])*(?:select|with|from|join|where|and|or|group|order|limit|insert|update|delete|set)\b", re.I
)
# With no space between them, an operator and a placeholder's mark are read as one operator.
_GLUED_TO_A_MARK = re.compile(r"(=|<=|>=|<>|!=|\|\||[-+*/])[?%]|[<>]\?")
_DRIVERS_PLACEHOLDER = re.compile(r"%(\(\w+\))?[sd]\b")
_SHOWN_ELSEWHERE = words("tables databases schemas columns create index indexes full")
_BEFORE_A_VALUE = words("( , select where and or in like ilike between limit offset values when then else interval")
_REAL_LINE_BREAKS = r"The SQL has \n as two characters. Send real line breaks, or spaces."
_NUMBERED = "Write placeholders as $1, $2 (not ?, %s or :name), and give their values in params."
INTERVAL = "For an interval, write $1::interval with a value such as '7 days', or $1 * interval '1 day' with a number."


def fix_for(tokens: Sequence[Token]) -> str | None:
    """For a statement that PostgreSQL could not make sense of."""
    if tokens[0].key == "show" and at(tokens, 1).key in _SHOWN_ELSEWHERE:
        return "That is another database's command. Call search_schema for the tables, or describe_tables for one."
    subscripts = 0
    for place, token in enumerate(tokens):
        if token.key == "[":
            subscripts += 1
        elif token.key == "]":
            subscripts -= 1
        fix = _fix_at(tokens, place, is_in_subscript=subscripts > 0)
        if fix:
            return fix
    return None


def fix_for_column(sql: str, position: int) -> str | None:
    """In `id=%s` and `id=%(name)s`, what PostgreSQL misses first is a column."""
    start = position - 1 if sql[position - 1 : position] == "(" else position
    return _NUMBERED if start and _DRIVERS_PLACEHOLDER.match(sql, start - 1) else None


def check_names(tokens: Sequence[Token]) -> None:
    """Refuses odd spaces and curly quotes in a bare word. An indent of them would become part of a column's name."""
    for token in tokens:
        odd = _INVISIBLE_OR_CURLY.search(token.value) if token.kind == "word" else None
        if odd:
            plain = "a straight quote" if odd[0].isprintable() else "a plain space"
            raise Error(
                Code.SYNTAX_ERROR,
                f"the SQL has U+{ord(odd[0]):04X} ({odd[0]!r}) outside quotes, where it would become part of a name",
                sqlstate=SqlState.SYNTAX_ERROR,
                position=token.start + odd.start(),
                next_step=f"Retype each one as {plain}. If a name really has it, put that name in double quotes.",
            )


def check_last_comment(sql: str, tokens: Sequence[Token]) -> None:
    """Refuses SQL whose line breaks were escaped, so that a comment swallows the rest. What is left might well run."""
    found = _ESCAPED_LINE_IN_COMMENT.match(sql[tokens[-1].end if tokens else 0 :].lstrip())
    if found and "\n" not in sql.strip():
        message = "a comment runs to the end of the SQL, over what seem to be further lines"
        raise Error(Code.SYNTAX_ERROR, message, position=sql.rindex(found[0]), next_step=_REAL_LINE_BREAKS)


def _fix_at(tokens: Sequence[Token], place: int, *, is_in_subscript: bool) -> str | None:
    before, token, after = at(tokens, place - 1), tokens[place], at(tokens, place + 1)
    touches_a_word = after.kind == "word" and after.start == token.end
    starts_a_value = before.key in _BEFORE_A_VALUE or before.kind == "operator"
    if "`" in token.key:
        if place == 0 or "```" in token.key:
            return "Send the SQL alone, without the Markdown fence or backticks around it."
        return 'PostgreSQL has no backticks. Leave them out, or put the name in double quotes: "Name".'
    if token.key == "[" and before.key in ("select", "from", "join", "where", "by") and after.is_name:
        return 'Square brackets do not quote a name in PostgreSQL. Leave them out, or use double quotes: "Name".'
    if token.key == "\\" and touches_a_word and after.value[0] in "nrt" and place:
        return _REAL_LINE_BREAKS
    is_before_a_count = after.kind in ("number", "param") or after.key == "("
    if token.key == "top" and before.key in ("select", "distinct") and is_before_a_count:
        return "PostgreSQL has no TOP. End the query with LIMIT n."
    if token.key == ":" and touches_a_word and not is_in_subscript:
        return _NUMBERED
    if (token.key == "?" and starts_a_value) or _GLUED_TO_A_MARK.fullmatch(token.key):
        return _NUMBERED
    if token.key == "%" and starts_a_value and after.key in ("s", "("):
        return _NUMBERED
    if token.key in ("<%", ">%") and touches_a_word and after.key == "s":  # pg_trgm has a real <%
        return _NUMBERED
    if token.key == "interval" and after.kind in ("param", "number"):
        return INTERVAL if after.kind == "param" else "Put the interval in quotes: interval '7 days'."
    return None
