"""An UPDATE or a DELETE that takes every row."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers.faults import Fault
from sql_helper.answers.tree.model import Frame
from sql_helper.results.findings import Severity

BAD_IN_REVIEW = [
    "UPDATE products SET price = (SELECT 1 WHERE true) RETURNING 1",
    "WITH gone AS (DELETE FROM payments RETURNING 1) SELECT count(*) FROM gone",
]
GOOD = ["UPDATE products SET price = 1 WHERE product_id = 1", "DELETE FROM payments p WHERE p.amount < 0"]


def check(frame: Frame) -> Iterator[Fault]:
    if not isinstance(frame.node, exp.Update | exp.Delete) or frame.where or not frame.sources:
        return
    table = frame.sources[0].table
    targets = [item.this.name for item in frame.node.expressions if isinstance(item, exp.EQ)]
    if table and targets and not any(map(table.column, targets)):
        return  # it fills a column that the script has just added
    yield Fault(
        Severity.CRITICAL,
        f"{frame.node.key.upper()} with no WHERE changes every row of {frame.sources[0]}",
        f"That is about {table.own_rows} rows." if table and table.own_rows else "",
        "Add a WHERE that says which are meant.",
    )
