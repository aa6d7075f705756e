"""Rows that are listed, ranked or limited several times over, because of a joined table of which nothing is shown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.repeats import find_repeat, one_for_each_group, refs_of
from sql_helper.answers.tree.model import Frame, Source
from sql_helper.results.findings import Severity

BAD_IN_A_READ = [
    "SELECT c.name, c.email FROM customers c JOIN orders o USING (customer_id) WHERE o.status = 'returned'",
    "SELECT p.* FROM products p JOIN order_items USING (product_id) ORDER BY price DESC, product_id LIMIT 3",
    "SELECT name FROM (SELECT p.name, row_number() OVER (ORDER BY p.price) AS n FROM products p "
    "JOIN order_items USING (product_id)) ranked WHERE n <= 2",
    "SELECT name FROM categories UNION ALL SELECT p.name FROM products p JOIN order_items USING (product_id)",
]
GOOD = [
    "SELECT DISTINCT c.name FROM customers c JOIN orders o USING (customer_id)",
    "SELECT c.name, o.status FROM customers c JOIN orders o USING (customer_id)",
    "SELECT c.country FROM orders o JOIN customers c USING (customer_id)",
    "SELECT c.name FROM customers c JOIN orders o USING (customer_id) WHERE o.order_id IN (1, 2)",
    "SELECT c.name FROM customers c JOIN orders o USING (customer_id) ORDER BY o.ordered_at DESC LIMIT 900",
    "SELECT name FROM categories UNION SELECT p.name FROM products p JOIN order_items USING (product_id)",
]


def check(frame: Frame) -> Iterator[Found]:
    returned = frame.query.returned
    is_reduced = frame.groups or frame.aggregates or frame.node.args.get("distinct")
    if not returned or is_reduced or len(frame.sources) < 2 or not _do_repeats_matter(frame):
        return
    order = frame.node.args.get("order")
    values = [output.value for output in frame.outputs]
    if order:
        values += (frame.resolved(key.this) for key in order.expressions)
    shown = list(dict.fromkeys(ref.source for value in values for ref in refs_of(frame, value)))
    shown = [source for source in shown if source.frame is frame]
    is_traced = not any(source.has_unknown_columns for source in frame.sources)
    repeat = find_repeat(frame, shown, []) if is_traced and frame.sources[0] in shown else None
    if repeat and not _has_no_twins(frame) and not _numbers_the_repeats(frame, shown):
        fault = Fault(
            Severity.WARNING,
            f"the same row of {repeat.repeated[0]} comes several times",
            repeat.evidence,
            f"Test {repeat.cause} with EXISTS in place of the join.",
        )
        yield repeat.confirmed(fault)


def _do_repeats_matter(frame: Frame) -> bool:
    """Other rules follow the repeats of a plain subquery to what is made of them."""
    if frame.own(exp.Window) or (frame.node.args.get("limit") and not isinstance(frame.node.parent, exp.Exists)):
        return True
    node = frame.node
    while isinstance(node.parent, exp.Union) and not node.parent.args.get("distinct"):
        node = node.parent
    return node is frame.text.tree


def _numbers_the_repeats(frame: Frame, shown: Sequence[Source]) -> bool:
    """As one does to keep the first of each."""
    partitions = [window.args.get("partition_by") or [] for window in frame.own(exp.Window)]
    return any(one_for_each_group(frame, partition).issuperset(shown) for partition in partitions)


def _has_no_twins(frame: Frame) -> bool:
    returned = frame.query.returned
    if frame is not frame.query.top or not returned or not returned.is_whole or frame.own(exp.Window):
        return False
    return max(Counter(map(tuple, returned.rows)).values(), default=0) < 2
