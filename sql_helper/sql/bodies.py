"""The commands in the body of a SQL or PL/pgSQL function."""

from collections.abc import Iterator, Sequence

from sql_helper.sql.keywords import words
from sql_helper.sql.shape import ROW_CHANGES, steps
from sql_helper.sql.tokens import Token, after_group, at, find

# CALL is here because a procedure's own body is judged like any function's.
READS = words("select values table show perform return raise assert exit continue null get open fetch move close call")

_BEFORE_COMMAND = words("; atomic else loop exception")
_CONDITION_ENDS = {
    **dict.fromkeys(["if", "elsif", "elseif", "when"], "then"),
    **dict.fromkeys(["while", "for", "foreach"], "loop"),
}
_BEFORE_INNER_QUERY = words("in for is query")


def commands(tokens: Sequence[Token], language: str) -> Iterator[tuple[str, int]]:
    """Each command's verb and index, leaving out control flow, declarations and assignments."""
    for index in _starts(tokens, language):
        end = find(tokens, index, ";")
        for step in steps(tokens[index:end]):
            yield step.verb or tokens[index].value, index + step.start
    for index, token in enumerate(tokens):
        # `FOR r IN`, `OPEN c FOR` and `RETURN QUERY` take a command of their own.
        if at(tokens, index - 1).key in _BEFORE_INNER_QUERY and (
            token.key in ("execute", "explain") or (token.key in ROW_CHANGES and tokens[index - 1].key != "for")
        ):
            yield token.key, index


def _starts(tokens: Sequence[Token], language: str) -> Iterator[int]:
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
