"""The keys, statistics and definitions of the relations that one statement names.

They are read by name, and not as part of the whole schema, so that one query in the statement's own flight keeps
them true whatever the size of the database.
"""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sql_helper.caching import cached
from sql_helper.catalog.files import filled, sql_parts
from sql_helper.catalog.model import Relation, TableColumn, short_type
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.sql.uses import Name
from sql_helper.text import private

# Even an unchanged table is read again after this time, as its version misses some ANALYZEs, such as a partition's.
_LONGEST_KEPT_SECONDS = 600
_MOST_NAMES = 300
_CONSTANT_IN_TREE = re.compile(r":constvalue \d+ \[ ([-\d ]+)\]")


class Statistics(NamedTuple):
    """What ANALYZE found in one column."""

    null_share: float
    distinct: float
    """As in pg_stats: a count, or if negative a share of the rows."""
    top_share: float
    """Of the rows that have its most common value."""
    is_partial: bool
    """They describe one partition alone."""
    values: Sequence[str]
    """Some that it holds, the most common first. Only for text and dates."""

    @property
    def is_unique(self) -> bool:
        return not self.is_partial and self.distinct < 0 and self.null_share - self.distinct > 0.99999

    def count_distinct(self, rows: int) -> float:
        return self.distinct if self.distinct >= 0 else -self.distinct * rows


class Reference(NamedTuple):
    """A foreign key, whose target need not be among the tables at hand."""

    target_oid: int
    target_name: str
    pairs: Mapping[str, str]
    """The target's column for each of ours."""
    leads_further: frozenset[str]
    """Our columns whose partner in the target is part of a foreign key itself."""


@dataclass(eq=False, slots=True, repr=False)
class Table(Relation):
    is_readable: bool = True
    definition: str | None = None
    foreign_keys: Sequence[Reference] = ()
    statistics: Mapping[str, Statistics] = field(default_factory=dict)
    has_stale_statistics: bool = False
    neighbours: Sequence[str] = ()
    """The relations beside it that its columns seem to be named after."""
    checked_constants: bytes = b""

    def has_check_that_names(self, value: str) -> bool:
        return value.encode() in self.checked_constants


class _Known(NamedTuple):
    version: str
    tables: Sequence[Table]
    read_at: float
    tested_at: float


class TableRequest:
    """One query for some names. It asks only for what has changed."""

    def __init__(self, store: dict[Name, _Known], names: Sequence[Name]) -> None:
        self._store = store
        self._names = names
        oldest = time.monotonic() - _LONGEST_KEPT_SECONDS
        self._known = {name: store[name] for name in names if name in store and store[name].read_at > oldest}
        versions = [self._known[name].version if name in self._known else None for name in names]
        self.query: Query = own(_sql(), [name.schema for name in names], [name.name for name in names], versions)

    def read(self, records: Sequence[Record]) -> list[Table]:
        now = time.monotonic()
        fresh = {}
        for name, (version, described) in zip(self._names, records, strict=True):
            if described is None:
                fresh[name] = self._known[name]._replace(tested_at=now)
            else:
                fresh[name] = _Known(version, [_table(facts) for facts in described if facts], now, now)
        if len(self._store) > _MOST_NAMES:
            self._store.clear()
        self._store.update(fresh)
        return _tables_of(fresh.values())


class TableCache:
    """One for each database."""

    def __init__(self) -> None:
        self._store: dict[Name, _Known] = {}

    def request(self, names: Sequence[Name]) -> TableRequest:
        return TableRequest(self._store, names)

    def recall(self, names: Sequence[Name], within_seconds: float) -> list[Table] | None:
        """These relations and those that they read, if each was found unchanged that recently."""
        oldest = time.monotonic() - within_seconds
        if all(name in self._store and self._store[name].tested_at > oldest for name in names):
            return _tables_of(self._store[name] for name in names)
        return None

    def doubt(self, names: Sequence[Name]) -> None:
        """They will not be recalled before they have been tested again."""
        for name in self._store.keys() & names:
            self._store[name] = self._store[name]._replace(tested_at=float("-inf"))


@cached()
def _sql() -> str:
    parts = sql_parts(__package__, "tables")
    return filled(parts["query"], version=filled(parts["version"], **parts), facts=filled(parts["facts"], **parts))


def _tables_of(known: Iterable[_Known]) -> list[Table]:
    return list({table.oid: table for each in known for table in each.tables}.values())


def _table(facts: Mapping[str, Any]) -> Table:
    columns = {
        number: TableColumn(name, short_type(type_name), not_null, None)
        for number, name, type_name, not_null in facts["columns"]
    }
    table = Table(
        oid=facts["oid"],
        schema=facts["schema"],
        name=facts["name"],
        relkind=facts["relkind"],
        on_search_path=facts["on_search_path"],
        internal=facts["internal"],
        columns=list(columns.values()),
        own_rows=facts["rows"],
        is_readable=facts["is_readable"],
        definition=facts["definition"],
        foreign_keys=list(map(_reference, facts["references"])),
        statistics={found["column"]: _statistics(found) for found in facts["statistics"]},
        has_stale_statistics=bool(facts["is_stale"]),
        neighbours=facts["neighbours"],
        checked_constants=_constants_in(" ".join(facts["checks"])),
    )
    inputs = {column: private.is_secret(source, column) for source, column in facts["inputs"]}
    table.renamed_secrets = private.made_of((column.name for column in table.columns), inputs)
    for is_primary, numbers in facts["unique_keys"]:
        table.unique_keys.append(tuple(columns[number].name for number in numbers))
        if is_primary:
            table.primary_key = table.unique_keys[-1]
    return table


def _reference(key: Mapping[str, Any]) -> Reference:
    pairs = {ours: theirs for ours, theirs, _ in key["pairs"]}
    leads_further = frozenset(ours for ours, _, is_key in key["pairs"] if is_key)
    return Reference(key["target"], key["name"], pairs, leads_further)


def _statistics(found: Mapping[str, Any]) -> Statistics:
    values = [value for part in found["values"] or () for value in part or ()]
    return Statistics(found["null_share"], found["distinct"], found["top_share"], found["is_partial"], values)


def _constants_in(tree: str) -> bytes:
    """The bytes of the constants in a check's stored tree. Printing the check as SQL would lock the table."""
    return bytes(int(number) % 256 for found in _CONSTANT_IN_TREE.findall(tree) for number in found.split())
