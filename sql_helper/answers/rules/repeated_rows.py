"""A listing whose rows come several times, because of a joined table of which it shows nothing."""

from collections import Counter
from collections.abc import Iterator

from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.repeats import find_repeat
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.results.findings import Severity

BAD_IN_A_READ = [
    "SELECT c.name, c.email FROM customers c JOIN orders o USING (customer_id) WHERE o.status = 'returned'",
    "SELECT p.* FROM products p JOIN order_items USING (product_id) ORDER BY price DESC, product_id LIMIT 3",
]
GOOD = [
    "SELECT DISTINCT c.name FROM customers c JOIN orders o USING (customer_id)",
    "SELECT c.name, o.status FROM customers c JOIN orders o USING (customer_id)",
    "SELECT c.country FROM orders o JOIN customers c USING (customer_id)",
    "SELECT c.name FROM customers c JOIN orders o USING (customer_id) WHERE o.order_id IN (1, 2)",
]


def check(frame: Frame) -> Iterator[Found]:
    returned = frame.query.returned
    if not returned or frame is not frame.query.top or frame.groups or frame.aggregates or len(frame.sources) < 2:
        return
    values = [output.value for output in frame.outputs]
    refs = [ref for value in values for ref in ([value] if isinstance(value, Ref) else frame.refs_in(value))]
    shown = list(dict.fromkeys(ref.source for ref in refs if ref))
    if frame.node.args.get("distinct") or None in refs or frame.sources[0] not in shown:
        return
    repeat = find_repeat(frame, shown, [])
    has_twins = max(Counter(map(tuple, returned.rows)).values(), default=0) > 1
    # Only the first rows are at hand, and twins need not be neighbours.
    if repeat and (has_twins or not returned.is_whole):
        fault = Fault(
            Severity.WARNING,
            f"the same row of {repeat.repeated[0]} is listed several times",
            repeat.evidence.replace("is counted", "comes"),
            f"Test {repeat.cause} with EXISTS in place of the join.",
        )
        yield repeat.confirmed(fault)
