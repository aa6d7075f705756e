"""Mistakes in a query's constants. Each function gives every mutant of its kind."""

import re
from collections.abc import Iterator

from benchmarks.answers.syntax import Node, Statement, names, nodes

# LIKE and ILIKE are ~~ and ~~* in the tree. IN, ANY and IS DISTINCT FROM go by the name of = or <>.
_COMPARISONS = {"=", "<>", "~~", "~~*", "!~~", "!~~*"}
_WORD = re.compile(r"[^\W\d_]{2,}")
_YEAR = re.compile(r"(?<![\w.])20[23]\d(?![\w.])")


def wrong_case(statement: Statement) -> Iterator[str]:
    for position, value in _text_values(statement):
        for other in sorted({value.lower(), value.upper(), value.title()} - {value}):
            yield statement.replace(position, position, _quoted(other))


def wrong_spelling(statement: Statement) -> Iterator[str]:
    for position, value in _text_values(statement):
        word = max(_WORD.findall(value), key=len)
        for slip in _slips(word):
            yield statement.replace(position, position, _quoted(value.replace(word, slip, 1)))


def shifted_year(statement: Statement) -> Iterator[str]:
    """All years move together, as they do when the writer is wrong about which year it is."""
    if _YEAR.search(statement.sql):
        yield _YEAR.sub(lambda year: str(int(year[0]) - 1), statement.sql)
        yield _YEAR.sub(lambda year: str(int(year[0]) + 1), statement.sql)


def _slips(word: str) -> list[str]:
    middle = len(word) // 2
    dropped = word[:middle] + word[middle + 1 :]
    doubled = word[:middle] + word[middle] + word[middle:]
    swapped = word[: middle - 1] + word[middle] + word[middle - 1] + word[middle + 1 :]
    other_number = word.removesuffix("s") if word.endswith("s") else f"{word}s"
    return sorted({dropped, doubled, swapped, other_number} - {word})


def _text_values(statement: Statement) -> Iterator[tuple[int, str]]:
    """The strings with a word in them that something is compared with: no label, format, JSON key or date."""
    for comparison in nodes(statement.tree, "A_Expr"):
        if names(comparison["name"])[-1] not in _COMPARISONS:
            continue
        for constant in _constants([comparison["lexpr"], comparison["rexpr"]]):
            value = constant.get("sval", {}).get("sval", "")
            if _WORD.search(value):
                yield statement.position(constant), value


def _constants(operands: list[Node]) -> Iterator[Node]:
    for operand in operands:
        match operand:
            case {"A_Const": constant}:
                yield constant
            case {"List": {"items": items}} | {"A_ArrayExpr": {"elements": items}}:
                yield from _constants(items)


def _quoted(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
