"""A condition in WHERE that throws away the rows that an outer join was there to keep."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_to_join, change_where, conjunct
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import anti_joined, is_set_if_matched, settled
from sql_helper.answers.nulls import rejects_null
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node, bare, is_negated
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.sql.splice import Edit

BAD = [
    "SELECT c.email, count(o.order_id) FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id "
    "WHERE o.status = 'returned' GROUP BY 1",
    "SELECT email, count(order_id) FROM customers LEFT JOIN orders USING (customer_id) "
    "WHERE extract(day FROM ordered_at) = 1 AND true GROUP BY 1",
    "SELECT count(*) FROM orders o LEFT JOIN payments y ON y.order_id = o.order_id WHERE y.method <> 'card'",
    "SELECT c.email, sum(i.quantity), count(o.order_id) > 0 FROM customers c LEFT JOIN orders o USING (customer_id) "
    "INNER JOIN order_items i ON i.order_id = o.order_id AND i.product_id = 1 GROUP BY 1",
    "SELECT count(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id "
    "WHERE o.order_id IS NULL AND o.status = 'returned'",
]
BAD_IN_REVIEW = [
    "SELECT count(*) FROM customers LEFT JOIN orders USING (customer_id) WHERE order_id BETWEEN 1 AND 9",
    "WITH j AS (SELECT o.status FROM orders o RIGHT JOIN customers c ON o.customer_id = c.customer_id AND order_id < 9) "
    "SELECT count(*) FROM j WHERE status <> 'returned'",
]
GOOD = [
    "SELECT count(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.status = 'returned'",
    "SELECT count(*) FROM customers LEFT JOIN orders o USING (customer_id) WHERE o.order_id IS NULL AND customer_id > 1",
    "SELECT count(*) FROM customers LEFT JOIN orders USING (customer_id) WHERE status = 'returned' OR status IS NULL",
    "SELECT count(*) FROM customers LEFT JOIN orders USING (customer_id) WHERE coalesce(status, '') <> 'returned'",
    "SELECT count(*) FROM orders RIGHT JOIN customers USING (customer_id) WHERE customer_id > 1",
]


def check(frame: Frame) -> Iterator[Found]:
    # Unqualified, a column of USING is not the optional side's.
    merged = {ref.name for pair in frame.merged for ref in pair}
    for condition in frame.where:
        unqualified = {column.name for column in condition.find_all(exp.Column) if not column.table}
        refs = [ref for ref in rejects_null(frame, condition) if ref.nulled_by and ref.name not in merged & unqualified]
        # In a correlated subquery, finding no match is the point.
        if refs and all(not ref or ref.source.frame is frame for ref in frame.refs_in(condition)):
            yield from _judge(frame, condition, min(refs, key=str))
    for source in frame.sources:
        if source.join and not source.join.side and source.join.parent is frame.node:
            yield from _judge_inner_join(frame, source)


def _judge(frame: Frame, condition: Node, ref: Ref) -> Iterator[Found]:
    source = ref.source
    is_exclusion = _is_exclusion(condition)
    if source in anti_joined(frame):
        yield _fault(frame, condition, ref, is_exclusion=False)  # no row can pass both
    elif not frame.query.returned:
        is_a_lookup = source in settled(frame, [other for other in frame.sources if not other.is_optional])
        fault = _fault(frame, condition, ref, is_exclusion)
        if source.is_optional and is_a_lookup and not is_exclusion:
            fault = replace(fault, severity=Severity.NOTE)
        yield fault
    elif source.is_optional and (is_exclusion or _wants_zeros(frame, source)):
        # Anywhere else, whoever wrote LEFT JOIN from habit gets the rows that they meant.
        fault = _fault(frame, condition, ref, is_exclusion)
        sql = _look_for_dropped_rows(frame, condition, ref, is_exclusion)
        yield probes.if_any_row(frame, sql, fault, f"WHERE drops rows that the outer join to {source} kept")


def _judge_inner_join(frame: Frame, inner: Source) -> Iterator[Found]:
    """One that comes after the outer join, and needs its columns."""
    needed = {ref.source for condition in inner.on for ref in rejects_null(frame, condition)}
    for source in frame.sources[: frame.sources.index(inner)]:
        is_anti_join = source in anti_joined(frame)
        is_undone = source in needed and source.join and source.join.side == "LEFT" and not inner.is_optional
        if is_undone and (is_anti_join or _wants_zeros(frame, source, inner)):
            before_it = frame.text.layout.up_to_word(inner.item.whole, "join")
            fault = Fault(
                Severity.WARNING,
                f"the inner join to {inner} drops the rows that the outer join to {source} kept",
                advice=f"Write LEFT JOIN {inner}.",
                edits=[frame.text.replace(before_it, "LEFT JOIN")],
                wrong_join_in=frame,
            )
            joined = next(filter(is_set_if_matched, source.columns.values()), None)
            sql = probes.over_rows(frame, where=[f"{joined} IS NULL"], edits=fault.edits) if joined else None
            yield probes.if_any_row(frame, sql, fault, f"the join to {inner} drops rows", is_likely=is_anti_join)


def _is_exclusion(condition: Node) -> bool:
    """Such as `<> 'x'`, which a row with no match was surely meant to pass."""
    return isinstance(bare(condition), exp.NEQ | exp.Not) or is_negated(bare(condition))


def _wants_zeros(frame: Frame, *joined: Source) -> bool:
    """It aggregates the source's rows for each row of the other side."""
    kept = [other for other in frame.sources if not other.is_optional and other not in joined]
    is_aggregated = any(frame.sources_in(call).intersection(joined) for call in frame.aggregates)
    is_grouped_by = any(frame.sources_in(group).intersection(joined) for group in frame.groups)
    return bool(frame.groups) and is_aggregated and not is_grouped_by and joined[0] not in settled(frame, kept)


