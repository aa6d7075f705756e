"""An aggregate over a join that repeats the rows being aggregated."""

import re
from collections.abc import Iterator

from sqlglot import exp

from sql_helper.features.review.keys import determined, is_total, unique_expressions
from sql_helper.features.review.query import Frame, Node, Ref, Source, text
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote

BAD = [
    "SELECT sum(p.price) FROM products p JOIN order_items i USING (product_id)",
    "SELECT count(o.order_id) FROM orders o, order_items i WHERE i.order_id = o.order_id",
    "WITH j AS (SELECT price FROM products p JOIN order_items i ON i.product_id = p.product_id) SELECT avg(price) FROM j",
    "SELECT sum(amount) FROM payments y LEFT JOIN (SELECT order_id FROM order_items) i ON i.order_id = y.order_id",
]
GOOD = [
    "SELECT sum(CASE WHEN c.country = 'FR' THEN 1 ELSE 0 END) FROM customers c JOIN orders USING (customer_id)",
    "SELECT sum(p.price), count(p.product_id) FROM order_items JOIN products p USING (product_id)",
    "SELECT sum(p.price * i.quantity) FROM products p JOIN order_items i USING (product_id)",
    "SELECT max(p.price), count(DISTINCT p.product_id), count(*) FROM products p JOIN order_items USING (product_id)",
    "SELECT p.name, sum(y.amount) FROM payments y JOIN order_items USING (order_id) JOIN products p USING (product_id) "
    "GROUP BY 1",
    "SELECT sum(amount) FROM payments JOIN (SELECT order_id, count(*) FROM order_items GROUP BY 1) i USING (order_id)",
    "SELECT sum(p.price) FROM products p LEFT JOIN order_items i USING (product_id) WHERE i.order_id IS NULL",
    "SELECT c.name, count(c.customer_id) FROM customers c JOIN orders USING (customer_id) GROUP BY c.customer_id",
]


def check(frame: Frame) -> Iterator[Finding]:
    grouping = frame.node.args.get("group")
    groups = [ref for node in (grouping.expressions if grouping else []) if (ref := frame.ref(frame.resolved(node)))]
    for call in frame.own(exp.Sum, exp.Avg, exp.Count):
        if isinstance(call.this, exp.Distinct | None) or call.find_ancestor(exp.Window, exp.Select) is not frame.node:
            continue
        refs = [frame.ref(column) for column in _valued(call.this)]
        if isinstance(call, exp.Count) and not _counts_rows_of_one_source(frame, call, groups):
            found = _crossed_branches(frame, groups) if call.this.is_star else None
        else:
            found = _repeats(frame, [ref for ref in refs if ref], groups) if refs and all(refs) else None
        if found:
            where, repeated, many = found
            # From a table of events to the things that they are about, one value for each event may be just what is meant.
            by_lookup = len(determined(where, where.sources[:1], lenient=True)) == len(where.sources)
            is_unit_value = any(ref and re.search("price|rate", ref.name, re.IGNORECASE) for ref in refs)
            if by_lookup and (is_unit_value or not isinstance(call, exp.Sum)):
                continue
            yield Finding(
                Severity.WARNING if by_lookup else Severity.CRITICAL,
                f"{text(call)} is inflated: a join repeats the rows that it aggregates",
                f"Each row of {repeated} is counted once for each matching row of {' and '.join(map(str, many))}.",
                _fix(frame, call, where, many),
            )


def _valued(node: Node) -> list[Node]:
    """The columns whose values are aggregated, as opposed to those that a CASE only tests."""
    inside = node.walk(prune=_is_test)
    return [p for p in inside if isinstance(p, exp.Column) and not _is_test(p)]


def _is_test(node: Node) -> bool:
    return node.arg_key == "this" and isinstance(node.parent, exp.If | exp.Case)


def _repeats(frame: Frame, refs: list[Ref], groups: list[Ref]) -> tuple[Frame, Source, list[Source]] | None:
    own = [ref for ref in refs if ref.source in frame.sources]
    if not own:
        return None
    if many := _unsettled(frame, [ref.source for ref in own], groups):
        return frame, own[0].source, many
    inner = own[0].source.inner
    if inner and unique_expressions(inner) is None and not is_total(inner) and len({ref.source for ref in own}) == 1:
        # The outer query may pick one of the repeats, as with a row number.
        filters = [ref for c in frame.conditions for column in c.find_all(exp.Column) if (ref := frame.ref(column))]
        if all(ref.inside for ref in filters if ref.source is own[0].source):
            return _repeats(inner, _inside(own[0].source, own), _inside(own[0].source, [*groups, *filters]))
    return None


