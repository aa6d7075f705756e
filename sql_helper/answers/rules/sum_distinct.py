"""sum(DISTINCT …) as a cure for a join's repeats. It also drops different rows that happen to have the same value."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.repeats import find_repeat, one_for_each_group, valued_refs
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, is_aggregate
from sql_helper.answers.unjoin import without_joins
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT sum(DISTINCT y.amount) FROM payments y JOIN order_items USING (order_id)",
    "SELECT status, avg(DISTINCT total) FROM stg_orders o JOIN stg_lines l ON l.order_id = o.order_id GROUP BY 1",
]
GOOD = [
    "SELECT sum(DISTINCT quantity) FROM order_items",
    "SELECT p.product_id, sum(DISTINCT p.price) FROM products p JOIN order_items USING (product_id) GROUP BY 1",
    "SELECT sum(DISTINCT o.order_id) FROM orders o JOIN order_items USING (order_id)",
]


def check(frame: Frame) -> Iterator[Found]:
    for call in filter(is_aggregate, frame.own(exp.Sum, exp.Avg)):
        if not isinstance(call.this, exp.Distinct):
            continue
        value = call.this.expressions[0]
        ref = next(iter(valued_refs(frame, value)), None)
        if not ref or ref.source.frame is not frame:
            continue
        is_joined = any(len(link.source.frame.sources) > 1 for link in ref.chain())
        if is_joined and ref.source not in one_for_each_group(frame, [*frame.groups, value]):
            yield _drops_rows(frame, call, ref)


def _drops_rows(frame: Frame, call: Node, ref: Ref) -> Found:
    text, value = frame.text, call.this.expressions[0]
    repeat = find_repeat(frame, [ref.source], frame.groups)
    edits = without_joins(frame, repeat.by) if repeat else []
    if edits or (not repeat and ref.source.whole_table):
        edits.append(text.replace(call, f"{call.key}({text.of(value)})"))
    if repeat:
        advice = f"Drop DISTINCT. {repeat.advice}"
    else:
        advice = "Drop DISTINCT, and aggregate before any join that repeats rows."
    fault = Fault(
        Severity.CRITICAL,
        f"{text.shown(call)} leaves out rows",
        f"DISTINCT drops equal values, also those of different rows of {ref.base.source}.",
        advice,
        edits,
    )
    identity, identity_edits = probes.row_identity(ref.source)
    sql = probes.over_rows(
        frame,
        where=[f"{text.operand(value)} <> '0'"],
        groups=probes.grouping(frame, [*frame.groups, value]),
        having=[f"count(DISTINCT ROW({', '.join(identity)})::text) > 1"],
        edits=identity_edits,
    )
    is_likely = not frame.groups and not (ref.statistics and ref.statistics.is_unique)
    return probes.if_any_row(frame, sql, fault, f"{text.shown(call)} drops rows with equal values", is_likely=is_likely)
