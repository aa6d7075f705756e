"""count(*) after a LEFT JOIN, which gives 1 where nothing matched."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import is_set_if_matched, settled, settles_all
from sql_helper.answers.repeats import one_for_each_group
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node, is_aggregate, with_filter
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT c.customer_id, count(*) FROM customers c LEFT JOIN orders o USING (customer_id) GROUP BY 1 ORDER BY 2, 1 LIMIT 3",
    "SELECT country, count(1) FROM orders o RIGHT JOIN customers c ON o.customer_id = c.customer_id GROUP BY country",
    "SELECT min(n) FROM (SELECT count(*) n FROM customers LEFT JOIN orders USING (customer_id) GROUP BY email) counted",
]
GOOD = [
    "SELECT c.name, count(o.order_id) FROM customers c LEFT JOIN orders o USING (customer_id) GROUP BY c.customer_id",
    "SELECT c.name, count(*) FROM orders o LEFT JOIN customers c USING (customer_id) GROUP BY 1",
    "SELECT country, count(*) FROM customers LEFT JOIN orders o USING (customer_id) WHERE o.order_id IS NULL GROUP BY 1",
    "SELECT c.name, count(*) FROM categories c LEFT JOIN products USING (category_id) GROUP BY 1",
    "SELECT email, CASE WHEN max(order_id) IS NULL THEN 0 ELSE count(*) END FROM customers LEFT JOIN orders "
    "USING (customer_id) GROUP BY 1",
    "SELECT o.status, count(*) FROM customers LEFT JOIN orders o USING (customer_id) GROUP BY 1",
]


def check(frame: Frame) -> Iterator[Found]:
    calls = [call for call in frame.own(exp.Count) if is_aggregate(call) and not with_filter(call).find(exp.Column)]
    # Under a CASE, its author has made their own arrangement for no match.
    calls = [call for call in calls if not isinstance(call.find_ancestor(exp.Case, exp.Select), exp.Case)]
    counted = _what_is_counted(frame) if calls and frame.groups else None
    if counted and not _rows_show_a_match_for_all(frame, calls[0]):
        yield _counts_one_too_many(frame, calls, counted)


def _rows_show_a_match_for_all(frame: Frame, call: Node) -> bool:
    """A parent with no match would have been returned with a count of 1."""
    returned, cells = frame.query.returned, frame.query.cells(frame, call)
    if not returned or not returned.is_whole or cells is None:
        return False
    parents = [source for source in frame.sources if not source.is_optional]
    return "1" not in cells and one_for_each_group(frame, frame.groups).issuperset(parents)


def _what_is_counted(frame: Frame) -> Ref | None:
    """A column of the outer join's source that gives the rows, which is NULL just where nothing matched."""
    kept = settled(frame, [source for source in frame.sources if not source.is_optional])
    tested = {source for node in (*frame.where, *frame.groups) for source in frame.sources_in(node)}
    # A query that also counts one of the source's columns means count(*) to differ from that.
    for call in frame.own(exp.Count):
        if not isinstance(call.this, exp.Distinct):
            tested |= frame.sources_in(with_filter(call))
    for source in frame.sources:
        adds_rows = source.is_optional and source not in kept
        if adds_rows and _is_the_finest(frame, source) and not _leads_to(frame, source, tested):
            return next(filter(is_set_if_matched, source.columns.values()), None)
    return None


def _is_the_finest(frame: Frame, source: Source) -> bool:
    return settles_all(frame, [source, *(other for other in frame.sources if not other.is_optional)])


def _leads_to(frame: Frame, source: Source, tested: set[Source]) -> bool:
    return any(other.is_optional and other in settled(frame, [source]) for other in tested)


def _counts_one_too_many(frame: Frame, calls: list[Node], counted: Ref) -> Found:
    text = frame.text
    fault = Fault(
        Severity.WARNING,
        f"{text.shown(calls[0])} counts 1 where the outer join found no row of {counted.source}",
        "A row with no match is kept, and so is counted.",
        f"Write count({counted}).",
        [text.replace(call, f"count({counted})") for call in calls],
    )
    sql = probes.over_groups(frame, f"count({counted}) < count(*)")
    return probes.if_any_row(frame, sql, fault, f"the outer join to {counted.source} keeps rows that count(*) counts")
