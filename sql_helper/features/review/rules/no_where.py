"""An UPDATE or a DELETE that takes every row."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.query import Frame, Ref
from sql_helper.results.findings import Finding, Severity

BAD = [
    "UPDATE products SET price = (SELECT 1 WHERE true) RETURNING 1",
    "WITH gone AS (DELETE FROM payments RETURNING 1) SELECT count(*) FROM gone",
]
GOOD = ["UPDATE products SET price = 1 WHERE product_id = 1", "DELETE FROM payments p WHERE p.amount < 0"]


def check(frame: Frame) -> Iterator[Finding]:
    if isinstance(frame.node, exp.Update | exp.Delete) and not frame.where and frame.sources:
        source = frame.sources[0]
        targets = [item.this.name for item in frame.node.expressions if isinstance(item, exp.EQ)]
        if source.relation and targets and not any(map(source.relation.column, targets)):
            return  # it fills a column that the script has just added
        rows = source.relation.rows if source.relation else None
        key = source.relation.primary_key if source.relation else ()
        one_row: list[exp.Expr] = [
            Ref(source, name).node().eq(exp.Parameter(this=exp.Literal.number(1))) for name in key[:1]
        ] or [exp.false()]
        yield Finding(
            Severity.CRITICAL,
            f"{frame.node.key.upper()} with no WHERE changes every row of {source}",
            f"That is about {rows} rows. Say which are meant, for example:" if rows else "",
            frame.query.rewritten(frame.node, lambda node: node.where(*one_row)),  # type: ignore[attr-defined]
        )
