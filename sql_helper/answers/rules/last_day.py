"""A timestamp compared with a day, which stands for only the first instant of that day."""

import re
from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, bare, is_constant, is_negated, string_value, uncast
from sql_helper.results.findings import Severity

BAD = [
    "SELECT count(*) FROM orders WHERE ordered_at BETWEEN '2025-03-01' AND '2025-03-31'",
    "SELECT count(*) FROM (SELECT ordered_at AS at FROM orders) o WHERE at <= DATE '2025-03-31'",
    "SELECT count(*) FROM orders WHERE ordered_at = '2025-03-31'",
]
GOOD = [
    "SELECT count(*) FROM customers WHERE signed_up_on BETWEEN '2024-03-01' AND '2024-03-31'",
    "SELECT count(*) FROM orders WHERE ordered_at::date BETWEEN '2025-03-01' AND '2025-03-31'",
    "SELECT count(*) FROM orders WHERE ordered_at BETWEEN '2025-03-01' AND '2025-03-31 23:59:59.999999'",
    "SELECT count(*) FROM orders WHERE ordered_at >= '2025-03-01' AND ordered_at < '2025-04-01'",
    "SELECT count(*) FROM orders WHERE ordered_at BETWEEN '2025-03-01' AND '2025-04-01'",
    "SELECT count(*) FROM raw_orders WHERE booked_at <= '2025-03-31'",
]

_DAY = re.compile(r"\d{4}-\d\d?-(\d\d?)")
_MIDNIGHT = "T00:00:00"


def check(frame: Frame) -> Iterator[Found]:
    for node in frame.own(exp.Between, exp.LTE, exp.EQ):
        value, end = bare(node.this), bare(node.args.get("high") or node.expression)
        ref = frame.ref(value.this if isinstance(value, exp.AtTimeZone) else value)
        if not ref or not ref.type.startswith("timestamp") or not _is_a_day(frame, end) or is_negated(node):
            continue
        # A range that ends on the first of a month is meant to end as that month begins.
        ends_a_month = not isinstance(node, exp.EQ) and _day_of_month(end) == 1
        if not ends_a_month and not _has_only_midnights(ref) and node.arg_key != "expressions":
            yield from _leaves_out_the_day(frame, node, ref, end)


def _is_a_day(frame: Frame, node: Node) -> bool:
    if isinstance(node, exp.Cast) and node.to.is_type("date"):
        return True
    ref = frame.ref(node)
    return bool(ref and ref.type == "date") or isinstance(node, exp.CurrentDate) or bool(_day_of_month(node))


def _day_of_month(node: Node) -> int | None:
    found = _DAY.fullmatch(string_value(uncast(node)) or "")
    return int(found[1]) if found else None


def _has_only_midnights(ref: Ref) -> bool:
    values = ref.statistics.values if ref.statistics else ()
    return bool(values) and all(_MIDNIGHT in value for value in values)


def _leaves_out_the_day(frame: Frame, node: Node, ref: Ref, end: Node) -> Iterator[Found]:
    text = frame.text
    subject = text.of(node.this)
    day = "current_date" if isinstance(end, exp.CurrentDate) else text.operand(end)
    before_next_day = f"{subject} < {day}::date + 1"
    if isinstance(node, exp.LTE):
        mended = before_next_day
    else:
        start = text.of(node.args["low"]) if "low" in node.args else day
        mended = f"({subject} >= {start} AND {before_next_day})"
    which = "that" if isinstance(node, exp.EQ) else "the last"
    fault = Fault(
        Severity.WARNING,
        f"{text.shown(node)} leaves out nearly all of {which} day",
        f"{ref.title} is a {ref.type}, and a date means the midnight that starts it.",
        "End the range before the next day, with <.",
        [text.replace(node, mended)],
    )
    if is_constant(end):
        rows = probes.column_rows(frame, ref)
        sql = rows and f"SELECT 1 FROM {rows} WHERE {subject} > {day} AND {before_next_day}"
        is_likely = not frame.query.returned or _covers(ref, end)
        yield probes.if_any_row(frame, sql, fault, f"{text.shown(node)} leaves out rows", is_likely=is_likely)
    elif not frame.query.returned:
        yield fault


def _covers(ref: Ref, end: Node) -> bool:
    values = ref.statistics.values if ref.statistics else ()
    return bool(values) and min(values) < (string_value(uncast(end)) or "") < max(values)
