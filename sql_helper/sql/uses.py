"""Which functions, relations, types and operators a piece of SQL may use, read from its tokens.

This errs one way only: it may list a name that turns out to be a column, but it never leaves out a use.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sql_helper.sql.keywords import NOT_RELATIONS, RESERVED, words
from sql_helper.sql.tokens import Token, at, dotted_name, is_label

Kind = Literal["function", "relation", "type", "operator", "cast"]

SEARCH_PATH, ANY_SCHEMA = "", "*"


class Name(NamedTuple):
    kind: Kind
    schema: str
    name: str


class Use(NamedTuple):
    name: Name
    arguments: int | None = None
    """How many a call passes, where that is certain."""
    on_row: bool = False
    """Written `t.f`, which is a call only if `f` takes a whole row."""


# Operators that key words stand for.
_SPELT_OUT = {
    "like": "~~ !~~",
    "ilike": "~~* !~~*",
    "similar": "~ !~",
    "between": "< <= > >=",
    "in": "= <>",
    **dict.fromkeys(["case", "nullif", "distinct", "using", "natural"], "="),
}
_STARTS_TABLES = words("from join using update into table")
_BEFORE_TABLE = _STARTS_TABLES | words(", ( only lateral")
_CASTS = words("cast treat xmlserialize")


@dataclass(slots=True)
class _Group:
    """The text between a pair of brackets."""

    opened: int = -1
    callee: list[Name] = field(default_factory=list)
    commas: int = 0
    in_tables: bool = False
    only_names: bool = True


def scan(tokens: Sequence[Token], unqualified: str = SEARCH_PATH) -> frozenset[Use]:
    """`unqualified` says where a bare name is looked for."""
    uses: set[Use] = set()
    attributes: list[Name] = []
    has_scalar_alias = False
    group, closed, outer = _Group(), _Group(), list[_Group]()
    callee: list[Name] = []
    index = 0
    while index < len(tokens):
        token, before = tokens[index], at(tokens, index - 1).key
        key, end = token.key, index + 1
        if key == "(" or key == "[":
            outer.append(group)
            group.only_names = False
            group, callee = _Group(index, callee, in_tables=group.in_tables and key == "("), []
        elif (key == ")" or key == "]") and outer:
            if group.callee and not _names_cte_columns(tokens, group, index):
                uses.update(Use(name, _count_arguments(tokens, group, index)) for name in group.callee)
            closed, group = group, outer.pop()
        elif key == ",":
            group.commas += 1
        elif token.kind == "operator":
            uses.add(Use(Name("operator", ANY_SCHEMA, key)))
            group.only_names = False
        elif not token.is_name:
            group.only_names = False
            group.in_tables &= key != ";"
        elif before == "as" and is_label(tokens, index) and at(tokens, group.opened - 1).key not in _CASTS:
            group.in_tables |= key == "table"  # an alias, but for CREATE TABLE … AS TABLE
        else:
            parts, end = dotted_name(tokens, index)
            after = at(tokens, end)
            keyword = key if len(parts) == 1 and before != "." else ""
            in_table_position = group.in_tables and before in _BEFORE_TABLE
            if keyword not in RESERVED:
                schema = parts[-2] if len(parts) > 1 else unqualified
                if after.key == "(" and before != "::" and not (before == "as" and is_label(tokens, index)):
                    callee = _names("function", schema, parts[-1])
                    has_scalar_alias |= in_table_position
                    if keyword not in NOT_RELATIONS and group.in_tables and _is_alias(tokens, index, closed):
                        callee = []
                if in_table_position and keyword not in NOT_RELATIONS:
                    uses.update(map(Use, _names("relation", schema, parts[-1])))
                if after.key == "(" or after.kind == "string" or _may_precede_type(tokens, index):
                    uses.update(map(Use, _names("type", schema, parts[-1])))
                if after.key == "%" and at(tokens, end + 1).key == "type":
                    uses.update(Use(Name("type", ANY_SCHEMA, part)) for part in parts)
                is_qualified = before == "::" or after.key == "("
                for part in parts if before == "." else () if is_qualified else parts[1:]:
                    names = _names("function", unqualified, part)
                    if before == ".":  # `(x).f` is `f(x)` for any x, or a cast
                        uses.update(use for name in names for use in _attribute_call(name))
                    else:
                        attributes += names
            if keyword in _SPELT_OUT:
                uses.update(Use(Name("operator", ANY_SCHEMA, symbol)) for symbol in _SPELT_OUT[keyword].split())
            if keyword in _STARTS_TABLES and not _is_distinct_from(tokens, index):
                group.in_tables = True
            elif keyword == "select" or keyword == "where" or _is_sort(tokens, index):
                group.in_tables = False
            if keyword in RESERVED:
                group.only_names = False
        index = end
    for name in attributes:
        # The alias of a function in FROM stands for its value, and a variable in a function's body may be anything.
        any_value = has_scalar_alias or unqualified == ANY_SCHEMA
        uses.update(_attribute_call(name) if any_value else [Use(name, 1, on_row=True)])
    uses.update(Use(name) for unclosed in (group, *outer) for name in unclosed.callee)
    return frozenset(uses)


def _names(kind: Kind, schema: str, name: str) -> list[Name]:
    if name.isascii():
        return [Name(kind, schema if schema.isascii() else ANY_SCHEMA, name)]
    # A database in a single-byte encoding folds accented letters too.
    return [Name(kind, schema if schema.isascii() else ANY_SCHEMA, spelling) for spelling in {name, name.lower()}]


def _attribute_call(name: Name) -> list[Use]:
    return [Use(name, 1), Use(name._replace(kind="type"))]


def _count_arguments(tokens: Sequence[Token], group: _Group, closed: int) -> int | None:
    if closed == group.opened + 1:
        return 0
    return None if tokens[group.opened + 1].key == "*" else group.commas + 1


def _names_cte_columns(tokens: Sequence[Token], group: _Group, closed: int) -> bool:
    """`name(a, b) AS (SELECT`, as opposed to the call in `name(a, b) AS (c int)`."""
    first, second = at(tokens, closed + 2).key, at(tokens, closed + 3).key
    return (
        group.only_names
        and at(tokens, closed + 1).key == "as"
        and (
            (first == "(" and second in ("select", "with", "table", "("))
            or (first == "(" and second == "values" and at(tokens, closed + 4).key == "(")
            or (first, second) in (("materialized", "("), ("not", "materialized"))
        )
    )


def _is_alias(tokens: Sequence[Token], index: int, closed: _Group) -> bool:
    """`FROM (…) name(a, b)`. Only `OPERATOR(…)` and `DISTINCT ON (…)` let a call follow a bracket."""
    return at(tokens, index - 1).key == ")" and at(tokens, closed.opened - 1).key not in ("operator", "on")


def _is_sort(tokens: Sequence[Token], index: int) -> bool:
    return (
        tokens[index].key == "by"
        and at(tokens, index - 1).key in ("order", "group")
        and not is_label(tokens, index - 1)
    )


def _is_distinct_from(tokens: Sequence[Token], index: int) -> bool:
    return (
        at(tokens, index - 1).key == "distinct"
        and at(tokens, index - 2).key in ("is", "not")
        and not is_label(tokens, index - 2)
    )


def _may_precede_type(tokens: Sequence[Token], index: int) -> bool:
    """A type follows `::`, AS in a cast, RETURNING, or the name in a list of columns or variables."""
    before = at(tokens, index - 1)
    if before.key in ("::", "as", "returning"):
        return True
    is_keyword = before.key in RESERVED or before.key in NOT_RELATIONS
    return before.is_name and not is_keyword and not _is_sort(tokens, index - 1)
