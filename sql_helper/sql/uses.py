"""Which functions, relations, types and operators a piece of SQL may use, read from its tokens.

This errs one way only: it may list a name that turns out to be a column, but it never leaves out a use.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import Literal, NamedTuple

from sql_helper.sql.keywords import NOT_RELATIONS, RESERVED, words
from sql_helper.sql.tokens import Token, at, dotted_name, is_label

ChangeKind = Literal["insert", "update", "delete", "truncate", "refresh"]
"""Each stands for all that happens when that is done to a relation."""
Kind = Literal["function", "relation", "type", "operator", "cast", "backslash", "foreign", ChangeKind]

SEARCH_PATH = ""
"""In place of a schema, for a bare name."""
OWN_SCHEMA = "pg_user"
"""For `$user` in a search path. Like pg_temp, it cannot be the name of a real schema."""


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


# What a plain string means, and where it ends, depends on a setting if it has a backslash in it.
BACKSLASH = Use(Name("backslash", SEARCH_PATH, ""))

# What SQL's own type names are called in the catalog.
_TYPE_SPELLINGS = {
    "int": "int4",
    "integer": "int4",
    "smallint": "int2",
    "bigint": "int8",
    "real": "float4",
    "float": "float4 float8",
    "double": "float8",
    "dec": "numeric",
    "decimal": "numeric",
    "boolean": "bool",
    "bit": "varbit",
    "time": "timetz",
    "timestamp": "timestamptz",
    **dict.fromkeys(["char", "character", "nchar", "national"], "bpchar varchar"),
}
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
# Key words that can stand in FROM as a function does.
_VALUE_WORDS = "cast", "current_", "localtime", "session_user", "user"
_CHANGES: dict[str, tuple[Kind, ...]] = {
    "insert": ("insert", "update"),
    "update": ("update",),
    "delete": ("delete",),
    "merge": ("insert", "update", "delete"),
    "truncate": ("truncate",),
    "refresh": ("refresh",),
}
_CASTS = words("cast treat xmlserialize")


@dataclass(slots=True)
class _Group:
    """The text between a pair of brackets."""

    opened: int = -1
    callee: list[Name] = field(default_factory=list)
    commas: int = 0
    in_tables: bool = False
    only_names: bool = True


def scan(tokens: Sequence[Token], *, has_parameters: bool = False) -> frozenset[Use]:
    """`has_parameters` is for the body of a SQL function, where `name.f` may call `f` on a parameter."""
    return _Scanner(tokens, has_parameters).run()


class _Scanner:
    def __init__(self, tokens: Sequence[Token], has_parameters: bool) -> None:
        self._tokens = tokens
        self._uses: set[Use] = set()
        self._group = self._closed = _Group()
        self._outer: list[_Group] = []
        self._callee: list[Name] = []
        self._alias_at = -1
        # `x.f` is a call on any type of value if x is one value: the alias of a function in FROM, or a parameter.
        self._attributes: list[tuple[str, Name]] = []
        self._has_values = has_parameters
        self._has_unnamed_values = False
        self._tables: set[str] = set()
        self._maybe_values: set[str] = set()

    def run(self) -> frozenset[Use]:
        index = 0
        while index < len(self._tokens):
            index = self._name(index) if self._tokens[index].is_name else self._symbol(index)
        for owner, name in self._attributes:
            is_row = owner in self._tables and owner not in self._maybe_values
            any_value = self._has_unnamed_values or (self._has_values and not is_row)
            self._uses.update(_attribute_call(name) if any_value else [Use(name, 1, on_row=True)])
        self._uses.update(Use(name) for unclosed in (self._group, *self._outer) for name in unclosed.callee)
        return frozenset(self._uses)

    def _symbol(self, index: int) -> int:
        token, group = self._tokens[index], self._group
        if token.key == ",":
            group.commas += 1
        elif token.key in (")", "]") and self._outer:
            if group.callee and not _names_cte_columns(self._tokens, group, index):
                self._uses.update(Use(name, _count_arguments(self._tokens, group, index)) for name in group.callee)
            self._closed, self._group = group, self._outer.pop()
        else:
            group.only_names = False
            if token.key in ("(", "["):
                self._outer.append(group)
                self._group = _Group(index, self._callee, in_tables=group.in_tables and token.key == "(")
                self._callee = []
            elif token.kind == "operator":
                self._uses.update(map(Use, _names("operator", _schema_of_operator(self._tokens, index), token.key)))
            elif token.kind == "string" and _has_plain_backslash(token):
                self._uses.add(BACKSLASH)
            elif token.key == ";":
                group.in_tables = False
        return index + 1

    def _name(self, index: int) -> int:
        tokens, group = self._tokens, self._group
        token, before = tokens[index], at(tokens, index - 1).key
        follows_as = before == "as" and is_label(tokens, index)
        alias_start = index - 1 if before == "as" else index
        if group.in_tables and at(tokens, alias_start - 1).key in (")", "ordinality"):
            self._maybe_values.add(token.value)
        if alias_start == self._alias_at:
            self._tables.add(token.value)
        if follows_as and at(tokens, group.opened - 1).key not in _CASTS:
            group.in_tables |= token.key == "table"  # an alias, but for CREATE TABLE … AS TABLE
            return index + 1
        parts, end = dotted_name(tokens, index)
        keyword = token.key if len(parts) == 1 and before != "." else ""
        in_table_position = group.in_tables and before in _BEFORE_TABLE
        if keyword in RESERVED:
            group.only_names = False
            self._has_unnamed_values |= in_table_position and keyword.startswith(_VALUE_WORDS)
        else:
            is_type = before == "::" or follows_as
            self._add_meanings(parts, index, end, is_type, in_table_position and keyword not in NOT_RELATIONS)
        if keyword in _SPELT_OUT:
            self._uses.update(Use(Name("operator", SEARCH_PATH, symbol)) for symbol in _SPELT_OUT[keyword].split())
        if keyword in _STARTS_TABLES and not _is_distinct_from(tokens, index):
            group.in_tables = True
        elif keyword in ("select", "where") or _is_sort(tokens, index):
            group.in_tables = False
        return end

    def _add_meanings(self, parts: list[str], index: int, end: int, is_type: bool, may_be_table: bool) -> None:
        tokens, group = self._tokens, self._group
        before, after = at(tokens, index - 1).key, at(tokens, end)
        schema, name = _schema_and_name(parts)
        is_alias = group.in_tables and (index == self._alias_at or _is_alias(tokens, index, self._closed))
        if after.key == "(" and not is_type and not is_alias and not _is_declared(tokens, index):
            self._callee = _names("function", schema, name)
            if group.in_tables and before in _BEFORE_TABLE:
                self._has_values = True
                self._maybe_values.add(name)
        if may_be_table:
            self._uses.update(map(Use, _names("relation", schema, name)))
            if after.key != "(" and not group.callee and before != "(":
                self._tables.add(name)
                self._alias_at = end
        if after.key == "(" or after.kind == "string" or _may_precede_type(tokens, index):
            for spelling in name, *_TYPE_SPELLINGS.get(name, "").split():
                self._uses.update(map(Use, _names("type", schema, spelling)))
        if after.key == "%" and at(tokens, end + 1).key == "type" and len(parts) > 1:
            # A table's own type takes in those of its columns.
            self._uses.update(map(Use, _names("type", *_schema_and_name(parts[:-1]))))
        if before == ".":  # `(x).f` is `f(x)` for any x, or a cast
            functions = (function for part in parts for function in _names("function", SEARCH_PATH, part))
            self._uses.update(use for function in functions for use in _attribute_call(function))
        elif not is_type and after.key != "(":
            for owner, part in pairwise(parts):
                self._attributes += ((owner, function) for function in _names("function", SEARCH_PATH, part))


def changes(tokens: Sequence[Token]) -> set[Use]:
    """The relations whose rows it may change, and how."""
    uses: set[Use] = set()
    # MERGE and ON CONFLICT name further actions on the same table.
    further_actions = {after.key for token, after in pairwise(tokens) if token.key in ("then", "do")}
    for index, token in enumerate(tokens):
        for kind in _CHANGES.get(token.key, ()):
            if kind == token.key or kind in further_actions:
                for target in _targets(tokens, index):
                    uses.update(map(Use, _names(kind, *_schema_and_name(target))))
    return uses


def backslashes(tokens: Sequence[Token]) -> frozenset[Use]:
    """The one use that counts even in a statement that runs nothing."""
    return frozenset(BACKSLASH for token in tokens if token.kind == "string" and _has_plain_backslash(token))


def _targets(tokens: Sequence[Token], verb: int) -> Iterator[list[str]]:
    """The names after a verb. Only TRUNCATE takes several."""
    index = verb + 1
    if tokens[verb].key == "refresh":
        index += len(["materialized", "view"])
    while True:
        while at(tokens, index).key in ("into", "from", "table", "only", "(", "concurrently"):
            index += 1
        parts, index = dotted_name(tokens, index)
        if parts:
            yield parts
        while at(tokens, index).key in ("*", ")"):
            index += 1
        if tokens[verb].key != "truncate" or at(tokens, index).key != ",":
            return
        index += 1


def _schema_and_name(parts: Sequence[str]) -> tuple[str, str]:
    return parts[-2] if len(parts) > 1 else SEARCH_PATH, parts[-1]


def _schema_of_operator(tokens: Sequence[Token], index: int) -> str:
    """Only `OPERATOR(schema.+)` and `OPERATOR(database.schema.+)` name one."""
    if at(tokens, index - 1).key == "." and "operator" in (at(tokens, index - 4).key, at(tokens, index - 6).key):
        return tokens[index - 2].value
    return SEARCH_PATH


def _has_plain_backslash(string: Token) -> bool:
    return "\\" in string.value and string.value[0] in "'nN"


def _names(kind: Kind, schema: str, name: str) -> list[Name]:
    if schema.isascii() and name.isascii():
        return [Name(kind, schema, name)]
    # A database in a single-byte encoding folds accented letters too.
    return [Name(kind, *spelling) for spelling in product({schema, schema.lower()}, {name, name.lower()})]


def _attribute_call(name: Name) -> list[Use]:
    return [Use(name, 1), Use(name._replace(kind="type"))]


def _count_arguments(tokens: Sequence[Token], group: _Group, closed: int) -> int | None:
    if closed == group.opened + 1:
        return 0
    return None if tokens[group.opened + 1].key == "*" else group.commas + 1


def _names_cte_columns(tokens: Sequence[Token], group: _Group, closed: int) -> bool:
    """`name(a, b) AS (SELECT`, as opposed to the call in `name(a, b) AS (c int)`."""
    if not group.only_names or at(tokens, closed + 1).key != "as":
        return False
    match [token.key for token in tokens[closed + 2 : closed + 5]]:
        case ["(", "select" | "with" | "table" | "(", *_] | ["(", "values", "("]:
            return True
        case ["materialized", "(", *_] | ["not", "materialized", *_]:
            return True
    return False


def _is_alias(tokens: Sequence[Token], index: int, closed: _Group) -> bool:
    """`FROM (…) name(a, b)`. Only `OPERATOR(…)` and `DISTINCT ON (…)` let a call follow a bracket."""
    return at(tokens, index - 1).key == ")" and at(tokens, closed.opened - 1).key not in ("operator", "on")


def _is_declared(tokens: Sequence[Token], index: int) -> bool:
    """A table's name before its list of columns."""
    before = at(tokens, index - 1).key
    if before == "on":
        return tokens[0].key == "create" and "index" in (at(tokens, 1).key, at(tokens, 2).key)
    return before in ("into", "table", "references") and not is_label(tokens, index - 1)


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
