"""Finds the parts of a query's text that a mutant changes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pglast.parser import parse_sql_json, scan

Node = dict[str, Any]

_AFTER_FROM_ITEM = {",", ")", "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"}


@dataclass(frozen=True)
class Token:
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text.upper()


@dataclass(frozen=True)
class Table:
    """A table, view or CTE in a FROM clause."""

    name: str
    alias: str
    position: int


class Statement:
    """A query with its tree and its tokens. A position is an index into `tokens`."""

    def __init__(self, sql: str) -> None:
        self.sql = sql
        self.tree: Node = json.loads(parse_sql_json(sql))
        self.tokens = [Token(sql[found.start : found.end + 1], found.start, found.end + 1) for found in scan(sql)]
        # The tree counts bytes where the scanner counts characters.
        self._positions = {len(sql[: token.start].encode()): n for n, token in enumerate(self.tokens)}

    def position(self, node: Node) -> int:
        return self._positions[node["location"]]

    def word(self, position: int) -> str:
        return self.tokens[position].word if position < len(self.tokens) else ""

    def find(self, word: str, start: int) -> int:
        return next(n for n in range(start, len(self.tokens)) if self.word(n) == word)

    def replace(self, first: int, last: int, text: str) -> str:
        """The query with `text` in place of the tokens from `first` to `last`, both included."""
        return self.sql[: self.tokens[first].start] + text + self.sql[self.tokens[last].end :]

    def append(self, position: int, text: str) -> str:
        return self.replace(position, position, f"{self.tokens[position].text} {text}")

    def tables(self, from_item: Node | list[Node]) -> list[Table]:
        """Those that are joined at this level, and not those within subqueries."""
        match from_item:
            case [*items]:
                return [table for item in items for table in self.tables(item)]
            case {"JoinExpr": join}:
                return self.tables([join["larg"], join["rarg"]])
            case {"RangeVar": table}:
                name = ".".join(table[part] for part in ("schemaname", "relname") if part in table)
                alias = table["alias"]["aliasname"] if "alias" in table else table["relname"]
                return [Table(name, alias, self.position(table))]
        return []

    def all_tables(self) -> list[Table]:
        return self.tables([{"RangeVar": table} for table in nodes(self.tree, "RangeVar")])

    def end_of_from_item(self, table: Table) -> int:
        """The last token of the chain of joins that holds `table`."""
        depth = 0
        for position in range(table.position, len(self.tokens)):
            word = self.word(position)
            if depth == 0 and word in _AFTER_FROM_ITEM:
                return position - 1
            depth += (word == "(") - (word == ")")
        return len(self.tokens) - 1


def nodes(tree: Any, key: str) -> Iterator[Any]:
    """Whatever is under `key`, at any depth. A key is a node's type or a field's name."""
    if isinstance(tree, dict):
        if key in tree:
            yield tree[key]
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from nodes(branch, key)


def names(strings: list[Node]) -> list[str]:
    return list(nodes(strings, "sval"))
