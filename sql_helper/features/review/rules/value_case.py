"""A value that differs only in case from the one that the column really holds."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, string_value
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote

BAD = [
    "SELECT count(*) FROM categories WHERE name = 'toys'::text",
    "SELECT count(*) FROM orders WHERE status = ANY (ARRAY['Returned'])",
    "SELECT sum(CASE status WHEN 'RETURNED' THEN 1 END) FROM orders",
    "SELECT count(*) FROM orders WHERE status = 'Cancelled'",
    "WITH c AS (SELECT country AS code FROM customers) SELECT count(*) FROM c WHERE code IN ('FR', 'de')",
]
GOOD = [
    "SELECT count(*) FROM orders WHERE status = 'cancelled' OR status = 'never used'",
    "SELECT count(*) FROM orders WHERE upper(status) = 'CANCELLED' OR status ILIKE 'Cancelled'",
    "SELECT count(*) FROM orders WHERE status IN ('cancelled', 'Cancelled')",
]


def check(frame: Frame) -> Iterator[Finding]:
    for node in frame.own(exp.EQ, exp.NEQ, exp.In, exp.Case):
        operands = _operands(node)
        ref = next(filter(None, map(frame.ref, operands[:2])), None)
        if not ref or not ref.origin or not ref.origin[1].type.startswith(("text", "varchar", "char")):
            continue
        table, column = ref.origin
        real = [value.rstrip(" ") for value in frame.query.common_values.get(table, {}).get(column.name, ())]
        written = [string_value(operand) for operand in operands]
        for operand, value in zip(operands, written, strict=True):
            meant = next((r for r in real if value and r.casefold() == value.casefold() and r not in written), None)
            if meant and value not in real:
                yield Finding(
                    Severity.CRITICAL,
                    f"{table}.{quote.identifier(column.name)} holds {quote.shown(meant)}, not {quote.shown(value or '')}",
                    f"Text is compared case for case. Its values, by the statistics: {', '.join(map(quote.shown, real[:12]))}.",
                    frame.query.rewritten(operand, lambda _, meant=meant: exp.Literal.string(meant)),  # type: ignore[misc]
                )


def _operands(node: Node) -> list[Node]:
    if isinstance(node, exp.Case):
        operands = [node.this, *(branch.this for branch in node.args["ifs"])] if node.this else []
    elif isinstance(node.expression, exp.Any) and (array := node.expression.find(exp.Array)):
        operands = [node.this, *array.expressions]
    else:
        operands = [node.this, *(node.expressions if isinstance(node, exp.In) else [node.expression])]
    return [
        item.this if isinstance(item, exp.Cast) and item.to.is_type("text", "varchar") else item for item in operands
    ]
