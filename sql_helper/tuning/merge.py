"""Makes one index do the work of several."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, permutations

from sql_helper.sql import quote
from sql_helper.tuning.index import Index
from sql_helper.tuning.tables import Tables

# Once the first key has narrowed a search to this many rows, more keys save next to nothing.
_HANDFUL = 20
_MOST_INCLUDED = 5


def merged(wanted: Sequence[Index], tables: Tables) -> Mapping[Index, list[Index]]:
    """The indexes to build, each with those of `wanted` whose work it does. For when no trial can choose."""
    groups: dict[Index, list[Index]] = {}
    for index in sorted(wanted, key=lambda index: len(index.definition.keys)):
        members, best = [index], index
        for kept in list(groups):
            together = [*groups[kept], *members]
            shared = _one_for_all([*_arrangements(kept), *_arrangements(best)], together, tables)
            if shared:
                del groups[kept]
                members, best = together, shared
        groups[best] = members
    return groups


def is_enough(index: Index, wanted: Index, tables: Tables) -> bool:
    if index.table is not wanted.table:
        return False
    if wanted.is_served_by(index.definition):
        return True
    first = index.definition.keys[0]
    has_its_rows = set(index.definition.where) <= set(wanted.definition.where)
    starts_with_an_equality = first in wanted.definition.keys[: wanted.equalities]
    if index.definition.method != "btree" or not has_its_rows or not starts_with_an_equality:
        return False
    largest = max(tables.parts(index.table).values(), key=lambda facts: facts.rows)
    distinct = (each.distinct for name, each in largest.columns.items() if quote.identifier(name) == first.expression)
    return largest.rows / next(distinct, 1) <= _HANDFUL


def with_shared_columns(indexes: Iterable[Index]) -> Iterator[Index]:
    """For indexes that differ only in the columns that they include, ones that include those of two or of all."""
    by_keys: dict[Index, list[tuple[str, ...]]] = {}
    for index in dict.fromkeys(indexes):
        if index.definition.include:
            by_keys.setdefault(_including(index, ()), []).append(index.definition.include)
    for bare, lists in by_keys.items():
        for chosen in [lists, *combinations(lists[:_MOST_INCLUDED], 2)]:
            columns = tuple(sorted(set().union(*chosen)))
            if max(map(len, chosen)) < len(columns) <= _MOST_INCLUDED:
                yield _including(bare, columns)


def _one_for_all(options: Sequence[Index], wanted: Sequence[Index], tables: Tables) -> Index | None:
    for option in options:
        if all(is_enough(option, index, tables) for index in wanted):
            return option
    return None


def _including(index: Index, columns: tuple[str, ...]) -> Index:
    return replace(index, definition=replace(index.definition, include=columns))


def _arrangements(index: Index) -> Iterator[Index]:
    definition = index.definition
    for leading in permutations(definition.keys[: index.equalities]):
        arranged = replace(definition, keys=(*leading, *definition.keys[index.equalities :]))
        yield replace(index, definition=arranged)
        if arranged.where:
            yield replace(index, definition=replace(arranged, where=()), share=1)
