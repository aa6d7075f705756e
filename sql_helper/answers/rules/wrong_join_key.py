"""A join on columns that identify different things."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers.faults import Fault
from sql_helper.answers.links import Identity, Link, identities, is_joined_by, links_between, shared_keys
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node
from sql_helper.catalog.guesses import identified_by
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.sql.splice import Edit

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM orders o JOIN customers c ON c.customer_id = o.order_id",
    "WITH i AS (SELECT order_id AS id, product_id FROM order_items) SELECT count(*) FROM i JOIN products p ON p.product_id = i.id",
    "SELECT count(*) FROM raw_orders o JOIN raw_lines l ON l.id = o.id",
    "SELECT count(*) FROM stg_orders o JOIN stg_lines l ON l.order_id = o.customer_id",
    "SELECT count(*) FROM customers c WHERE EXISTS (SELECT FROM orders o WHERE o.order_id = c.customer_id)",
    "SELECT count(*) FROM customers WHERE customer_id IN (SELECT order_id FROM orders)",
]
GOOD = [
    "SELECT count(*) FROM orders o JOIN customers c ON c.customer_id = o.customer_id",
    "SELECT count(*) FROM payments y JOIN order_items i ON i.order_id = y.order_id",
    "SELECT count(*) FROM order_items i JOIN products p ON p.price = i.unit_price",
    "SELECT count(*) FROM orders a JOIN orders b USING (customer_id)",
    "SELECT count(*) FROM raw_orders r JOIN orders o ON o.order_id = r.id",
    "SELECT count(*) FROM raw_notes n JOIN customers c ON c.customer_id = n.author_id",
]


def check(frame: Frame) -> Iterator[Fault]:
    for condition in frame.own(exp.EQ):
        pair = frame.equated(condition)
        if pair:
            yield from _judge(frame, condition, *pair)
    for left, right in frame.merged:
        if right.source.join and right.source.join.method != "NATURAL":
            yield from _judge(frame, None, left, right)
    for test in frame.own(exp.In):
        ref, inner = frame.passed_on(test.this), _subquery_of(frame, test)
        listed = inner.passed_on(inner.outputs[0].value) if inner else None
        if ref and listed and listed.source.frame is inner:
            yield from _judge(frame, test, ref, listed)


def _subquery_of(frame: Frame, test: Node) -> Frame | None:
    rows = test.args.get("query")
    found = (inner for inner in frame.subqueries if rows and inner.node is rows.unnest())
    return next((inner for inner in found if len(inner.outputs) == 1), None)


def _judge(frame: Frame, condition: Node | None, one: Ref, other: Ref) -> Iterator[Fault]:
    ours, theirs = identities(one), identities(other)
    if not ours or not theirs or _have_one_name(one, other) or any(_agree(a, b) for a in ours for b in theirs):
        return
    links = links_between(one.source, other.source)
    if any(all(is_joined_by(frame, link)) for link in links):
        return
    near = [link for link in (*links, *shared_keys(one.source, other.source)) if {one, other} & set(link.pairs[0])]
    better = next(iter([*near, *links]), None)
    if not better and _may_share_ids(one, ours[0], other, theirs[0]):
        return
    yield Fault(
        Severity.CRITICAL,
        f"{one} and {other} identify different things, so matching them pairs unrelated rows",
        f"One identifies rows of {_named(ours)}, the other of {_named(theirs)}.",
        f"Match {better}." if better else "describe_tables gives the join path between these tables.",
        _edits(frame, condition, better) if condition and better else [],
        wrong_join_in=frame,
    )


def _may_share_ids(one: Ref, ours: Identity, other: Ref, theirs: Identity) -> bool:
    """Two tables can have the same ids with nothing to declare it, as users and their profiles do."""
    are_related = (ours.is_own and theirs.is_own) or _extends(ours, theirs) or _extends(theirs, ours)
    both_name_a_thing = identified_by(one.base.name) and identified_by(other.base.name)
    if are_related and not both_name_a_thing:
        return True
    # So can a table and another system's copy of it, which has no key and may have another name.
    if not one.table or not other.table or one.table.schema == other.table.schema:
        return False
    return (ours.is_own and not one.table.primary_key) or (theirs.is_own and not other.table.primary_key)


def _extends(own: Identity, named: Identity) -> bool:
    """As `user_profiles` does `users`."""
    return own.is_own and set(named.subject) <= set(own.subject)


def _have_one_name(one: Ref, other: Ref) -> bool:
    return one.base.name.lower() == other.base.name.lower() and bool(identified_by(one.base.name))


def _agree(one: Identity, other: Identity) -> bool:
    is_declared = one.oid and other.oid and not one.is_own and not other.is_own
    return one.oid == other.oid if is_declared else one.subject[-1:] == other.subject[-1:]


def _named(found: Sequence[Identity]) -> str:
    return quote.identifier(min(identity.table for identity in found))


def _edits(frame: Frame, condition: Node, link: Link) -> list[Edit]:
    if isinstance(condition, exp.EQ):
        return [frame.text.replace(condition, str(link) if len(link.pairs) == 1 else f"({link})")]
    inner = _subquery_of(frame, condition)
    if not inner or len(link.pairs) > 1 or inner.groups or isinstance(inner.outputs[0].value, Ref):
        return []
    outside, inside = sorted(link.pairs[0], key=lambda ref: ref.source.frame is inner)
    return [frame.text.replace(condition.this, str(outside)), frame.text.replace(inner.outputs[0].value, str(inside))]
