"""An index that might be advised: what it would serve, how large it would be, and how to build it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sql_helper.catalog.model import Relation
from sql_helper.sql import quote
from sql_helper.sql.indexes import Definition
from sql_helper.sql.mentions import names_in
from sql_helper.tuning.tables import MOST_PARTITIONS, ExistingIndex, TableFacts, Tables, stored_in

PAGE_BYTES = 8192
TRIGRAMS = "gin_trgm_ops"
# A B-tree's entry has a header and a pointer. Rows with the same key share one, at the price of an address each.
_HEADER = 8
_POINTER = 4
_ADDRESS = 6
_WORD = 8
_FILL = 0.89
_UNKNOWN_WIDTH = 16
_NEVER_SHARED = "numeric", "real", "float8", "jsonb"
_UNBOUNDED_TYPE = re.compile(r"text|varchar|(.*\.)?citext|bytea|jsonb?|varchar\(\d{4,}\)|.*\[\]")
_BYTES_FOR_A_TRIGRAM = 3
_MOST_ROWS = 0.5


@dataclass(frozen=True)
class Index:
    table: Relation
    definition: Definition
    reason: str = field(default="", compare=False)
    """Why the table is read, as in "to find a few"."""
    equalities: int = field(default=0, compare=False)
    """So many of its first keys could come in any order."""
    share: float = field(default=1, compare=False)
    """Of the table's rows that it holds."""
    proviso: str = field(default="", compare=False)
    """How the query must change before it can use the index."""

    @property
    def can_be_tried(self) -> bool:
        """HypoPG has no GIN."""
        return self.definition.method == "btree" and not self.proviso

    def is_served_by(self, other: Definition) -> bool:
        if other.covers(self.definition, self.equalities):
            return True
        # If it leaves few rows out, a whole index reads about as many pages.
        return self.share >= _MOST_ROWS and other.covers(replace(self.definition, where=()), self.equalities)

    def covers(self, other: "Index") -> bool:
        return self.table is other.table and replace(other, equalities=0).is_served_by(self.definition)

    def lacking_in(self, tables: Tables) -> list[Relation]:
        """The table, or those of its partitions that have no index to do its work."""
        parts = tables.parts(self.table).items()
        return [part for part, facts in parts if not any(self.is_served_by(old.definition) for old in facts.indexes)]

    def replaces(self, tables: Tables) -> Iterator[ExistingIndex]:
        """Those that can be dropped, and that find nothing that it does not."""
        if self.proviso:
            return
        for facts in tables.parts(self.table).values():
            for old in facts.indexes:
                is_adopted = old.definition.covers(self.definition)
                if old.can_be_dropped and self.definition.covers(old.definition) and not is_adopted:
                    yield old

    def keys_that_may_be_too_long(self, tables: Tables) -> list[str]:
        """The statistics give only a column's average width, and one long value is enough to fail a B-tree."""
        if self.definition.method != "btree":
            return []
        if not any(facts.has_long_values for facts in tables.parts(self.table).values()):
            return []
        unbounded = {column.name for column in self.table.columns if _UNBOUNDED_TYPE.fullmatch(column.type)}
        keys = [key.expression for key in self.definition.keys]
        return [key for key in keys if names_in(key) & unbounded and not key.startswith("(md5(")]

    def octets(self, tables: Tables) -> float:
        return sum(self._octets_in(part, facts) for part, facts in tables.parts(self.table).items())

    def statements(self, tables: Tables) -> list[str]:
        definition = self.definition
        first = []
        if definition.keys[0].operator_class == TRIGRAMS:
            schema = tables.extensions.get("pg_trgm")
            if schema:
                key = definition.keys[0]._replace(operator_class=f"{schema}.{TRIGRAMS}")
                definition = replace(definition, keys=(key,))
            else:
                first.append("CREATE EXTENSION IF NOT EXISTS pg_trgm;")
        if self.table.relkind != "p":
            return [*first, f"CREATE INDEX CONCURRENTLY ON {self.table} {definition};"]
        # A partitioned table cannot be indexed concurrently, but it takes over what its partitions already have.
        on_whole = f"CREATE INDEX ON {self.table} {definition};"
        if len(stored_in(self.table)) > MOST_PARTITIONS:
            return [*first, f"{on_whole} -- blocks writes, unless each partition has first been given it concurrently"]
        on_parts = []
        for part, facts in tables.parts(self.table).items():
            has_it = any(
                old.definition.covers(definition) and definition.covers(old.definition) for old in facts.indexes
            )
            if not has_it:
                on_parts.append(f"CREATE INDEX CONCURRENTLY ON {part} {definition};")
        return [*first, *on_parts, f"{on_whole} -- adopts those, and gives it to later partitions"]

    def _octets_in(self, part: Relation, facts: TableFacts) -> float:
        """HypoPG's own estimate ignores shared entries, and so is often three times too large."""
        rows = facts.rows * self.share
        width, distinct = 0.0, 1.0
        can_share = not self.definition.include
        for expression in self.definition.stored:
            column = next((each for each in part.columns if quote.identifier(each.name) == expression), None)
            statistics = facts.columns.get(column.name) if column else None
            width += statistics.width if statistics else _UNKNOWN_WIDTH
            distinct *= statistics.distinct if statistics else facts.rows
            if column and column.type.startswith(_NEVER_SHARED):
                can_share = False
        if self.definition.keys[0].operator_class == TRIGRAMS:
            return PAGE_BYTES + rows * width * _BYTES_FOR_A_TRIGRAM
        if self.definition.method == "gin":
            return PAGE_BYTES + rows * width  # it depends on how often the elements repeat, which is not known
        entry = math.ceil((_HEADER + width) / _WORD) * _WORD + _POINTER
        octets = rows * entry
        if can_share:
            octets = min(octets, distinct * entry + rows * _ADDRESS)
        return 2 * PAGE_BYTES + octets / _FILL
