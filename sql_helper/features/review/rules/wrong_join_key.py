"""A join on columns that, by their foreign keys, identify different things."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.catalog.model import ForeignKey, Relation
from sql_helper.features.review.keys import determined
from sql_helper.features.review.query import Frame, Ref, Source, text
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote

BAD = [
    "SELECT count(*) FROM orders o JOIN customers c ON c.customer_id = o.order_id",
    "WITH i AS (SELECT order_id AS id, product_id FROM order_items) SELECT count(*) FROM i JOIN products p ON p.product_id = i.id",
]
GOOD = [
    "SELECT count(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id",
    "SELECT count(*) FROM payments y JOIN order_items i ON i.order_id = y.order_id",
    "SELECT count(*) FROM order_items i JOIN products p ON p.price = i.unit_price",
    "SELECT count(*) FROM orders a JOIN orders b USING (customer_id)",
]


def check(frame: Frame) -> Iterator[Finding]:
    for one, other in frame.equal_columns:
        if not one.origin or not other.origin:
            continue
        (table, column), (other_table, other_column) = one.origin, other.origin
        meanings = _identifies(table, column.name), _identifies(other_table, other_column.name)
        between = [(k, a, b) for a, b in ((one, other), (other, one)) for k in _declared(a, b)]
        refers = any(
            name in k.columns
            for t, name in ((table, column.name), (other_table, other_column.name))
            for k in t.references
            if k.oid
        )
        joined = {frozenset(pair) for pair in frame.equal_columns}
        rightly = [[frozenset(pair) in joined for pair in _pairs(*link)] for link in between]
        if any(matches and all(matches) for matches in rightly):
            continue
        is_partial = any(any(matches) for matches in rightly) and not _is_settled(frame, one, other)
        if is_partial or (all(meanings) and not meanings[0] & meanings[1] and (between or refers)):
            written = f"{text(one.node())} = {text(other.node())}"
            keys = "; ".join(
                f"{k.source} ({quote.identifiers(k.columns)}) → {k.target} ({quote.identifiers(k.target_columns)})"
                for k, _, _ in between
            )
            yield Finding(
                Severity.CRITICAL,
                f"the join on {written} {'uses only part of' if is_partial else 'contradicts'} a foreign key",
                f"Declared: {keys}."
                if keys
                else f"One identifies rows of {min(map(str, _tables(meanings[0])))}, "
                f"the other of {min(map(str, _tables(meanings[1])))}.",
                _fix(frame, one, other, _pairs(*between[0]) if between else []),
            )


def _identifies(table: Relation, name: str, depth: int = 0) -> set[tuple[Relation, str]]:
    """The key columns whose values this column holds."""
    found = (
        {(table.root, name)}
        if name in table.primary_key or any(name in k.target_columns for k in table.referenced_by)
        else set()
    )
    for key in table.references if depth < 5 else ():
        if key.oid and name in key.columns:
            found |= _identifies(key.target, key.target_columns[key.columns.index(name)], depth + 1)
    return found


def _tables(meanings: set[tuple[Relation, str]]) -> list[Relation]:
    own = [table for table, name in meanings if not any(name in key.columns for key in table.references)]
    return own or [table for table, _ in meanings]


def _declared(source: Ref, target: Ref) -> list[ForeignKey]:
    assert source.origin and target.origin
    return [key for key in source.origin[0].references if key.oid and key.target is target.origin[0]]


def _pairs(key: ForeignKey, source: Ref, target: Ref) -> list[tuple[Ref, Ref]]:
    """The key's columns under the names that these sources give them. Empty if a subquery leaves one out."""
    ours = [_named(source.source, key.source, name) for name in key.columns]
    theirs = [_named(target.source, key.target, name) for name in key.target_columns]
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a and b]
    return pairs if len(pairs) == len(ours) else []


def _named(source: Source, table: Relation, column: str) -> Ref | None:
    refs = (Ref(source, name) for name in source.outputs)
    return next((ref for ref in refs if ref.origin == (table, table.column(column))), None)


def _is_settled(frame: Frame, one: Ref, other: Ref) -> bool:
    return other.source in determined(frame, [one.source]) or one.source in determined(frame, [other.source])


def _fix(frame: Frame, one: Ref, other: Ref, pairs: list[tuple[Ref, Ref]]) -> str:
    if not pairs:
        return "describe_tables gives the join path between these tables"
    right = exp.and_(*(a.node().eq(b.node()) for a, b in pairs))
    for condition in frame.conditions:
        if isinstance(condition, exp.EQ) and {frame.ref(condition.this), frame.ref(condition.expression)} == {
            one,
            other,
        }:
            return frame.query.rewritten(condition, lambda _: right)
    return f"join ON {text(right)}"
