"""A condition in WHERE that throws away the rows that an outer join was there to keep."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.nulls import rejects_null
from sql_helper.features.review.query import Frame, Node, Ref, name_node, text
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT count(*) FROM customers LEFT JOIN orders USING (customer_id) WHERE extract(day FROM ordered_at) = 1",
    "SELECT count(*) FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id WHERE o.status = 'returned'",
    "SELECT count(*) FROM customers LEFT JOIN orders USING (customer_id) WHERE order_id BETWEEN 1 AND 9 AND true",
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


def check(frame: Frame) -> Iterator[Finding]:
    # Unqualified, a column of USING is not the optional side's.
    merged = {ref.name for pair in frame.merged for ref in pair}
    for condition in frame.where:
        unqualified = {column.name for column in condition.find_all(exp.Column) if not column.table}
        refs = (frame.ref(c) for c in condition.find_all(exp.Column) if frame.query.frame_of(c) is frame)
        is_correlated = any(ref and ref.source not in frame.sources for ref in refs)
        for ref in sorted(rejects_null(frame, condition), key=lambda ref: ref.name):
            optional = next((link.source for link in ref.chain() if link.source.optional), None)
            # In a correlated subquery, finding no match is the point.
            if optional and not is_correlated and ref.name not in merged & unqualified:
                yield Finding(
                    Severity.WARNING,
                    f"WHERE {text(condition)} turns the outer join to {optional} into an inner join",
                    "Rows with no match have NULL there, so they are dropped. If that is meant, write JOIN.",
                    _fix(frame, condition, ref),
                )
                break


def _fix(frame: Frame, condition: Node, ref: Ref) -> str:
    source, joins = ref.source, frame.node.args.get("joins") or []
    place = next((number for number, join in enumerate(joins) if join is source.join), None)
    can_move = source.join and source.join.side == "LEFT" and frame.sources_in(condition) == {source}
    if place is None or not can_move:
        is_null = ref.node().is_(exp.Null())
        return frame.query.rewritten(condition, lambda same: exp.paren(exp.or_(same, is_null)))

    def move_into_join(select: Node) -> Node:
        join, rest = select.args["joins"][place], [other for other in frame.where if other is not condition]
        if join.args.get("on"):
            join.set("on", exp.and_(join.args["on"], condition))
        else:
            join.set("this", exp.select("*").from_(join.this).where(condition).subquery(name_node(source.alias)))
        select.set("where", exp.Where(this=exp.and_(*rest)) if rest else None)
        return select

    return frame.query.rewritten(frame.node, move_into_join)
