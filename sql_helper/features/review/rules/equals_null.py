"""A comparison with NULL, which is never true."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.query import Frame, Node, bare, text
from sql_helper.results.findings import Finding, Severity

BAD = [
    "SELECT sum(CASE phone WHEN NULL THEN 1 WHEN '' THEN 2 ELSE 0 END) FROM customers",
    "SELECT count(*) FROM customers WHERE phone = NULL",
    "WITH c AS (SELECT * FROM customers WHERE NULL != phone) SELECT count(*) FROM c",
]
GOOD = [
    "SELECT count(*) FROM customers WHERE phone IS NULL OR phone IS DISTINCT FROM NULL OR phone = 'NULL'",
    "UPDATE customers SET phone = NULL WHERE customer_id = 1",
    "INSERT INTO customers (name, email, country) VALUES ('a', 'b', 'c') ON CONFLICT (email) DO UPDATE SET phone = NULL",
]


def check(frame: Frame) -> Iterator[Finding]:
    for branch in frame.own(exp.If):
        case = branch.parent
        if isinstance(case, exp.Case) and case.this and isinstance(bare(branch.this), exp.Null):
            title = f"CASE {text(case.this)} WHEN NULL never matches: it compares with ="
            yield Finding(Severity.CRITICAL, title, fix=frame.query.rewritten(case, _searched))
    for node in frame.own(exp.EQ, exp.NEQ):
        is_assignment = node.arg_key == "expressions" and isinstance(node.parent, exp.Update | exp.OnConflict)
        if not is_assignment and any(isinstance(bare(side), exp.Null) for side in (node.this, node.expression)):
            # `$1 IS NULL OR a = $1`, with a null parameter, is the usual optional filter.
            either = node.find_ancestor(exp.Or)
            if not (either and any(isinstance(bare(test.this), exp.Null) for test in either.find_all(exp.Is))):
                title = f"{text(node)} is never true: any comparison with NULL gives NULL"
                yield Finding(Severity.CRITICAL, title, fix=frame.query.rewritten(node, _as_test))


def _searched(case: Node) -> Node:
    for branch in case.args["ifs"]:
        test = case.this.eq(branch.this)
        branch.set("this", _as_test(test) if isinstance(bare(branch.this), exp.Null) else test)
    case.set("this", None)
    return case


def _as_test(node: Node) -> Node:
    value = node.expression if isinstance(bare(node.this), exp.Null) else node.this
    return exp.Is(this=value, expression=exp.Null(), negate=isinstance(node, exp.NEQ))