def _fault(frame: Frame, condition: Node, ref: Ref, is_exclusion: bool) -> Fault:
    source, text = ref.source, frame.text
    effect = f"turns the outer join to {ref.nulled_by} into an inner join"
    if ref.nulled_by and any(other.join and other.join.side == "FULL" for other in ref.nulled_by.frame.sources):
        effect = f"drops the rows that the FULL JOIN kept with no match in {ref.nulled_by}"
    is_left_join = source.join and source.join.side == "LEFT" and isinstance(frame.node, exp.Select)
    if is_left_join and frame.sources_in(condition) == {source} and not is_exclusion:
        change = "Move it into the join's ON"
        edits = [*_into_join(frame, condition, source), *change_where(frame, drop=[condition])]
    else:
        change = f"Add OR {ref} IS NULL"
        edits = [text.replace(condition, f"({text.of(condition)} OR {ref} IS NULL)")]
    return Fault(
        Severity.WARNING,
        f"WHERE {text.shown(condition)} {effect}",
        "Rows with no match have NULL there, so they are dropped.",
        f"{change}, or change the join if that is meant.",
        edits,
    )


def _into_join(frame: Frame, condition: Node, source: Source) -> list[Edit]:
    text, item = frame.text, source.item
    if item.on:
        return add_to_join(source, conjunct(frame, condition))
    filtered = f"(SELECT * FROM {text.of(item.source)} WHERE {text.of(condition)}) AS {quote.identifier(source.alias)}"
    return [text.replace(item.source, filtered)]


def _look_for_dropped_rows(frame: Frame, condition: Node, ref: Ref, is_exclusion: bool) -> str | None:
    source = ref.source
    others = [other for other in frame.where if source in frame.sources_in(other)]
    joined = next(filter(is_set_if_matched, source.columns.values()), ref)
    if is_exclusion:
        return probes.over_rows(frame, where=[f"{joined} IS NULL"], without=[condition])
    passes = " AND ".join(conjunct(frame, other) for other in others)
    groups = probes.grouping(frame, frame.groups)
    return probes.over_rows(frame, groups=groups, having=[f"count(*) FILTER (WHERE {passes}) = 0"], without=others)
