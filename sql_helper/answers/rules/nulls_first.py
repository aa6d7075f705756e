"""ORDER BY … DESC LIMIT, which puts NULLs before the greatest values."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.nulls import null_with, why_null
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import JSON_TEXT, Node
from sql_helper.results.findings import Severity
from sql_helper.sql.splice import Edit

JUDGES_VIEWS = True
BAD = [
    "SELECT phone FROM customers ORDER BY phone DESC LIMIT 3",
    "SELECT id FROM raw_orders ORDER BY shipped_at DESC, id FETCH FIRST 1 ROW ONLY",
    "SELECT c.email, sum(o.order_id) AS s FROM customers c LEFT JOIN orders o USING (customer_id) GROUP BY 1 "
    "ORDER BY s DESC, 1 LIMIT 3",
]
GOOD = [
    "SELECT phone FROM customers ORDER BY phone DESC NULLS LAST LIMIT 3",
    "SELECT phone FROM customers ORDER BY phone DESC NULLS FIRST LIMIT 3",
    "SELECT name FROM customers WHERE phone IS NOT NULL ORDER BY phone DESC LIMIT 3",
    "SELECT id FROM raw_orders ORDER BY total DESC LIMIT 3",
    "SELECT id FROM raw_orders WHERE status = 'delivered' ORDER BY shipped_at DESC LIMIT 3",
]

# ANALYZE reads every row of a table up to this size.
_SAMPLE_ROWS = 30_000


def check(frame: Frame) -> Iterator[Found]:
    order = frame.node.args.get("order")
    first = order.expressions[0] if order and frame.node.args.get("limit") else None
    if not first or not first.args.get("desc") or not first.args.get("nulls_first"):
        return
    value = frame.resolved(first.this)
    cells = frame.query.cells(frame, value)
    if cells is not None:
        if cells[:1] == [None]:
            yield from _picks_nulls(frame, first)
    elif _may_be_null(frame, value):
        sql = probes.over_groups(frame, f"({frame.sql_of(value)}) IS NULL")
        for fault in _picks_nulls(frame, first):
            yield probes.if_any_row(frame, sql, fault, f"ORDER BY {frame.text.shown(first.this)} DESC picks NULLs")


def _picks_nulls(frame: Frame, key: Node) -> Iterator[Fault]:
    text = frame.text
    end = text.span(key.this).end
    if text.layout.words_after(end, 2) == ["desc", "nulls"]:
        return  # its author has thought of them
    place = text.layout.token_after(end).end
    yield Fault(
        Severity.WARNING,
        f"ORDER BY {text.shown(key.this)} DESC picks the rows where it is NULL, and not the greatest",
        "NULLs sort first in descending order.",
        "Write DESC NULLS LAST.",
        [Edit(place, place, " NULLS LAST")],
    )


def _may_be_null(frame: Frame, value: Node) -> bool:
    if value.find(exp.Nullif, exp.Filter, *JSON_TEXT) and not isinstance(value, exp.Coalesce | exp.Count):
        return not (isinstance(value, exp.Filter) and isinstance(value.this, exp.Count))
    return any(why_null(frame, ref) and not _has_no_nulls(ref) for ref in null_with(frame, value))


def _has_no_nulls(ref: Ref) -> bool:
    statistics = ref.statistics
    is_whole = ref.table and statistics and not statistics.is_partial and (ref.table.own_rows or 0) <= _SAMPLE_ROWS
    return bool(is_whole and statistics and not statistics.null_share and not ref.nulled_by)
