"""What an index holds, as CREATE INDEX says it, and whether one index can do another's work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.caching import cached
from sql_helper.sql import quote
from sql_helper.sql.mentions import names_in
from sql_helper.sql.predicates import conjuncts
from sql_helper.sql.reader import Reader
from sql_helper.sql.tokens import at, tokenize


class Order(NamedTuple):
    is_descending: bool = False
    has_nulls_first: bool = False

    def __str__(self) -> str:
        if self.is_descending:
            return "DESC" if self.has_nulls_first else "DESC NULLS LAST"
        return "NULLS FIRST" if self.has_nulls_first else ""

    def backwards(self) -> "Order":
        return Order(not self.is_descending, not self.has_nulls_first)


class Key(NamedTuple):
    expression: str
    """A quoted column, or an expression in brackets."""
    operator_class: str = ""
    """With the collation, if it has one of its own."""
    order: Order = Order()

    def __str__(self) -> str:
        return " ".join(filter(None, [self.expression, self.operator_class, str(self.order)]))

    @property
    def identity(self) -> tuple[str, str]:
        """Equal for two keys that can find the same rows."""
        family = self.operator_class.rpartition(".")[2].replace("varchar_", "text_")
        # A cast of the whole key changes what it finds, unlike those that PostgreSQL adds inside it.
        cast = " as text" if self.expression.rstrip(")[]").endswith(")::text") else ""
        return _comparable(self.expression) + cast, family


@dataclass(frozen=True)
class Definition:
    keys: tuple[Key, ...]
    method: str = "btree"
    include: tuple[str, ...] = ()
    where: tuple[str, ...] = ()
    """Conditions that all hold of the rows in a partial index."""

    def __str__(self) -> str:
        """What follows the table's name."""
        parts = [] if self.method == "btree" else [f"USING {self.method}"]
        parts.append(f"({', '.join(map(str, self.keys))})")
        if self.include:
            parts.append(f"INCLUDE ({', '.join(self.include)})")
        if self.where:
            parts.append("WHERE " + " AND ".join(self.where))
        return " ".join(parts)

    @property
    def stored(self) -> list[str]:
        return [*(key.expression for key in self.keys), *self.include]

    @property
    def columns(self) -> set[str]:
        """Those whose change would touch it, among a few other names."""
        return names_in(" ".join([*self.stored, *self.where]))

    @property
    def has_expression(self) -> bool:
        return any(key.expression.endswith(")") for key in self.keys)

    @property
    def is_special(self) -> bool:
        """Whether its use may depend on the constants in a query."""
        return bool(self.where) or any(key.operator_class or "(" in key.expression for key in self.keys)

    def covers(self, other: "Definition", unordered: int = 0) -> bool:
        """Whether it can do all of the other's work. The other's first `unordered` keys may come in any order."""
        if self.method != other.method or set(map(_comparable, self.where)) != set(map(_comparable, other.where)):
            return False
        ours = self.keys[: len(other.keys)]
        if {key.identity for key in ours[:unordered]} != {key.identity for key in other.keys[:unordered]}:
            return False
        return _sort_alike(ours[unordered:], other.keys[unordered:]) and set(other.include) <= set(self.stored)


def read_definition(create_index: str) -> Definition:
    reader = Reader(create_index, tokenize(create_index))
    reader.skip_past("on")
    reader.until("using", "(")
    method = reader.word() if reader.accept("using") else "btree"
    keys = tuple(map(_key, reader.brackets().items()))
    included = reader.brackets().items() if reader.accept("include") else []
    where = conjuncts(reader.text) if reader.skip_past("where") else []
    return Definition(keys, method, tuple(quote.identifier(item.word()) for item in included), tuple(where))


def sort_key(text: str) -> Key | None:
    """One of a plan's sort keys. None unless it is a bare column with a direction."""
    reader = Reader(text, tokenize(text))
    name = reader.name()
    order = _order(reader)
    return Key(quote.identifier(name[1]), order=order) if len(name) == 2 and not reader else None


def _key(reader: Reader) -> Key:
    start = reader.text
    reader.name()
    reader.brackets()
    expression = start.removesuffix(reader.text).strip()
    operator_class = reader.until("asc", "desc", "nulls").text
    return Key(expression, operator_class, _order(reader))


def _order(reader: Reader) -> Order:
    is_descending = "desc" in reader.accept_any("asc", "desc")
    has_nulls_first = reader.word() == "first" if reader.accept("nulls") else is_descending
    return Order(is_descending, has_nulls_first)


def _sort_alike(ours: Sequence[Key], theirs: Sequence[Key]) -> bool:
    if [key.identity for key in ours] != [key.identity for key in theirs]:
        return False
    wanted = [key.order for key in theirs]
    return wanted in ([key.order for key in ours], [key.order.backwards() for key in ours])


@cached(most=4096)
def _comparable(sql: str) -> str:
    """Without the brackets and the casts that PostgreSQL adds as it prints an expression."""
    tokens = tokenize(sql)
    kept: list[str] = []
    for place, token in enumerate(tokens):
        is_cast_to = at(tokens, place - 1).key == "::"
        is_added = is_cast_to and (token.key == "text" or at(tokens, place - 2).kind == "string")
        if not is_added and token.key not in ("(", ")", "[", "]", "::", "varying"):
            kept.append(token.value)
    return " ".join(kept).replace("= any array", "in")
