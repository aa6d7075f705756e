"""NOT IN over values that hold a NULL, which makes it true for no row."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import change_where
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.nulls import why_null
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, bare, is_null, uncast
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT name FROM categories UNION SELECT phone FROM customers)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT phone FROM customers)",
    "WITH p(n) AS (SELECT c.phone FROM customers c) SELECT count(*) FROM products WHERE name <> ALL (SELECT n FROM p)",
    "SELECT count(*) FROM products WHERE product_id + 90000 NOT IN "
    "(SELECT o.order_id FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.order_id < 9)",
    "SELECT count(*) FROM orders WHERE status NOT IN ('cancelled', NULL)",
    "SELECT count(*) FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM stg_orders)",
]
GOOD = [
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT email FROM customers)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT phone FROM customers WHERE phone IS NOT NULL)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT p FROM (SELECT phone p FROM customers WHERE phone > '') c)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT coalesce(phone, '') FROM customers)",
    "SELECT count(*) FROM raw_orders WHERE id NOT IN (SELECT order_id FROM raw_lines)",
]


def check(frame: Frame) -> Iterator[Found]:
    for node in frame.own(exp.Not, exp.NEQ):
        test = bare(node.this) if isinstance(node, exp.Not) else node
        if isinstance(test, exp.In) and any(map(is_null, test.expressions)):
            yield _null_in_list(frame, node, test)
        rows = _subquery_of(test)
        if rows and not frame.query.is_proved_by_the_rows(frame, node):
            branches = set(map(id, _branches(rows)))
            for inner in frame.subqueries:
                if id(inner.node) in branches and len(inner.outputs) == 1:
                    yield from _null_in_subquery(frame, node, inner)


def _subquery_of(test: Node) -> Node | None:
    if isinstance(test, exp.NEQ) and isinstance(test.expression, exp.All):
        return test.expression.find(exp.Select, exp.SetOperation)
    return test.args.get("query") if isinstance(test, exp.In) else None


def _branches(rows: Node) -> list[Node]:
    rows = rows.unnest()
    return _branches(rows.this) + _branches(rows.expression) if isinstance(rows, exp.Union) else [rows]


def _null_in_list(frame: Frame, node: Node, test: Node) -> Fault:
    text = frame.text
    kept = [text.of(item) for item in test.expressions if not is_null(item)]
    mended = f"{text.operand(test.this)} NOT IN ({', '.join(kept)})" if kept else "true"
    what = f"{text.shown(node)} is never true, because its list has a NULL"
    return Fault(Severity.CRITICAL, what, advice="Drop the NULL.", edits=[text.replace(node, mended)])


def _null_in_subquery(frame: Frame, node: Node, inner: Frame) -> Iterator[Found]:
    value = inner.outputs[0].value
    ref = value if isinstance(value, Ref) else inner.ref(uncast(value))
    if not ref or ref.source.frame is not inner:
        return
    why = why_null(inner, ref)
    if not why:
        return
    fault = Fault(
        Severity.CRITICAL,
        "NOT IN is true for no row at all once its subquery has a NULL",
        f"{why} In: {frame.text.shown(node)}.",
        f"Add {ref} IS NOT NULL to the subquery, or write NOT EXISTS.",
        change_where(inner, add=[f"{ref} IS NOT NULL"]),
    )
    statistics = None if ref.nulled_by else ref.statistics
    has_nulls = bool(statistics and statistics.null_share)
    if has_nulls and not inner.where and len(inner.sources) == 1 and ref.source.whole_table:
        yield fault
        return
    # A review also warns of NULLs to come. In a table that declares keys, a missing NOT NULL means that they may.
    may_get_nulls = bool(ref.nulled_by or not statistics or (ref.table and ref.table.unique_keys))
    is_to_come = not frame.query.returned and may_get_nulls
    if is_to_come and not has_nulls and not ref.nulled_by:
        fault = replace(fault, severity=Severity.WARNING)
    sql = probes.over_groups(inner, f"{ref} IS NULL")
    is_likely = (is_to_come and not has_nulls) or (has_nulls and frame.query.matched_nothing)
    yield probes.if_any_row(frame, sql, fault, f"{ref.title} gives NOT IN a NULL", is_likely=is_likely)
