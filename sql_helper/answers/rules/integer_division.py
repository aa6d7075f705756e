"""A division of whole numbers, which drops the fraction."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, around, bare, is_aggregate, is_constant, within
from sql_helper.results.findings import Severity

BAD = [
    "SELECT sum(quantity) / count(*) FROM order_items",
    "WITH t AS (SELECT count(*) FILTER (WHERE phone IS NULL) a, count(*) b FROM customers) SELECT 100 * a / b FROM t",
    "SELECT (SELECT count(*) FROM orders WHERE status = 'returned') / nullif(count(*), 0) FROM orders",
]
BAD_IN_REVIEW = ["SELECT sum(quantity / 2) FROM order_items", "SELECT sum(order_id % 7 / 2) FROM orders"]
GOOD = [
    "SELECT sum(unit_price) / count(*), sum(quantity)::numeric / count(*), 100.0 * count(*) / 7 FROM order_items",
    "SELECT product_id / quantity, product_id % quantity FROM order_items",
    "SELECT order_id / 100 * 100, (order_id / 7)::int FROM orders",
]

_SMALL = "smallint", "int"
_ALL = *_SMALL, "bigint"


def check(frame: Frame) -> Iterator[Found]:
    for node in frame.own(exp.Div):
        if _is_meant(frame, node) or not _is_whole(frame, node, _ALL) or _is_inside_another(frame, node):
            continue
        # Dividing by a constant is the usual way to make buckets, or hours of minutes.
        if not is_constant(node.expression):
            yield _ratio(frame, node)
        elif not frame.query.returned:
            yield _fault(frame, node, Severity.NOTE)


def _is_meant(frame: Frame, node: Node) -> bool:
    """It is multiplied back, rounded down, or has its remainder taken beside it."""
    parent = around(node)
    if isinstance(parent, exp.Mul) and node.expression in (parent.this, parent.expression):
        return True
    if isinstance(parent, exp.Floor) or (isinstance(parent, exp.Cast) and _is_whole(frame, parent, _ALL)):
        return True
    return any((other.this, other.expression) == (node.this, node.expression) for other in frame.own(exp.Mod))


def _is_inside_another(frame: Frame, node: Node) -> bool:
    return isinstance(bare(node.this), exp.Div) and _is_whole(frame, node.this, _ALL)


def _ratio(frame: Frame, node: Node) -> Found:
    text = frame.text
    has_remainder = f"{text.operand(node.this)} % {text.operand(node.expression)} <> 0"
    if node.find(exp.Window):
        sql = probes.over_groups(frame, "true", select=f"{has_remainder} AS inexact") if frame.sources else None
        sql = sql and f"SELECT 1 FROM ({sql}) AS q WHERE inexact"
    elif not frame.sources:
        sql = probes.standing_alone(frame, f"SELECT 1 WHERE {has_remainder}")
    elif any(part is node for call in frame.aggregates for part in within(call)):
        sql = probes.over_rows(frame, where=[has_remainder])
    else:
        sql = probes.over_groups(frame, has_remainder)
    is_of_totals = any(map(is_aggregate, node.expression.walk()))
    fault = _fault(frame, node, Severity.WARNING)
    return probes.if_any_row(frame, sql, fault, f"{text.shown(node)} drops a fraction", is_likely=is_of_totals)


def _fault(frame: Frame, node: Node, severity: Severity) -> Fault:
    text = frame.text
    return Fault(
        severity,
        f"{text.shown(node)} is an integer division, which drops the fraction",
        advice="Cast one side to numeric.",
        edits=[text.replace(node.this, f"{text.operand(node.this)}::numeric")] if _takes_a_numeric(node) else [],
    )


def _takes_a_numeric(node: Node) -> bool:
    """Whether a numeric can stand there. It cannot in a subscript, a LIMIT, GROUP BY or a function such as repeat()."""
    clauses = exp.Alias, exp.Where, exp.Having, exp.Ordered, exp.Order
    calculations = exp.AggFunc, exp.Round, exp.Binary, exp.Paren, exp.Coalesce, exp.Case, exp.If, exp.Cast
    parent = node.parent
    while parent and not isinstance(parent, exp.Select):
        if not isinstance(parent, (*clauses, *calculations)):
            return False
        parent = parent.parent
    return True


def _is_whole(frame: Frame, node: Node | Ref, types: tuple[str, ...]) -> bool:
    ref = node if isinstance(node, Ref) else frame.ref(node)
    if ref:
        inner = ref.base.source.inner
        if ref.type or not inner or not ref.expression:
            return ref.type in types
        return frame.query.once(_is_whole, inner, ref.expression, types)
    if isinstance(node, exp.Subquery):
        inners = [inner for inner in frame.subqueries if inner.node is node.unnest() and inner.outputs]
        return any(_is_whole(inner, inner.outputs[0].value, types) for inner in inners)
    if isinstance(node, exp.Sum):  # that of bigints is a numeric
        return "bigint" in types and _is_whole(frame, node.this, _SMALL)
    if isinstance(node, exp.Count):
        return "bigint" in types
    if isinstance(node, exp.Paren | exp.Filter | exp.Window | exp.Min | exp.Max | exp.Abs | exp.Neg):
        return _is_whole(frame, node.this, types)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Nullif | exp.Coalesce):
        return all(_is_whole(frame, part, types) for part in node.iter_expressions())
    if isinstance(node, exp.Case):
        results = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        return all(_is_whole(frame, result, types) for result in results if result)
    if isinstance(node, exp.Cast):
        return node.to.is_type("int", "smallint") or (node.to.is_type("bigint") and "bigint" in types)
    return isinstance(node, exp.Literal) and node.is_int and len(node.name) < 10
