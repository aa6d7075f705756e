"""The indexes that might serve a scan: the obvious ones, and others that only a trial can judge."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sql_helper.sql import quote
from sql_helper.sql.indexes import Definition, Key
from sql_helper.sql.predicates import HAS_ELEMENT, Predicate
from sql_helper.tuning.index import TRIGRAMS, Index
from sql_helper.tuning.partial import Subset, subset_of
from sql_helper.tuning.plan import STAND_IN
from sql_helper.tuning.scans import Scan
from sql_helper.tuning.tables import indexed_as

Bundle = tuple[Index, ...]
"""Indexes that help only together, as those for the sides of an OR do. Mostly there is one."""

_MOST_SIDES = 4
_MOST_EQUALITIES = 3
_MOST_INCLUDED = 4
_MOSTLY = 0.5
# A B-tree refuses a value of about 2,700 bytes, which a column that averages this many may well hold.
_WIDEST_KEY = 500
# Expressions that are immutable, and that no rewriting can turn into a condition on the bare column.
_INDEXABLE = re.compile(
    r"^\(*(lower|upper|md5|btrim|\"left\"|to_tsvector\('\w+'::regconfig,)"
    r"|^\(*\S+ (->>?|#>>) .*?'::text(\[\])?\)+(::(integer|bigint|numeric|boolean|uuid))?$"
)
_ORDERED_TYPE = re.compile(r"(smallint|int|bigint|numeric|real|float8|date|timestamp|timestamptz|uuid)(\(.*\))?")
_SHORT_TYPE = re.compile(rf"{_ORDERED_TYPE.pattern}|bool|(var)?char\(\d\d?\)")
# Why a table is read. Each completes "all its rows are read …".
_FEW = "to find a few"
_FIRST_FEW = "and sorted, to keep the first few"
_JOIN = "to join a few"


def obvious(scan: Scan) -> Bundle:
    """What to advise without a trial, for a large table that is read whole."""
    if not scan.is_large:
        return ()
    index = _best_guess(scan)
    if index:
        return (index,)
    return _for_each_side(scan) if scan.keeps_few else ()


def after_rewriting(scan: Scan) -> Bundle:
    """An index that would serve a condition, if that were written another way."""
    if not scan.is_large or not scan.keeps_few:
        return ()
    for predicate in scan.filters:
        column = quote.identifier(predicate.column)
        if predicate.operator == HAS_ELEMENT and scan.is_plain(predicate):
            proviso = f"= ANY ({column}) is written as {column} @> ARRAY[…]"
            return (replace(_index(scan, [Key(column)], _FEW, method="gin"), proviso=proviso),)
        can_stand_alone = _ORDERED_TYPE.fullmatch(scan.type_of(predicate)) and not scan.has_few_values(predicate.column)
        if can_stand_alone and not scan.is_plain(predicate):
            proviso = f"{column} stands alone on its side of the comparison"
            return (replace(_index(scan, [Key(column)], _FEW), proviso=proviso),)
    return ()


def worth_trying(scan: Scan) -> Iterator[Bundle]:
    """The likeliest come first."""
    yield obvious(scan)
    yield _for_each_side(scan)
    subset = subset_of(scan)
    indexes = list(_variants(scan))
    if subset:
        indexes += (_partial(index, subset) for index in _variants(_without(scan, subset)))
    yield from ((index,) for index in indexes)
    for index in indexes:
        covering = _covering(scan, index)
        if covering:
            yield (covering,)


def _best_guess(scan: Scan) -> Index | None:
    subset = subset_of(scan)
    if not subset:
        return _whole(scan)
    index = _whole(_without(scan, subset))
    if not index and scan.keeps_few:
        index = _index(scan, [Key(quote.identifier(subset.predicates[0].column))], _FEW)
    return _partial(index, subset) if index else None


def _whole(scan: Scan) -> Index | None:
    equal, ranges = _equalities(scan)[:_MOST_EQUALITIES], _ranges(scan)
    # An index that serves both the filter and the order can stop at the limit.
    if scan.top_order and not scan.joins:
        return _index(scan, scan.top_order, _FIRST_FEW, equal)
    if scan.extreme and not ranges:
        return _index(scan, scan.extreme, "to find the least or greatest", equal)
    if not scan.keeps_few:
        return _index(scan, [], _JOIN, scan.join_to_few) if scan.join_to_few else None
    return _for_filters(scan)


def _special(scan: Scan, predicate: Predicate) -> Index | None:
    """For the operators that a plain B-tree does not serve."""
    key, column_type = _key(scan, predicate), scan.type_of(predicate)
    if not key:
        return None
    is_text = column_type == "text" or column_type.startswith("varchar") or not scan.is_plain(predicate)
    if predicate.operator == "~~" and is_text and re.match(r"'[^%_']", predicate.value):
        return _index(scan, [key._replace(operator_class="text_pattern_ops")], "to find a prefix")
    may_have_trigrams = re.search(r"'.*[^%_']{3}.*'", predicate.value) or STAND_IN.search(predicate.value)
    if predicate.operator in ("~~", "~~*") and is_text and may_have_trigrams:
        reason = "for a pattern that defeats an ordinary index"
        return _index(scan, [key._replace(operator_class=TRIGRAMS)], reason, method="gin")
    is_container = column_type.endswith(("jsonb", "[]", "tsvector")) or "to_tsvector" in key.expression
    if predicate.operator in ("@>", "&&", "@@", "?") and is_container:
        return _index(scan, [key], _FEW, method="gin")
    return None


def _for_each_side(scan: Scan) -> Bundle:
    """An OR can use indexes only if each of its sides has one."""
    for sides in scan.alternatives:
        for_each = dict.fromkeys(_for_filters(replace(scan, filters=side)) for side in sides)
        if None not in for_each and len(for_each) <= _MOST_SIDES:
            reason = "for an OR, which needs an index for each side"
            return tuple(replace(index, reason=reason) for index in for_each if index)
    return ()


def _for_filters(scan: Scan) -> Index | None:
    equal, ranges = _equalities(scan)[:_MOST_EQUALITIES], _ranges(scan)
    if equal or ranges:
        return _index(scan, ranges[:1], _FEW, equal)
    return next(filter(None, (_special(scan, predicate) for predicate in scan.filters)), None)


def _variants(scan: Scan) -> Iterator[Index]:
    equal, ranges = _equalities(scan)[:_MOST_EQUALITIES], _ranges(scan)
    # Each equality gets a turn in front, where it may serve other queries too.
    turns = [[key, *(other for other in equal if other != key)] for key in equal]
    openings = [*([key] for key in equal), *turns]
    # A range or an order may also come first, unless the values are unknown: a range's width is then only a guess.
    is_guess = any(STAND_IN.search(predicate.value) for predicate in scan.filters)
    if not equal or not is_guess:
        openings.append([])
    for keys in openings:
        if keys:
            yield _index(scan, [], _FEW, keys)
        yield from (_index(scan, [key], _FEW, keys) for key in ranges)
        # The order comes only after every equality. Without them an index would look as cheap, but only because the
        # planner takes the matching rows to be evenly spread.
        if len(keys) == len(equal) and (scan.top_order or scan.extreme):
            yield _index(scan, scan.top_order or scan.extreme, _FIRST_FEW, keys)
    for joined in scan.joins:
        for keys in [*([key] for key in joined), joined]:
            yield _index(scan, [], _JOIN, keys)
            yield from (_index(scan, [key], _JOIN, keys) for key in [*equal, *ranges, *scan.top_order[:1]])


def _covering(scan: Scan, index: Index) -> Index | None:
    """With the other columns that are read, so that the table itself need not be."""
    missing = [name for name in scan.columns_read if quote.identifier(name) not in index.definition.stored]
    are_short = all(_SHORT_TYPE.fullmatch(column.type) for column in scan.table.columns if column.name in missing)
    is_whole_row = len(scan.columns_read) == len(scan.table.columns)
    if not 0 < len(missing) <= _MOST_INCLUDED or not are_short or is_whole_row:
        return None
    return replace(index, definition=replace(index.definition, include=tuple(map(quote.identifier, missing))))


def _equalities(scan: Scan) -> list[Key]:
    """Those that leave the fewest rows come first."""

    def distinct(predicate: Predicate) -> float:
        statistics = scan.facts.columns.get(predicate.column)
        return statistics.distinct if statistics and predicate.operator == "=" else 0

    def is_rarely_null(predicate: Predicate) -> bool:
        """As a key, a column that is mostly NULL narrows nothing. It belongs in a partial index's WHERE."""
        statistics = scan.facts.columns.get(predicate.column)
        return statistics is not None and statistics.null_share < _MOSTLY

    equal = [each for each in scan.filters if each.operator == "=" or (each.is_null_test and is_rarely_null(each))]
    return _keys(scan, sorted(equal, key=distinct, reverse=True))


