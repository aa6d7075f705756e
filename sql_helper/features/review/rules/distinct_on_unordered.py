"""DISTINCT ON with nothing to say which row of each group is kept."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.keys import determined
from sql_helper.features.review.query import Frame, Ref, text
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT DISTINCT ON (customer_id) customer_id, status, ordered_at FROM orders",
    "SELECT sum(order_id) FROM (SELECT DISTINCT ON (o.status) * FROM orders o) latest",
]
GOOD = [
    "SELECT DISTINCT ON (customer_id) customer_id, status FROM orders ORDER BY customer_id, ordered_at DESC",
    "SELECT DISTINCT ON (status) status FROM orders",
    "SELECT DISTINCT ON (c.customer_id) c.name FROM customers c JOIN orders USING (customer_id)",
]


def check(frame: Frame) -> Iterator[Finding]:
    distinct = frame.node.args.get("distinct")
    if not distinct or not distinct.args.get("on") or frame.node.args.get("order"):
        return
    keys = [frame.resolved(node) for node in distinct.args["on"].expressions]
    fixed = [ref for node in keys if (ref := frame.ref(node))]
    settled = determined(frame, [], fixed)
    refs = [
        value if isinstance(value, Ref) else frame.ref(value) for value in frame.outputs.values() if value not in keys
    ]
    if frame.is_presorted or (frame.outputs and all(ref and (ref in fixed or ref.source in settled) for ref in refs)):
        return
    newest = [
        exp.Ordered(this=Ref(source, name).node(), desc=True, nulls_first=True)
        for source in frame.sources
        if source.relation and source not in settled
        for name in source.relation.primary_key
    ]
    yield Finding(
        Severity.WARNING,
        f"DISTINCT ON {text(distinct.args['on'])} has no ORDER BY, so the row that it keeps from each group is arbitrary",
        "Order by those expressions, then by whatever puts the wanted row first.",
        frame.query.rewritten(frame.node, lambda select: select.order_by(*keys, *newest)),  # type: ignore[attr-defined]
    )
