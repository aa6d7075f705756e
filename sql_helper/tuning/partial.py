"""Finds the conditions that mark a lasting subset of a table, such as live rows or waiting jobs."""

import math
from typing import NamedTuple

from sql_helper.sql import quote
from sql_helper.sql.predicates import Predicate
from sql_helper.tuning.scans import Scan
from sql_helper.tuning.tables import indexed_as

# A condition that keeps more than this saves too little to tie an index to it.
_MOST_ROWS = 0.95
# In a queue, most rows have come to one state, and few are in the others.
_SETTLED, _WAITING = 0.6, 0.2
# Without statistics, IS NULL is taken for a soft delete, which leaves most rows.
_LIKELY_LIVE = 0.9


class Subset(NamedTuple):
    predicates: tuple[Predicate, ...]
    conditions: tuple[str, ...]
    """The same, for an index's WHERE. Any value in them is the query's own."""
    share: float


class _Mark(NamedTuple):
    condition: str
    share: float
    """Of the rows that meet it."""


def subset_of(scan: Scan) -> Subset | None:
    lasting = {}
    for predicate in filter(scan.is_plain, scan.filters):
        mark = _mark(scan, predicate)
        if mark and mark.share <= _MOST_ROWS:
            lasting[predicate] = mark
    if not lasting:
        return None
    conditions, shares = zip(*sorted(lasting.values()), strict=True)
    return Subset(tuple(lasting), conditions, math.prod(shares))


def _mark(scan: Scan, predicate: Predicate) -> _Mark | None:
    statistics = scan.facts.columns.get(predicate.column)
    column = quote.identifier(predicate.column)
    if not statistics:
        return _Mark(f"{column} IS NULL", _LIKELY_LIVE) if predicate.is_null_test else None
    match predicate.operator, predicate.value:
        case "is", "NULL":
            return _Mark(f"{column} IS NULL", statistics.null_share)
        case "is", "NOT NULL":
            return _Mark(f"{column} IS NOT NULL", 1 - statistics.null_share)
        case "=", "true":
            return _Mark(column, statistics.shares.get("t", 0))
        case "=", "false":
            return _Mark(f"NOT {column}", statistics.shares.get("f", 0))
        case (("=" | "<>"), _) if max(statistics.shares.values(), default=0) >= _SETTLED:
            return _state(scan, predicate)
    return None


def _state(scan: Scan, predicate: Predicate) -> _Mark | None:
    values = predicate.literals
    if not values or indexed_as(scan.table).is_private(predicate.column):
        return None
    statistics = scan.facts.columns[predicate.column]
    share = sum(statistics.shares.get(value, 0) for value in values)
    if predicate.operator == "<>":
        share = max(0, 1 - statistics.null_share - share)
    if share > _WAITING or (len(values) > 1 and predicate.operator == "<>"):
        return None
    shown = ", ".join(map(quote.shown, values))
    if len(values) > 1:
        # HypoPG matches a list of varchar values only with the cast that the plan has.
        return _Mark(f"{predicate.expression} IN ({shown})", share)
    return _Mark(f"{quote.identifier(predicate.column)} {predicate.operator} {shown}", share)
