"""A subquery that does not look at what it seems to: its column is really the outer table's, or nothing ties it."""

from collections.abc import Iterator
from itertools import takewhile

from sqlglot import exp

from sql_helper.answers.edits import change_where
from sql_helper.answers.faults import Fault
from sql_helper.answers.links import links_between, shared_keys
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.tree.nodes import Node, around, is_constant
from sql_helper.catalog.guesses import identified_by
from sql_helper.results.findings import Severity
from sql_helper.sql import quote

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM customers WHERE customer_id IN (SELECT customer_id FROM payments)",
    "SELECT count(*) FROM raw_lines WHERE order_id IN (SELECT order_id FROM raw_orders WHERE status = 'returned')",
    "SELECT count(*) FROM customers c WHERE EXISTS (SELECT FROM orders o WHERE o.customer_id = customer_id)",
    "SELECT count(*) FROM customers c WHERE NOT EXISTS (SELECT FROM orders o WHERE o.status = 'returned')",
    "SELECT (SELECT count(*) FROM raw_notes WHERE order_id = id) FROM raw_orders o WHERE o.id < 5",
    "SELECT c.email, o.order_id FROM customers c, LATERAL (SELECT * FROM orders ORDER BY order_id LIMIT 1) o",
    "DELETE FROM raw_lines WHERE order_id IN (SELECT order_id FROM raw_orders WHERE status = 'returned') RETURNING id",
]
GOOD = [
    "SELECT count(*) FROM customers WHERE customer_id IN (SELECT customer_id FROM orders)",
    "SELECT count(*) FROM customers c WHERE EXISTS (SELECT email FROM orders o WHERE o.customer_id = c.customer_id)",
    "SELECT (SELECT email FROM orders o WHERE o.customer_id = c.customer_id LIMIT 0) FROM customers c",
    "SELECT count(*) FROM customers WHERE EXISTS (SELECT FROM shop_settings WHERE vat > 0)",
    "SELECT EXISTS (SELECT FROM orders WHERE status = 'returned') FROM customers",
]


def check(frame: Frame) -> Iterator[Fault]:
    outer, test = frame.outer, _test_around(frame.node)
    if not outer or not frame.sources or any(source.has_unknown_columns for source in frame.sources):
        return
    if isinstance(test, exp.In | exp.Any | exp.All | exp.EQ):
        yield from _selects_outer_column(frame)
    if any(ref.source.frame is outer for ref in frame.outer_refs):
        return
    equalities = [node for node in frame.where if isinstance(node, exp.EQ)]
    self_comparison = next((node for node in equalities if _misses_the_outer_row(frame, outer, node)), None)
    is_filter = isinstance(test, exp.Exists) and test.find_ancestor(exp.Where, exp.Join, exp.Select) is not outer.node
    if self_comparison or is_filter or isinstance(test, exp.Lateral):
        yield from _is_not_tied(frame, outer, self_comparison)


def _test_around(select: Node) -> Node | None:
    test = around(select)
    while isinstance(test, exp.Subquery):
        test = around(test)
    return test


def _misses_the_outer_row(frame: Frame, outer: Frame, equality: Node) -> bool:
    """A bare name that both tables have is the subquery's own."""
    one, other = frame.ref(equality.this), frame.ref(equality.expression)
    if not one or not other or one.source is not other.source:
        return False
    links = [link for source in outer.sources for link in links_between(one.source, source)]
    bare_names = {column.name for column in equality.find_all(exp.Column) if not column.table}
    names_a_link = any(
        {ours.name, theirs.name} == {one.name, other.name} for link in links for ours, theirs in link.pairs
    )
    return one is other or (names_a_link and bool(bare_names))


def _selects_outer_column(frame: Frame) -> Iterator[Fault]:
    value = frame.outputs[0].value if len(frame.outputs) == 1 else None
    ref = frame.ref(value) if isinstance(value, exp.Column) and not value.table else None
    if not ref or not isinstance(value, exp.Column) or ref.source.frame is frame:
        return
    meant = [pair for source in frame.sources for link in links_between(ref.source, source) for pair in link.pairs]
    inside = next((side for pair in meant if ref in pair for side in pair if side is not ref), None)
    name, outer = quote.identifier(ref.name), ref.source.frame
    if isinstance(outer.node, exp.Select):
        effect = "every row matches"
    else:
        effect = f"this {outer.node.key.upper()} takes every row"
    yield Fault(
        Severity.CRITICAL,
        f"{frame.sources[0]} has no column {name}, so the subquery selects that of the outer {ref.source}",
        f"Each row is compared with itself, so {effect} as long as the subquery finds anything.",
        f"Select {inside}." if inside else f"Select a column of {frame.sources[0]}, with its alias.",
        [frame.text.replace(value, str(inside))] if inside and not frame.groups else [],
    )


def _is_not_tied(frame: Frame, outer: Frame, self_comparison: Node | None) -> Iterator[Fault]:
    visible = takewhile(lambda source: source.inner is not frame, outer.sources)
    pairs = [(inner, other) for other in visible for inner in frame.sources if inner.alias != other.alias]
    links = [link for pair in pairs for link in links_between(*pair)]
    links += (link for pair in pairs for link in shared_keys(*pair))
    if self_comparison:
        links = [link for link in links if set(frame.refs_in(self_comparison)) & set(link.pairs[0])] or links
        what = (
            f"{frame.text.shown(self_comparison)} compares the subquery's own columns, and names none of the outer row"
        )
    elif links and not _is_a_switch(frame) and not frame.is_total:
        what = f"nothing ties the subquery on {frame.sources[0]} to the outer row"
    else:
        return
    if not links:
        advice, edits = "Give the outer column its table's alias.", []
    elif self_comparison:
        advice, edits = f"Match {links[0]}.", [frame.text.replace(self_comparison, str(links[0]))]
    else:
        advice, edits = f"Match {links[0]}.", change_where(frame, add=[str(links[0])])
    yield Fault(Severity.CRITICAL, what, "So it gives the same for every row.", advice, edits)


def _is_a_switch(frame: Frame) -> bool:
    """It asks about one given row, as a test of permission or `INSERT … WHERE NOT EXISTS` does."""
    fixed = [frame.ref(node.this) for node in frame.where if isinstance(node, exp.EQ) and is_constant(node.expression)]
    return any(ref and identified_by(ref.name) is not None for ref in fixed)