def _inside(source: Source, refs: list[Ref]) -> list[Ref]:
    found = []
    for value in (source.outputs.get(ref.name) for ref in refs if ref.source is source):
        if isinstance(value, Ref):
            found.append(value)
        elif value and source.inner and not value.find(exp.Window):
            found += filter(None, map(source.inner.ref, value.find_all(exp.Column)))
    return found


def _unsettled(frame: Frame, sources: list[Source], groups: list[Ref]) -> list[Source]:
    picked = [source for source in frame.sources if _is_narrowed(frame, source)]
    settled = determined(frame, [*sources, *picked], groups, lenient=True)
    joined = {ref.source for pair in frame.equal_columns for ref in pair}
    return [source for source in frame.sources if source not in settled and source in joined]


def _is_narrowed(frame: Frame, source: Source) -> bool:
    """By the kind of condition that picks one row of many: a flag, an open end, a range or a subquery."""
    is_child = any(source is ref.source and not _is_key(ref) for pair in frame.equal_columns for ref in pair)
    for condition in frame.conditions if is_child else ():
        if source in (mentioned := frame.sources_in(condition)):
            is_flag = isinstance(condition, exp.Column | exp.Is) or condition.find(exp.Boolean)
            is_range = len(mentioned) > 1 and not isinstance(condition, exp.EQ)
            computed = any(not ref.origin for c in condition.find_all(exp.Column) if (ref := frame.ref(c)))
            if (is_flag and not condition.args.get("negate")) or is_range or computed or condition.find(exp.Select):
                return True
    return False


def _is_key(ref: Ref | None) -> bool:
    return bool(ref and (origin := ref.origin) and origin[0].is_unique([origin[1].name]))


def _counts_rows_of_one_source(frame: Frame, call: Node, groups: list[Ref]) -> bool:
    """Counting the id of the table that is grouped by is a way of counting its children."""
    ref = frame.ref(call.this)
    if not ref or not (origin := ref.origin) or origin[1].name not in origin[0].primary_key:
        return False
    is_own_id = not any(origin[1].name in key.columns for key in origin[0].references)
    return is_own_id and ref.source not in determined(frame, [], groups, lenient=True)


def _crossed_branches(frame: Frame, groups: list[Ref]) -> tuple[Frame, Source, list[Source]] | None:
    """count(*) over two child tables of the one that is grouped by gives the product of their counts."""
    relations = [source.relation for source in frame.sources]
    if not all(relations) or len(set(relations)) < len(relations) or not groups or not determined(frame, [], groups):
        return None
    source, many = min(((s, _unsettled(frame, [s], groups)) for s in frame.sources), key=lambda pair: len(pair[1]))
    return (frame, source, many) if many else None


def _fix(frame: Frame, call: Node, where: Frame, many: list[Source]) -> str:
    if isinstance(call, exp.Count) and not call.this.is_star:
        return frame.query.rewritten(call, lambda count: exp.Count(this=exp.Distinct(expressions=[count.this])))
    filters = [c for c in where.conditions if where.sources_in(c).intersection(many)]
    in_filters = {id(column) for condition in filters for column in condition.find_all(exp.Column)}
    uses = (where.ref(column) for column in where.node.find_all(exp.Column) if id(column) not in in_filters)
    is_used = any(ref and ref.source in many for ref in uses) or any(item.is_star for item in where.node.expressions)
    is_used |= any(count.this.is_star for count in where.own(exp.Count) if count.this)
    joins = [source.join for source in where.sources if source.join]
    last = where.sources[-len(many) :]
    if is_used or last != many or len(joins) != len(where.node.args.get("joins") or []) or call.this.is_star:
        ref = next(ref for pair in where.equal_columns for ref in pair if ref.source in many)
        column, alias = quote.identifier(ref.name), quote.identifier(ref.source.alias)
        return (
            f"give {ref.source} one row for each {column} before joining, and take its own totals there: "
            f"JOIN (SELECT {column}, count(*) AS n FROM {ref.source} GROUP BY {column}) AS {alias}"
        )
    merged = [a.node().eq(b.node()) for a, b in where.merged if a.source in many or b.source in many]
    matches = exp.select("1").from_(many[0].node.copy()).where(*filters, *merged)
    matches.set("joins", [exp.Join(this=source.node.copy()) for source in many[1:]])
    exists = exp.Exists(this=matches)
    kept = [condition for condition in where.where if not any(condition is other for other in filters)]
    only_widens = all(source.optional for source in many) and len(kept) == len(where.where)

    def without_the_join(select: Node) -> Node:
        select.set("joins", select.args["joins"][: -len(many)])
        conditions = kept if only_widens else [*kept, exists]
        select.set("where", exp.Where(this=exp.and_(*conditions)) if conditions else None)
        return select

    return frame.query.rewritten(where.node, without_the_join)
