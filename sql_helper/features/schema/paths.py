"""Finds the chain of keys that best relates one table's rows to another's."""

import heapq
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from sql_helper.catalog.guesses import TENANTS, subject_of
from sql_helper.catalog.model import ForeignKey, Relation
from sql_helper.text import words

Joined = dict[Relation, Relation | None]
"""Each table so far, with a joined one that has many rows for each of its own, if there is one."""

# What a step costs. A guess at a direct key is still cheaper than two declared steps.
_STEP = 1.0
_GUESS = 0.5
# A bold guess costs more than two declared steps, but less than going up to a parent and down again.
_BOLD = 1.0
_NULLABLE = 0.2
_MULTIPLIES = 0.1
_UNNAMED = 0.05
_BOOKKEEPING = 2.5
# Up to a parent and down again pairs rows that share only that parent.
_SIBLINGS = 1.5
_THROUGH_A_HUB = 100
_AS_GOOD = 0.6
_LEAST_FOR_A_HUB = 4
_MOST_KEYS_COMPARED = 200
_SMALL_LOOKUPS = {"currency", "country", "status", "type", "language", "locale", "unit", "timezone", "date", "calendar"}
_BOOKKEEPING_WORDS = frozenset(words.split("created updated modified deleted creator updater edited changed"))


class JoinStep(NamedTuple):
    key: ForeignKey
    goes_up: bool
    """From the table that has the key to the one that it refers to."""
    is_bold: bool = False

    @property
    def start(self) -> Relation:
        return self.key.source if self.goes_up else self.key.target

    @property
    def end(self) -> Relation:
        return self.key.target if self.goes_up else self.key.source

    @property
    def start_columns(self) -> tuple[str, ...]:
        return self.key.columns if self.goes_up else self.key.target_columns

    @property
    def end_columns(self) -> tuple[str, ...]:
        return self.key.target_columns if self.goes_up else self.key.columns

    @property
    def fans_back(self) -> bool:
        """Many rows may refer to one."""
        return not self.key.source.is_unique(self.key.columns)

    @property
    def multiplies(self) -> bool:
        return not self.goes_up and self.fans_back

    @property
    def is_nullable(self) -> bool:
        return self.key.is_nullable


Path = tuple[JoinStep, ...]


def best_path(
    joined: Joined, wanted: Collection[Relation], bold: Collection[ForeignKey], without: ForeignKey | None = None
) -> Path:
    """The cheapest path to any wanted table, by Dijkstra's algorithm. Empty if there is none."""
    ties = count()  # so that the heap never compares tables
    queue: list[tuple[float, int, Relation, bool, Path]] = [
        (0, next(ties), table, bool(many), ()) for table, many in joined.items()
    ]
    done = set()
    while queue:
        cost, _, table, has_many, path = heapq.heappop(queue)
        if table in wanted:
            return path
        if (table, has_many) in done:
            continue
        done.add((table, has_many))
        is_hub = has_many and is_a_hub(table)
        passed = {step.start for step in path}
        for step in _steps(table, bold):
            if step.end not in joined and step.end not in passed and step.end is not table and step.key != without:
                arrives_from_many = step.goes_up and step.fans_back
                total = cost + _cost(step, has_many, is_hub)
                heapq.heappush(queue, (total, next(ties), step.end, arrives_from_many, (*path, step)))
    return ()


def rival_of(path: Path, joined: Joined) -> Path:
    """Another of the same length that is about as good, if there is one."""
    others = [best_path(joined, [path[-1].end], (), without=step.key) for step in path]
    most = _total(path, joined) + _AS_GOOD
    rivals = [other for other in others if len(other) == len(path) and _total(other, joined) <= most]
    return min(rivals, key=lambda other: _total(other, joined), default=())


def is_a_hub(table: Relation) -> bool:
    """Two rows that share one of its rows have nothing to do with each other, as with a tenant or a currency."""
    subject = subject_of(table.name)[-1:]
    if not TENANTS.isdisjoint(subject) or not _SMALL_LOOKUPS.isdisjoint(subject):
        return True
    # A hub by any other name has several tables that refer to it, and half of those also refer to each other.
    children = {key.source for key in table.referenced_by[:_MOST_KEYS_COMPARED]} - {table}
    if len(children) < _LEAST_FOR_A_HUB or len(table.references) > 1:
        return False
    linked = [child for child in children if any(key.target in children - {child} for key in child.references)]
    return len(linked) >= len(children) / 2


def _steps(table: Relation, bold: Collection[ForeignKey]) -> Iterator[JoinStep]:
    yield from (JoinStep(key, goes_up=True) for key in table.references)
    yield from (JoinStep(key, goes_up=False) for key in table.referenced_by)
    yield from (JoinStep(key, key.source is table, is_bold=True) for key in bold if table in (key.source, key.target))


def _total(path: Path, joined: Joined) -> float:
    total, has_many = 0.0, bool(joined[path[0].start])
    for step in path:
        total += _cost(step, has_many, has_many and is_a_hub(step.start))
        has_many = step.goes_up and step.fans_back
    return total


def _cost(step: JoinStep, has_many: bool, is_from_a_hub: bool) -> float:
    name = words.split(step.key.columns[-1])
    cost = _STEP
    if not step.key.oid:
        cost += _GUESS
    if step.is_bold:
        cost += _BOLD
    if step.is_nullable:
        cost += _NULLABLE
    if set(subject_of(step.key.target.name)).isdisjoint(name):
        cost += _UNNAMED
    if not _BOOKKEEPING_WORDS.isdisjoint(name):
        cost += _BOOKKEEPING
    if step.multiplies:
        cost += _MULTIPLIES
    if step.multiplies and has_many:
        cost += _THROUGH_A_HUB if is_from_a_hub else _SIBLINGS
    return cost
