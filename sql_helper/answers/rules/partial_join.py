"""A join on only part of what links two tables: their tenant alone, or a key without its tenant or its month."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_to_join
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import Key, keys_of, settled
from sql_helper.answers.links import Link, connected, equal_sets, is_joined_by, links_between
from sql_helper.answers.repeats import Repeat
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.catalog.guesses import TENANTS, identified_by, subject_of
from sql_helper.results.findings import Severity
from sql_helper.sql import quote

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

_MOST_SOURCES = 30


def check(frame: Frame) -> Iterator[Found]:
    for one, other in combinations(frame.sources[:_MOST_SOURCES], 2):
        shared = [ref for ref in one.columns.values() if _partner(frame, ref, other) in equal_sets(frame).get(ref, ())]
        if not shared or _are_compared(frame, one, other):
            continue
        links = [*links_between(one, other), *_same_named_keys(frame, one, other)]
        if any(all(is_joined_by(frame, link)) for link in links):
            continue
        links.sort(key=lambda link: not any(is_joined_by(frame, link)))
        if all(map(_is_a_tenant, shared)):
            yield from _by_tenant_alone(frame, one, other, shared[0], links)
        elif links and any(is_joined_by(frame, links[0])) and not _is_to_one(frame, one, other):
            what = f"the join of {one} and {other} uses only part of the key between them"
            yield _lacks(frame, other, links[0], Fault(Severity.CRITICAL, what, "Each row also meets others' rows."))


def _by_tenant_alone(frame: Frame, one: Source, other: Source, tenant: Ref, links: Sequence[Link]) -> Iterator[Found]:
    is_self_join = bool(one.whole_table) and one.whole_table is other.whole_table
    if is_self_join or _meet_in_a_third(frame, one, other) or _ignores_repeats(frame):
        return
    # "The admins of this customer's tenant" is a question of its own, whoever the customer's owner is.
    if _is_to_one(frame, one, other):
        links = [link for link in links if _is_named_after_its_target(link)]
    fault = Fault(
        Severity.CRITICAL,
        f"{one} and {other} are joined only through {quote.identifier(tenant.name)}, which relates no row to another",
        "Every row is paired with every row of the same tenant.",
        "Aggregate each by itself, or join them by a key.",
        wrong_join_in=frame,
    )
    if links:
        yield _lacks(frame, other, links[0], fault)
    # With no key between them, the members and the projects of an organisation may be listed together on purpose.
    elif "tenant" in tenant.base.name.lower() and not _is_to_one(frame, one, other):
        sql = Repeat(frame, [one], [other], []).look("count(*) > 1")
        columns = [ref for ref in equal_sets(frame)[tenant] if ref.source in (one, other)]
        is_likely = all(ref.statistics and not ref.statistics.is_unique for ref in columns)
        yield probes.if_any_row(frame, sql, fault, f"{one} and {other} pair unrelated rows", is_likely=is_likely)


def _is_named_after_its_target(link: Link) -> bool:
    ours, theirs = link.pairs[-1]
    if not theirs.table:
        return False
    named = identified_by(ours.base.name) or ()
    return named[-1:] == subject_of(theirs.table.name)[-1:]


def _lacks(frame: Frame, later: Source, link: Link, fault: Fault) -> Found:
    missing = [pair for pair, is_there in zip(link.pairs, is_joined_by(frame, link), strict=True) if not is_there]
    condition = str(Link(missing, is_declared=False))
    fault = replace(fault, advice=f"Add {condition}.", edits=add_to_join(later, condition), wrong_join_in=frame)
    sql = probes.over_rows(frame, where=[" OR ".join(f"{ours} <> {theirs}" for ours, theirs in missing)])
    is_likely = link.is_declared and all(map(frame.equated, frame.conditions))
    return probes.if_any_row(frame, sql, fault, f"the join to {later} pairs unrelated rows", is_likely=is_likely)


def _are_compared(frame: Frame, one: Source, other: Source) -> bool:
    """By more than equal columns, such as by a range of dates."""
    return any({one, other} <= sources for sources in frame.query.once(_comparisons, frame))


def _comparisons(frame: Frame) -> list[set[Source]]:
    return [frame.sources_in(condition) for condition in frame.conditions if not frame.equated(condition)]


def _is_to_one(frame: Frame, one: Source, other: Source) -> bool:
    return other in frame.query.once(settled, frame, (one,)) or one in frame.query.once(settled, frame, (other,))


def _same_named_keys(frame: Frame, one: Source, other: Source) -> Iterator[Link]:
    """A key of one whose other columns the other has too. Whoever uses both of a pair means them to differ."""
    used = {frame.ref(column) for column in frame.own(exp.Column)}
    used.update(output.value for output in frame.outputs if isinstance(output.value, Ref))
    for source, target in (one, other), (other, one):
        for key in [*keys_of(target), *_likely_keys(frame, target)]:
            pairs = [(_partner(frame, ref, source), ref) for ref in sorted(key, key=str)]
            found = [(ours, theirs) for ours, theirs in pairs if ours]
            unjoined = [pair for pair in found if pair[0] not in equal_sets(frame).get(pair[1], ())]
            is_meant = any(used.issuperset(pair) or identified_by(pair[0].name) == () for pair in unjoined)
            if len(found) == len(key) > len(unjoined) and not is_meant:
                yield Link(found, is_declared=False)


def _likely_keys(frame: Frame, source: Source) -> Iterator[Key]:
    """In a table with a row for each month and currency, the two counts of values multiply to the count of rows."""
    table = source.whole_table
    if not table or table.unique_keys or not table.own_rows:
        return
    counts = {ref: ref.statistics.count_distinct(table.own_rows) for ref in source.columns.values() if ref.statistics}
    joined = [ref for ref in counts if ref in equal_sets(frame)]
    for ref in counts:
        if counts[ref] > 1 and round(math.prod(counts[each] for each in {ref, *joined})) == table.own_rows:
            yield frozenset({ref, *joined})


def _partner(frame: Frame, ref: Ref, source: Source) -> Ref | None:
    joined = (other for other in equal_sets(frame).get(ref, ()) if other.source is source)
    return next(joined, source.columns.get(ref.name))


def _is_a_tenant(ref: Ref) -> bool:
    named = identified_by(ref.base.name) or (ref.base.name,)
    return named[-1] in TENANTS


def _meet_in_a_third(frame: Frame, one: Source, other: Source) -> bool:
    """Some chain of other columns joins them, as through a link table."""
    ties = [{a.source, b.source} for a, b in frame.equal_columns if not _is_a_tenant(a) and not _is_a_tenant(b)]
    return other in connected({*frame.sources, *(source for tie in ties for source in tie)}, ties)[one]


def _ignores_repeats(frame: Frame) -> bool:
    calls = [call for call in frame.aggregates if not isinstance(call, exp.Min | exp.Max)]
    if frame.aggregates:
        return all(isinstance(call.this, exp.Distinct) for call in calls)
    return bool(frame.node.args.get("distinct")) or isinstance(frame.node.parent, exp.Exists)
