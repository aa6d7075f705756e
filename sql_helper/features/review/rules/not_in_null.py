"""NOT IN over values that may hold a NULL, which makes it true for no row."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.nulls import rejects_null
from sql_helper.features.review.query import Frame, Node, Ref, bare, conjuncts, name_node, text
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote

BAD = [
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT name FROM categories UNION SELECT phone FROM customers)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT phone FROM customers)",
    "WITH p(n) AS (SELECT c.phone FROM customers c) SELECT count(*) FROM products WHERE name <> ALL (SELECT n FROM p)",
    "SELECT count(*) FROM products WHERE product_id + 90000 NOT IN "
    "(SELECT o.order_id FROM customers c LEFT JOIN orders o ON o.customer_id = c.customer_id AND o.order_id < 9)",
    "SELECT count(*) FROM orders WHERE status NOT IN ('cancelled', NULL)",
]
GOOD = [
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT email FROM customers)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT phone FROM customers WHERE phone IS NOT NULL)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT p FROM (SELECT phone p FROM customers WHERE phone > '') c)",
    "SELECT count(*) FROM products WHERE name NOT IN (SELECT coalesce(phone, '') FROM customers)",
]


def check(frame: Frame) -> Iterator[Finding]:
    for node in frame.own(exp.Not, exp.NEQ):
        test = bare(node.this) if isinstance(node, exp.Not) else node
        if isinstance(test, exp.In) and any(isinstance(bare(item), exp.Null) for item in test.expressions):
            fix = frame.query.rewritten(test, _without_nulls)
            yield Finding(Severity.CRITICAL, f"{text(node)} is never true, because its list has a NULL", fix=fix)
        is_all = isinstance(node, exp.NEQ) and isinstance(node.expression, exp.All)
        subquery = node.expression.this if is_all else test.args.get("query") if isinstance(test, exp.In) else None
        rows = subquery.unnest() if subquery else None
        if rows and (why := next(filter(None, map(_may_be_null, _branches(frame, rows))), None)):
            yield Finding(
                Severity.CRITICAL,
                "NOT IN returns no rows at all once its subquery has a NULL",
                f"{why} In: {text(node)}",
                frame.query.rewritten(node, lambda _, value=test.this, rows=rows: _not_exists(value, rows)),  # type: ignore[misc]
            )


def _branches(frame: Frame, rows: Node) -> list[Frame]:
    if isinstance(rows, exp.Union):
        return _branches(frame, rows.this.unnest()) + _branches(frame, rows.expression.unnest())
    inner = frame.query.frame_for(rows)
    return [inner] if inner and len(inner.node.expressions) == 1 else []


def _may_be_null(frame: Frame) -> str | None:
    [value] = frame.outputs.values() if len(frame.outputs) == 1 else [None]
    while isinstance(value, exp.Cast):
        value = value.this
    ref = value if isinstance(value, Ref) else frame.ref(value)
    level: Frame | None = frame
    for link in ref.chain() if ref else ():
        if not level or _is_filtered(level, link):
            return None
        if link.source.optional:
            return f"An outer join makes {link.source.alias}.{link.name} NULL where nothing matches."
        level = link.source.inner
    if ref and (origin := ref.origin) and origin[0].relkind in "rp" and not origin[1].not_null:
        return f"{origin[0]}.{quote.identifier(origin[1].name)} may be NULL."
    return None


def _is_filtered(frame: Frame, ref: Ref) -> bool:
    inner_ons = (s.join.args.get("on") for s in frame.sources if s.join and not s.join.side)
    conditions = [*frame.where, *(part for on in inner_ons if on for part in conjuncts(on))]
    is_merged = any(ref in pair and not any(side.source.optional for side in pair) for pair in frame.merged)
    return is_merged or any(ref in rejects_null(frame, condition, tests=True) for condition in conditions)


def _without_nulls(test: Node) -> Node:
    test.set("expressions", [item for item in test.expressions if not isinstance(bare(item), exp.Null)])
    return test if test.expressions else exp.false()


def _not_exists(value: Node, rows: Node) -> Node:
    # Under a name of its own, so that no column inside can be taken for the outer one.
    listed = exp.Subquery(
        this=rows.copy(), alias=exp.TableAlias(this=name_node("listed"), columns=[name_node("listed_value")])
    )
    return exp.not_(exp.Exists(this=exp.select("1").from_(listed).where(exp.column("listed_value").eq(value))))
