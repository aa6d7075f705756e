"""DISTINCT ON with nothing to say which row of each group is kept."""

from collections.abc import Iterator

from sql_helper.answers import probes
from sql_helper.answers.edits import add_order
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import distinct_on, plain_refs, settled
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node
from sql_helper.results.findings import Severity

BAD = [
    "SELECT DISTINCT ON (customer_id) customer_id, status, ordered_at FROM orders",
    "SELECT sum(order_id) FROM (SELECT DISTINCT ON (o.status) * FROM orders o) latest",
    "SELECT DISTINCT ON (customer_id) customer_id, order_id FROM orders ORDER BY 1",
]
GOOD = [
    "SELECT DISTINCT ON (customer_id) customer_id, status FROM orders ORDER BY customer_id, ordered_at DESC",
    "SELECT DISTINCT ON (status) status FROM orders",
    "SELECT DISTINCT ON (c.customer_id) c.name FROM customers c JOIN orders USING (customer_id)",
]


def check(frame: Frame) -> Iterator[Found]:
    keys, order = distinct_on(frame), frame.node.args.get("order")
    ordered = [frame.resolved(item.this) for item in order.expressions] if order else []
    if not keys or frame.is_presorted or frame.aggregates or not all(_is_among(frame, item, keys) for item in ordered):
        return
    known = settled(frame, plain_refs(frame, keys))
    values = [output.value for output in frame.outputs if output.is_used and not _is_among(frame, output.value, keys)]
    arbitrary = [value for value in values if not known.issuperset(_inputs(frame, value))]
    if not arbitrary:
        return
    tables = [source for source in frame.sources if source.table and source not in known]
    newest: list[str] = []
    for source in tables:
        if source.table:
            newest += (f"{source.columns[name]} DESC" for name in source.table.primary_key)
    missing = [frame.sql_of(key) for key in keys if not _is_among(frame, key, ordered)]
    fault = Fault(
        Severity.WARNING,
        "DISTINCT ON keeps an arbitrary row of each group",
        "No ORDER BY says which comes first within one.",
        "Order by its expressions, then by whatever puts the wanted row first.",
        add_order(frame, [*missing, *newest]) if newest else [],
    )
    differ = f"count(DISTINCT ROW({', '.join(map(frame.sql_of, arbitrary))})::text) > 1"
    sql = probes.over_rows(frame, groups=probes.grouping(frame, keys), having=[differ])
    # With no data to go by, a review goes by the keys.
    has_statistics = any(source.table and source.table.statistics for source in tables)
    is_likely = not frame.query.returned and bool(newest) and not has_statistics
    yield probes.if_any_row(frame, sql, fault, "DISTINCT ON has different rows to choose from", is_likely=is_likely)


def _is_among(frame: Frame, value: Node | Ref, others: list[Node]) -> bool:
    return any(frame.is_same(value, other) for other in others)


def _inputs(frame: Frame, value: Node | Ref) -> list[Ref | None]:
    return [value] if isinstance(value, Ref) else frame.refs_in(value)