def _ranges(scan: Scan) -> list[Key]:
    keys = _keys(scan, [predicate for predicate in scan.filters if predicate.operator in ("<", "<=", ">", ">=")])
    return [key for key in keys if key not in _equalities(scan)]


def _keys(scan: Scan, found: Sequence[Predicate]) -> list[Key]:
    def is_narrow(column: str) -> bool:
        return column not in scan.facts.columns or scan.facts.columns[column].width <= _WIDEST_KEY

    keys = (_key(scan, predicate) for predicate in found if is_narrow(predicate.column) or not scan.is_plain(predicate))
    return list(dict.fromkeys(filter(None, keys)))


def _key(scan: Scan, predicate: Predicate) -> Key | None:
    if scan.is_plain(predicate):
        return Key(quote.identifier(predicate.column)) if scan.table.column(predicate.column) else None
    expression = predicate.expression
    can_be_written = expression.isprintable() and not STAND_IN.search(expression)
    # The planner only guesses that an expression is selective.
    is_worth_it = _INDEXABLE.match(expression) and not scan.has_few_values(predicate.column)
    return Key(f"({expression})") if can_be_written and is_worth_it else None


def _index(scan: Scan, ordered: Sequence[Key], reason: str, equal: Sequence[Key] = (), method: str = "btree") -> Index:
    rest = [key for key in ordered if Key(key.expression) not in equal]
    return Index(indexed_as(scan.table), Definition((*equal, *rest), method), reason, len(equal))


def _without(scan: Scan, subset: Subset) -> Scan:
    return replace(scan, filters=[predicate for predicate in scan.filters if predicate not in subset.predicates])


def _partial(index: Index, subset: Subset) -> Index:
    return replace(index, definition=replace(index.definition, where=subset.conditions), share=subset.share)
