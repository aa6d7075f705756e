"""A division of whole numbers, which drops the fraction."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, Ref, text
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT sum(quantity) / count(*) FROM order_items",
    "WITH t AS (SELECT count(*) FILTER (WHERE phone IS NULL) a, count(*) b FROM customers) SELECT 100 * a / b FROM t",
]
GOOD = [
    "SELECT sum(unit_price) / count(*), sum(quantity)::numeric / count(*), 100.0 * count(*) / 7 FROM order_items",
    "SELECT order_id / 100 * 100, (order_id / 7)::int FROM orders",
]


def check(frame: Frame) -> Iterator[Finding]:
    for node in frame.own(exp.Div):
        parent = node.parent
        while isinstance(parent, exp.Paren):
            parent = parent.parent
        makes_buckets = isinstance(parent, exp.Mul) and node.expression in (parent.this, parent.expression)
        is_meant = isinstance(parent, exp.Floor) or (isinstance(parent, exp.Cast) and _is_whole(frame, parent))
        if not makes_buckets and not is_meant and _is_whole(frame, node):
            title = f"{text(node)} is an integer division, which drops the fraction"
            yield Finding(Severity.NOTE, title, fix=frame.query.rewritten(node, _exact))


def _is_whole(frame: Frame, node: Node | Ref | None, types: tuple[str, ...] = ("smallint", "int", "bigint")) -> bool:
    if ref := node if isinstance(node, Ref) else frame.ref(node):
        if ref.source.inner:
            return _is_whole(ref.source.inner, ref.source.outputs.get(ref.name), types)
        return bool(ref.origin and ref.origin[1].type in types)
    if isinstance(node, exp.Sum):  # that of bigints is a numeric
        return _is_whole(frame, node.this, ("smallint", "int"))
    if isinstance(node, exp.Count):
        return "bigint" in types
    if isinstance(node, exp.Paren | exp.Filter | exp.Window | exp.Min | exp.Max | exp.Nullif | exp.Abs):
        return _is_whole(frame, node.this, types)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        return _is_whole(frame, node.this, types) and _is_whole(frame, node.expression, types)
    if isinstance(node, exp.Case):
        results = [branch.args["true"] for branch in node.args["ifs"]] + [
            node.args.get("default") or exp.Literal.number(0)
        ]
        return all(_is_whole(frame, result, types) for result in results)
    if isinstance(node, exp.Cast):
        return node.to.is_type("int", "smallint") or (node.to.is_type("bigint") and "bigint" in types)
    return isinstance(node, exp.Literal) and node.is_int


def _exact(node: Node) -> Node:
    node.set("this", exp.Cast(this=node.this, to=exp.DataType.build("numeric", udt=True, dialect="postgres")))
    return node
