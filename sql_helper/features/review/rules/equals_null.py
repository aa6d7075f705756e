"""A comparison with NULL, which is never true."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, bare, text
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT count(*) FROM customers WHERE phone = NULL",
    "WITH c AS (SELECT * FROM customers WHERE NULL != phone) SELECT count(*) FROM c",
]
GOOD = [
    "SELECT count(*) FROM customers WHERE phone IS NULL OR phone IS DISTINCT FROM NULL OR phone = 'NULL'",
    "UPDATE customers SET phone = NULL WHERE customer_id = 1",
    "INSERT INTO customers (name, email, country) VALUES ('a', 'b', 'c') ON CONFLICT (email) DO UPDATE SET phone = NULL",
]


def check(frame: Frame) -> Iterator[Finding]:
    for node in frame.own(exp.EQ, exp.NEQ):
        is_assignment = node.arg_key == "expressions" and isinstance(node.parent, exp.Update | exp.OnConflict)
        if not is_assignment and any(isinstance(bare(side), exp.Null) for side in (node.this, node.expression)):
            # `$1 IS NULL OR a = $1`, with a null parameter, is the usual optional filter.
            either = node.find_ancestor(exp.Or)
            if not (either and any(isinstance(bare(test.this), exp.Null) for test in either.find_all(exp.Is))):
                title = f"{text(node)} is never true: any comparison with NULL gives NULL"
                yield Finding(Severity.CRITICAL, title, fix=frame.query.rewritten(node, _as_test))


def _as_test(node: Node) -> Node:
    value = node.expression if isinstance(bare(node.this), exp.Null) else node.this
    return exp.Is(this=value, expression=exp.Null(), negate=isinstance(node, exp.NEQ))
