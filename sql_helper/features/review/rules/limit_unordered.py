"""LIMIT with no order, which picks arbitrary rows."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.keys import determined, is_total
from sql_helper.features.review.query import Frame
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT name FROM products p LIMIT 3",
    "WITH few AS (SELECT price FROM products FETCH FIRST 3 ROWS ONLY) SELECT sum(price) FROM few",
]
GOOD = [
    "SELECT name FROM products ORDER BY price LIMIT 3",
    "SELECT name FROM products WHERE product_id = 1 LIMIT 1",
    "SELECT count(*) FROM products WHERE EXISTS (SELECT 1 FROM orders LIMIT 1) LIMIT 1",
    "SELECT * FROM (SELECT name FROM products ORDER BY price) sorted LIMIT 3",
]


def check(frame: Frame) -> Iterator[Finding]:
    node, limit = frame.node, frame.node.args.get("limit")
    if not limit or node.args.get("order") or isinstance(node.parent, exp.Exists):
        return
    is_one = is_total(frame) or len(determined(frame, [])) == len(frame.sources)
    is_constant = not any(item.find(exp.Column, exp.Star) for item in node.expressions)
    if not (frame.is_presorted or is_one or is_constant or limit.text("expression").upper() in ("0", "ALL")):
        yield Finding(
            Severity.NOTE,
            "LIMIT with no ORDER BY returns arbitrary rows, which may differ from run to run",
            fix=frame.query.rewritten(node, lambda select: select.order_by("1")),  # type: ignore[attr-defined]
        )
