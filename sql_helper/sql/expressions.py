"""What an expression or a query in DDL mentions. It is read from the words alone, and only when asked."""

from collections.abc import Iterator
from functools import cached_property

from sql_helper.sql.assignments import read_assignments
from sql_helper.sql.keywords import NEED_QUOTES, words
from sql_helper.sql.reader import QualifiedName, Reader
from sql_helper.sql.tokens import at, dotted_name, string_value

# Syntax that is not reserved, and so looks like a column or a function.
_SYNTAX = NEED_QUOTES | words("""
    at zone local without varying double unknown escape year month day hour minute second epoch normalized document
    nfc nfd nfkc nfkd object scalar keys operator by filter over within
""")
_BEFORE_OTHER_NAMES = words(":: . as collate")
_BEFORE_TABLES = words("from join using table only")
_SIGNS = words("< <= > >= = <>")
_AFTER_TABLES = words("select where group order having window limit returning set")


class Expression:
    def __init__(self, reader: Reader) -> None:
        self._script = reader.script
        self._tokens = reader.rest

    def __bool__(self) -> bool:
        return bool(self._tokens)

    @property
    def text(self) -> str:
        return self._reader().text

    @cached_property
    def names(self) -> set[str]:
        """Of any kind of thing."""
        return {token.value for token in self._tokens if token.is_name}

    @cached_property
    def strings(self) -> list[str]:
        values = (string_value(token) for token in self._tokens if token.kind == "string")
        return [value for value in values if value is not None]

    @property
    def is_null(self) -> bool:
        return self._reader().until("::").text.lower() == "null"

    @property
    def literal(self) -> str | None:
        """Its value, if it is one string, with or without a cast."""
        is_string = self._tokens and self._tokens[0].kind == "string" and self._key(1) in ("", "::")
        return string_value(self._tokens[0]) if is_string and self.text.count("::") < 2 else None

    @property
    def is_untyped(self) -> bool:
        """It is a bare string or NULL, which takes whatever type is wanted."""
        inside = [token for token in self._tokens if token.key not in ("(", ")")]
        return all(token.kind == "string" or token.key == "null" for token in inside)

    @property
    def has_subquery(self) -> bool:
        return any(token.key in ("select", "table") for token in self._tokens)

    @property
    def policy_roles(self) -> list[str]:
        head = self._reader().until("using", "with")
        head.skip_past("to")
        return [item.word() for item in head.items()]

    @property
    def policy_conditions(self) -> list["Expression"]:
        """Those after USING and WITH CHECK."""
        reader = self._reader()
        conditions = []
        reader.until("using", "check")
        while reader.accept_any("using", "with", "check"):
            conditions.append(Expression(reader.brackets()))
        return conditions

    @cached_property
    def has_star(self) -> bool:
        """It takes all the columns of some table."""
        if self._key(0) == "table":
            return True
        return any(self._key(place - 1) in ("select", ",", ".") for place in self._places("*"))

    @cached_property
    def calls(self) -> list[str]:
        """The functions, without their schemas."""
        calls = []
        for place in self._places("("):
            token = at(self._tokens, place - 1)
            before = self._key(place - 4) if self._key(place - 2) == "." else self._key(place - 2)
            is_list_of_columns = before in ("into", "with", "recursive") or token.key in ("conflict", "set")
            is_a_name = token.is_name and token.key not in _SYNTAX
            if is_a_name and before not in _BEFORE_OTHER_NAMES and not is_list_of_columns:
                calls.append(token.value)
        return calls

    @cached_property
    def columns(self) -> list[str]:
        """The names that can be nothing else, in an expression on one table."""
        columns = []
        for place, token in enumerate(self._tokens):
            after = at(self._tokens, place + 1)
            is_followed = after.key in ("(", ".", "=>", ":=") or after.kind == "string"
            is_other = self._key(place - 1) in _BEFORE_OTHER_NAMES or self._key(place - 2) == "extract"
            if token.is_name and token.key not in _SYNTAX and not is_followed and not is_other:
                columns.append(token.value)
        return columns

    @cached_property
    def tables(self) -> list[QualifiedName]:
        """The names that stand where a table could. A few are CTEs or columns."""
        tables = []
        is_among_tables = [False]  # at each depth of brackets
        for place, token in enumerate(self._tokens):
            if token.key == "(":
                is_among_tables.append(is_among_tables[-1] and self._key(place - 1) in ("from", "join", "(", ","))
            elif token.key == ")" and len(is_among_tables) > 1:
                is_among_tables.pop()
            elif token.key in _BEFORE_TABLES or token.key in _AFTER_TABLES:
                is_among_tables[-1] = token.key in _BEFORE_TABLES
            elif token.is_name and is_among_tables[-1] and self._key(place - 1) in (*_BEFORE_TABLES, ",", "("):
                tables.append(tuple(dotted_name(self._tokens, place)[0]))
        return tables

    @property
    def columns_not_null(self) -> set[str]:
        """Those of which it says IS NOT NULL, whatever else it says."""
        terms = _terms(self._reader())
        return {column for column, test in terms if test.text.lower().split() in (["is", "not", "null"], ["notnull"])}

    @property
    def comparisons(self) -> list[tuple[str, str, float]]:
        """Each column that it compares with a number, whatever else it says."""
        found = []
        for column, test in _terms(self._reader()):
            if test.key in _SIGNS and [token.kind for token in test.rest[1:]] == ["number"]:
                found.append((column, test.word(), float(test.word())))
        return found

    @cached_property
    def columns_pinned(self) -> set[str]:
        """Those that the WHERE of a statement compares with one value."""
        reader = self._reader()
        reader.skip_past("where")
        pinned = set()
        for column, test in _terms(reader.until("returning")):
            if test.accept("=") and len(test.rest) == 1 and not test.rest[0].is_name:
                pinned.add(column)
        return pinned

    @cached_property
    def columns_written(self) -> list[str]:
        """Those in the list of an INSERT, or in the SET of an UPDATE."""
        reader = self._reader()
        if reader.accept("insert", "into"):
            reader.name()
            listed = reader.brackets()
            return [] if listed.key in ("select", "values", "with") else [item.word() for item in listed.items()]
        reader.skip_past("update")
        reader.skip_past("set")
        return [each.column for each in read_assignments(reader.until("from", "where", "returning"))]

    def _reader(self) -> Reader:
        return Reader(self._script, self._tokens)

    def _key(self, place: int) -> str:
        return at(self._tokens, place).key

    def _places(self, key: str) -> Iterator[int]:
        return (place for place, token in enumerate(self._tokens) if token.key == key)


NO_EXPRESSION = Expression(Reader("", ()))
_DEEPEST = 20


def _terms(reader: Reader, depth: int = 0) -> Iterator[tuple[str, Reader]]:
    """The conditions that must all hold. Each is its first word, and the rest of it."""
    if reader.has("or") or reader.has("case") or depth > _DEEPEST:
        return
    while reader:
        term = reader.until("and")
        reader.accept("and")
        inner = term.brackets()
        if inner and not term:
            yield from _terms(inner, depth + 1)
        elif not inner:
            yield term.word(), term
