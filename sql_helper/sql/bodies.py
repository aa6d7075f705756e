"""The commands in the body of a SQL or PL/pgSQL function."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from sql_helper.sql.keywords import words
from sql_helper.sql.outline import ROW_CHANGES, parts
from sql_helper.sql.tokens import Token, after_group, at, find

# CALL is here because a procedure's own body is judged like any function's.
READS = words("select values table show perform return raise assert exit continue null get open fetch move close call")

_BEFORE_COMMAND = words("; atomic else loop exception")
_CONDITION_ENDS = {
    **dict.fromkeys(["if", "elsif", "elseif", "when"], "then"),
    **dict.fromkeys(["while", "for", "foreach"], "loop"),
}
_BEFORE_INNER_QUERY = words("in for is query")


def verbs(tokens: Sequence[Token], language: str) -> Iterator[str]:
    """Each command's verb, leaving out control flow, declarations and assignments."""
    for start in starts(tokens, language):
        for part in parts(tokens[start : find(tokens, start, ";")]):
            yield part.verb or tokens[start].value
    # `FOR r IN`, `OPEN c FOR` and `RETURN QUERY` take a command of their own. FOR UPDATE is none.
    for before, token in pairwise(tokens):
        changes_rows = token.key in ROW_CHANGES and before.key != "for"
        if before.key in _BEFORE_INNER_QUERY and (changes_rows or token.key in ("execute", "explain")):
            yield token.key


def starts(tokens: Sequence[Token], language: str) -> Iterator[int]:
    """The index of each command's first token."""
    index, declaring = 0, False
    while index < len(tokens):
        key = tokens[index].key
        if key == "#" or key == "<<":  # `#variable_conflict error`, `<<label>>`
            index += 3
        elif key == "begin" or (key == "declare" and language == "plpgsql"):
            declaring = key == "declare"
            index += 1
        elif declaring or key == "end" or _is_assignment(tokens, index):
            index = find(tokens, index, ";") + 1
        elif key in _BEFORE_COMMAND:
            index += 1
        elif key == "case":
            index = find(tokens, index, "when")
        elif key in _CONDITION_ENDS:
            index = find(tokens, index, _CONDITION_ENDS[key]) + 1
        else:
            yield index
            index = find(tokens, index, ";") + 1


def _is_assignment(tokens: Sequence[Token], index: int) -> bool:
    if not tokens[index].is_name and tokens[index].kind != "param":
        return False
    index += 1
    while at(tokens, index).key in (".", "["):
        index = index + 2 if tokens[index].key == "." else after_group(tokens, index)
    return at(tokens, index).key in (":=", "=")
