"""A join on only part of what links two tables: their tenant alone, or a key without its tenant or its month."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_to_join
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import keys_of, settled
from sql_helper.answers.links import Link, connected, equal_sets, is_joined_by, links_between
from sql_helper.answers.repeats import Repeat
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.catalog.guesses import identified_by
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM invoices i JOIN clients c ON c.tenant_id = i.tenant_id",
    "SELECT count(*) FROM tenants t JOIN clients c ON c.tenant_id = t.id JOIN invoices i ON i.tenant_id = t.id",
    "SELECT c.name, i.amount FROM invoices i JOIN clients c ON c.no = i.client_no",
    "SELECT i.no, k.id FROM invoices i JOIN tickets k USING (tenant_id)",
    "WITH a AS (SELECT customer_id, status, count(*) n FROM orders GROUP BY 1, 2), "
    "b AS (SELECT customer_id, status, max(order_id) m FROM orders GROUP BY 1, 2) "
    "SELECT a.status, n, m FROM a JOIN b ON a.customer_id = b.customer_id",
]
GOOD = [
    "SELECT count(*) FROM invoices i JOIN clients c ON c.tenant_id = i.tenant_id AND c.no = i.client_no",
    "SELECT count(*) FROM invoices i JOIN clients c ON c.no = i.client_no WHERE c.tenant_id = 1 AND i.tenant_id = 1",
    "SELECT t.name, count(*) FROM invoices i JOIN tenants t ON t.id = i.tenant_id GROUP BY 1",
    "SELECT count(DISTINCT i.tenant_id) FROM invoices i JOIN tickets k USING (tenant_id)",
    "SELECT a.product_id, b.product_id, count(*) FROM order_items a JOIN order_items b USING (order_id) GROUP BY 1, 2",
]

_TENANTS = {
    "tenant",
    "org",
    "organization",
    "organisation",
    "workspace",
    "company",
    "account",
    "shop",
    "site",
    "client",
}
_MOST_SOURCES = 30


def check(frame: Frame) -> Iterator[Found]:
    for one, other in combinations(frame.sources[:_MOST_SOURCES], 2):
        shared = [ref for ref in one.columns.values() if any(o.source is other for o in equal_sets(frame).get(ref, ()))]
        if shared and not _is_tied_otherwise(frame, one, other):
            yield from _judge(frame, one, other, shared)


def _is_tied_otherwise(frame: Frame, one: Source, other: Source) -> bool:
    for source, partner in (one, other), (other, one):
        if partner in frame.query.once(settled, frame, (source,)):
            return True
    return any({one, other} <= frame.sources_in(node) and not frame.equated(node) for node in frame.conditions)


def _judge(frame: Frame, one: Source, other: Source, shared: Sequence[Ref]) -> Iterator[Found]:
    links = [*links_between(one, other), *_same_named_keys(frame, one, other)]
    if any(all(is_joined_by(frame, link)) for link in links):
        return
    is_tenant_alone = all(map(_is_a_tenant, shared)) and not _meet_in_a_third(frame, one, other)
    is_self_join = bool(one.whole_table) and one.whole_table is other.whole_table
    partial = next((link for link in links if any(is_joined_by(frame, link))), None)
    if (
        is_tenant_alone
        and not is_self_join
        and not _ignores_repeats(frame)
        and (links or _is_plainly_a_tenant(shared[0]))
    ):
        link = partial or next(iter(links), None)
        what = f"{one} and {other} are joined only through {shared[0].name}, which relates no row to another"
        yield _confirmed(frame, one, other, what, "Every row is paired with every row of the same tenant.", link)
    elif partial and not is_tenant_alone:
        what = f"the join of {one} and {other} uses only part of the key between them"
        yield _confirmed(frame, one, other, what, "Each row also meets rows that are not its own.", partial)


def _same_named_keys(frame: Frame, one: Source, other: Source) -> Iterator[Link]:
    """A key of one whose other columns the other has too. Whoever uses both of a pair means them to differ."""
    used = {frame.ref(column) for column in frame.own(exp.Column)}
    for source, target in (one, other), (other, one):
        for key in keys_of(target):
            pairs = [(_partner(frame, ref, source), ref) for ref in sorted(key, key=str)]
            found = [(ours, theirs) for ours, theirs in pairs if ours]
            unjoined = [pair for pair in found if pair[0] not in equal_sets(frame).get(pair[1], ())]
            is_meant = any(used.issuperset(pair) or identified_by(pair[0].name) == () for pair in unjoined)
            if len(found) == len(key) > len(unjoined) and not is_meant:
                yield Link(found, is_declared=False)


def _partner(frame: Frame, ref: Ref, source: Source) -> Ref | None:
    joined = (other for other in equal_sets(frame).get(ref, ()) if other.source is source)
    return next(joined, source.columns.get(ref.name))


def _is_a_tenant(ref: Ref) -> bool:
    named = identified_by(ref.base.name) or (ref.base.name,)
    return named[-1] in _TENANTS


def _is_plainly_a_tenant(ref: Ref) -> bool:
    return "tenant" in ref.base.name.lower()


def _meet_in_a_third(frame: Frame, one: Source, other: Source) -> bool:
    """Some chain of other columns joins them, as through a link table."""
    ties = [{a.source, b.source} for a, b in frame.equal_columns if not _is_a_tenant(a) and not _is_a_tenant(b)]
    return other in connected({*frame.sources, *(source for tie in ties for source in tie)}, ties)[one]


def _ignores_repeats(frame: Frame) -> bool:
    calls = [call for call in frame.aggregates if not isinstance(call, exp.Min | exp.Max)]
    if frame.aggregates:
        return all(isinstance(call.this, exp.Distinct) for call in calls)
    return bool(frame.node.args.get("distinct")) or isinstance(frame.node.parent, exp.Exists)


def _confirmed(frame: Frame, one: Source, other: Source, what: str, evidence: str, link: Link | None) -> Found:
    missing = (
        [pair for pair, is_there in zip(link.pairs, is_joined_by(frame, link), strict=True) if not is_there]
        if link
        else []
    )
    condition = str(Link(missing, is_declared=False))
    advice = f"Add {condition}." if missing else "Aggregate each by itself, or join them by a key."
    fault = Fault(
        Severity.CRITICAL, what, evidence, advice, add_to_join(other, condition) if missing else [], wrong_join_in=frame
    )
    if missing:
        sql = probes.over_rows(frame, where=[" OR ".join(f"{ours} <> {theirs}" for ours, theirs in missing)])
    else:
        sql = Repeat(frame, [one], [other], []).look("count(*) > 1")
    is_likely = bool(link and link.is_declared) and all(map(frame.equated, frame.conditions))
    return probes.if_any_row(
        frame, sql, fault, f"the join of {one} and {other} pairs unrelated rows", is_likely=is_likely
    )
