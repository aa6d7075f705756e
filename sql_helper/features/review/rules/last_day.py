"""A range of timestamps that ends at the first instant of its last day."""

import re
from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, bare, string_value, text
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT count(*) FROM orders WHERE ordered_at BETWEEN '2025-03-01' AND '2025-03-31'",
    "SELECT count(*) FROM (SELECT ordered_at AS at FROM orders) o WHERE at <= DATE '2025-03-31'",
]
GOOD = [
    "SELECT count(*) FROM customers WHERE signed_up_on BETWEEN '2024-03-01' AND '2024-03-31'",
    "SELECT count(*) FROM orders WHERE ordered_at::date BETWEEN '2025-03-01' AND '2025-03-31'",
    "SELECT count(*) FROM orders WHERE ordered_at BETWEEN '2025-03-01' AND '2025-03-31 23:59:59.999999'",
    "SELECT count(*) FROM orders WHERE ordered_at >= '2025-03-01' AND ordered_at < '2025-04-01'",
]


def check(frame: Frame) -> Iterator[Finding]:
    for node in frame.own(exp.Between, exp.LTE):
        value = bare(node.this)
        ref = frame.ref(value.this if isinstance(value, exp.AtTimeZone) else value)
        end = bare(node.args.get("high") or node.expression)
        if ref and ref.origin and ref.origin[1].type.startswith("timestamp") and _is_a_day(frame, end):
            yield Finding(
                Severity.WARNING,
                f"{text(node)} leaves out nearly all of the last day",
                f"{text(node.this)} is a {ref.origin[1].type}, and {text(end)} means the midnight that starts that day.",
                frame.query.rewritten(node, _half_open),
            )


def _is_a_day(frame: Frame, node: Node) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type("date") or _is_a_day(frame, bare(node.this))
    ref = frame.ref(node)
    is_date_column = ref and ref.origin and ref.origin[1].type == "date"
    return bool(
        is_date_column
        or isinstance(node, exp.CurrentDate)
        or re.fullmatch(r"\d{4}-\d\d?-\d\d?", string_value(node) or "")
    )


def _half_open(node: Node) -> Node:
    before_next_day = node.this < exp.cast(node.args.get("high") or node.expression, "date") + 1
    return (
        exp.paren(exp.and_(node.this >= node.args["low"], before_next_day)) if "low" in node.args else before_next_day
    )
