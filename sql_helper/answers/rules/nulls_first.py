"""ORDER BY … DESC for a LIMIT, a rank or DISTINCT ON, which puts NULLs before the greatest values."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import distinct_on
from sql_helper.answers.nulls import null_with, why_null
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import JSON_TEXT, Node
from sql_helper.results.findings import Severity
from sql_helper.sql.splice import Edit
from sql_helper.text import words

JUDGES_VIEWS = True
BAD = [
    "SELECT phone FROM customers ORDER BY phone DESC LIMIT 3",
    "SELECT id FROM raw_orders ORDER BY shipped_at DESC, id FETCH FIRST 1 ROW ONLY",
    "SELECT c.email, sum(o.order_id) AS s FROM customers c LEFT JOIN orders o USING (customer_id) GROUP BY 1 "
    "ORDER BY s DESC, 1 LIMIT 3",
    "SELECT DISTINCT ON (country) country, phone FROM customers ORDER BY country, phone DESC",
    "SELECT phone FROM (SELECT phone, rank() OVER (PARTITION BY country ORDER BY phone DESC) n FROM customers) c WHERE n = 1",
]
GOOD = [
    "SELECT * FROM (SELECT shipped_at AS valid_to FROM raw_orders) o ORDER BY valid_to DESC LIMIT 1",
    "SELECT phone FROM customers ORDER BY phone DESC NULLS LAST LIMIT 3",
    "SELECT phone FROM customers ORDER BY phone DESC NULLS FIRST LIMIT 3",
    "SELECT name FROM customers WHERE phone IS NOT NULL ORDER BY phone DESC LIMIT 3",
    "SELECT id FROM raw_orders ORDER BY total DESC LIMIT 3",
    "SELECT id FROM raw_orders WHERE status = 'delivered' ORDER BY shipped_at DESC LIMIT 3",
]

# ANALYZE reads every row of a table up to this size.
_SAMPLE_ROWS = 30_000
_ENDS = frozenset(words.split("to until through thru end ended expires expiry expiration"))


def check(frame: Frame) -> Iterator[Found]:
    order = frame.node.args.get("order")
    keys = order.expressions if order else []
    groups = distinct_on(frame)
    if groups:
        yield from _in_each_group(frame, keys[len(groups) : len(groups) + 1], groups)
    elif keys and frame.node.args.get("limit") and _puts_nulls_first(frame, keys[0]):
        yield from _in_all(frame, keys[0])
    for window in frame.own(exp.Window):
        is_a_rank = isinstance(window.this, exp.RowNumber | exp.Rank | exp.DenseRank)
        if is_a_rank and window.args.get("order") and not frame.aggregates:
            partition = window.args.get("partition_by") or []
            yield from _in_each_group(frame, window.args["order"].expressions[:1], partition)


def _puts_nulls_first(frame: Frame, key: Node) -> bool:
    ref = frame.ref(frame.resolved(key.this))
    # Where NULL means "not ended yet", it is the greatest.
    is_an_open_end = bool(ref and not _ENDS.isdisjoint(words.split(ref.name)))
    return bool(key.args.get("desc") and key.args.get("nulls_first")) and not is_an_open_end


def _in_all(frame: Frame, key: Node) -> Iterator[Found]:
    value = frame.resolved(key.this)
    cells = frame.query.cells(frame, value)
    if cells is not None:
        if cells[:1] == [None]:
            yield from _picks_nulls(frame, key)
    elif _may_be_null(frame, value):
        yield from _if_any_row(frame, key, probes.over_groups(frame, f"({frame.sql_of(value)}) IS NULL"))


def _in_each_group(frame: Frame, keys: Sequence[Node], groups: Sequence[Node]) -> Iterator[Found]:
    # Views are passed over: one that picks the latest of each is common, and each read of it would need a look.
    if frame.view:
        return
    for key in keys:
        value = frame.resolved(key.this) if key.parent and key.parent.parent is frame.node else key.this
        if _puts_nulls_first(frame, key) and _may_be_null(frame, value) and not frame.aggregates:
            has_both = f"count({frame.sql_of(value)}) BETWEEN 1 AND count(*) - 1"
            sql = probes.over_rows(frame, groups=probes.grouping(frame, groups), having=[has_both])
            yield from _if_any_row(frame, key, sql)


def _if_any_row(frame: Frame, key: Node, sql: str | None) -> Iterator[Found]:
    for fault in _picks_nulls(frame, key):
        yield probes.if_any_row(frame, sql, fault, f"ORDER BY {frame.text.shown(key.this)} DESC picks NULLs")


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
    if not ref.table or not statistics or ref.nulled_by:
        return False
    was_read_whole = not statistics.is_partial and (ref.table.own_rows or 0) <= _SAMPLE_ROWS
    return was_read_whole and not statistics.null_share
