"""A comparison with NULL, which is never true."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers.faults import Fault
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.tree.nodes import Node, is_assignment, is_null
from sql_helper.answers.tree.text import positions
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT sum(CASE phone WHEN NULL THEN 1 WHEN '' THEN 2 ELSE 0 END) FROM customers",
    "SELECT count(*) FROM customers WHERE phone = NULL",
    "WITH c AS (SELECT * FROM customers WHERE NULL != phone) SELECT count(*) FROM c",
]
GOOD = [
    "SELECT count(*) FROM customers WHERE phone IS NULL OR phone IS DISTINCT FROM NULL",
    "SELECT count(*) FROM customers WHERE NULL IS NULL OR phone = NULL",
    "UPDATE customers SET phone = NULL WHERE customer_id = 1",
    "INSERT INTO customers (name, email, country) VALUES ('a', 'b', 'c') ON CONFLICT (email) DO UPDATE SET phone = NULL",
]


def check(frame: Frame) -> Iterator[Fault]:
    text = frame.text
    for case in frame.own(exp.Case):
        if case.this and any(is_null(branch.this) for branch in case.args["ifs"]):
            yield _never_matches(frame, case)
    for node in frame.own(exp.EQ, exp.NEQ):
        values = [side for side in (node.this, node.expression) if not is_null(side)]
        if len(values) == 1 and positions(values[0].walk()) and not is_assignment(node) and not _is_optional(node):
            test = "IS NOT NULL" if isinstance(node, exp.NEQ) else "IS NULL"
            yield Fault(
                Severity.CRITICAL,
                f"{text.shown(node)} is never true: any comparison with NULL gives NULL",
                advice=f"Write {test}.",
                edits=[text.replace(node, f"{text.of(values[0])} {test}")],
            )


def _is_optional(comparison: Node) -> bool:
    """`$1 IS NULL OR a = $1`, with a null parameter, is the usual optional filter."""
    either = comparison.find_ancestor(exp.Or, exp.Case, exp.Coalesce)
    if not either:
        return False
    return isinstance(either, exp.Coalesce) or any(is_null(test.this) for test in either.find_all(exp.Is))


def _never_matches(frame: Frame, case: Node) -> Fault:
    text, subject = frame.text, frame.text.operand(case.this)
    spans = text.layout.case_tests(text.span(case).start)
    tests = []
    for branch, span in zip(case.args["ifs"], spans, strict=True):
        test = "IS NULL" if is_null(branch.this) else f"= {text.of(span)}"
        tests.append(text.replace(span, f"{subject} {test}"))
    return Fault(
        Severity.CRITICAL,
        f"CASE {text.shown(case.this)} WHEN NULL never matches: it compares with =",
        advice="Write CASE WHEN … IS NULL.",
        edits=[text.replace(case.this, ""), *tests],
    )
