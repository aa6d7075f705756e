"""A condition in WHERE that throws away the rows that an outer join was there to keep."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_to_join, change_where, conjunct
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import is_set_if_matched, settled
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


def _judge(frame: Frame, condition: Node, ref: Ref) -> Iterator[Found]:
    source = ref.source
    is_exclusion = _is_exclusion(condition)
    if not frame.query.returned:
        yield _fault(frame, condition, ref, is_exclusion)
    elif source.is_optional and (is_exclusion or _wants_zeros(frame, source)):
        # Anywhere else, whoever wrote LEFT JOIN from habit gets the rows that they meant.
        fault = _fault(frame, condition, ref, is_exclusion)
        sql = _look_for_dropped_rows(frame, condition, ref, is_exclusion)
        yield probes.if_any_row(frame, sql, fault, f"WHERE drops rows that the outer join to {source} kept")


def _is_exclusion(condition: Node) -> bool:
    """Such as `<> 'x'`, which a row with no match was surely meant to pass."""
    return isinstance(bare(condition), exp.NEQ | exp.Not) or is_negated(bare(condition))


def _wants_zeros(frame: Frame, source: Source) -> bool:
    """It aggregates the source's rows for each row of the other side."""
    kept = [other for other in frame.sources if not other.is_optional]
    is_aggregated = any(source in frame.sources_in(call) for call in frame.aggregates)
    is_grouped_by = any(source in frame.sources_in(group) for group in frame.groups)
    return bool(frame.groups) and is_aggregated and not is_grouped_by and source not in settled(frame, kept)


def _fault(frame: Frame, condition: Node, ref: Ref, is_exclusion: bool) -> Fault:
    join, text = ref.source.join, frame.text
    can_move = join and join.side == "LEFT" and frame.sources_in(condition) == {ref.source} and not is_exclusion
    if (join and join.side == "FULL") or any(source.join and source.join.side == "FULL" for source in frame.sources):
        effect = f"drops the rows that the FULL JOIN kept with no match in {ref.nulled_by}"
    else:
        effect = f"turns the outer join to {ref.nulled_by} into an inner join"
    if can_move and isinstance(frame.node, exp.Select):
        advice, edits = (
            "Move it into the join's ON, or",
            [*_into_join(frame, condition, ref.source), *change_where(frame, drop=[condition])],
        )
    else:
        advice, edits = (
            f"Add OR {ref} IS NULL, or",
            [text.replace(condition, f"({text.of(condition)} OR {ref} IS NULL)")],
        )
    evidence = "Rows with no match have NULL there, so they are dropped."
    return Fault(
        Severity.WARNING,
        f"WHERE {text.shown(condition)} {effect}",
        evidence,
        f"{advice} change the join if that is meant.",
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
