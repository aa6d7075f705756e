"""A sum or an average over a join that repeats the rows being aggregated."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import settles_all
from sql_helper.answers.repeats import Repeat, find_repeat, find_repeat_of_values, one_for_each_group, valued_refs
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node, bare, is_aggregate, is_constant, with_filter, within
from sql_helper.answers.unjoin import are_used_beyond, without_joins
from sql_helper.results.findings import Severity
from sql_helper.sql import keywords
from sql_helper.text import words

JUDGES_VIEWS = True
BAD = [
    "SELECT sum(p.price) FROM products p JOIN order_items i USING (product_id)",
    "SELECT sum(y.amount) FROM order_items i JOIN payments y ON y.order_id = i.order_id WHERE i.quantity > 0",
    "WITH j AS (SELECT price FROM products p JOIN order_items i ON i.product_id = p.product_id) SELECT avg(price) FROM j",
    "SELECT sum(amount) FROM payments y LEFT JOIN (SELECT order_id FROM order_items) i ON i.order_id = y.order_id",
    "SELECT sum(o.total) FROM stg_orders o JOIN stg_lines l USING (order_id) WHERE o.status = 'delivered' OR o.total > 9",
    "SELECT sum(total) FROM raw_orders o, unnest(o.tags) AS tag",
    "SELECT sum(total) FROM (SELECT total, unnest(tags) AS tag FROM raw_orders) tagged",
    "SELECT sum(total) FROM order_lines",
    "SELECT sum(total) FROM raw_orders, jsonb_each(details->'campaign' || '{\"b\": 1}')",
    "SELECT sum(o.total - l.quantity) FROM raw_orders o JOIN raw_lines l ON l.order_id = o.id",
    "SELECT sum(o.total * n.id) FROM raw_orders o JOIN raw_notes n ON n.author_id = o.customer_id",
    "SELECT revenue FROM inflated",
]
GOOD = [
    "SELECT sum(p.price) FROM order_items JOIN products p USING (product_id)",
    "SELECT sum(p.price * i.quantity) FROM products p JOIN order_items i USING (product_id)",
    "SELECT max(p.price), count(DISTINCT p.product_id), count(*) FROM products p JOIN order_items USING (product_id)",
    "SELECT p.name, sum(y.amount) FROM payments y JOIN order_items USING (order_id) JOIN products p USING (product_id) "
    "GROUP BY 1",
    "SELECT sum(amount) FROM payments JOIN (SELECT order_id, count(*) FROM order_items GROUP BY 1) i USING (order_id)",
    "SELECT sum(p.price) FROM products p LEFT JOIN order_items i USING (product_id) WHERE i.order_id IS NULL",
    "SELECT sum(o.total) FROM stg_orders o JOIN stg_lines l ON l.order_id = o.order_id AND l.line = 1",
    "SELECT sum(o.total) FILTER (WHERE l.line = 1) FROM raw_orders o JOIN raw_lines l ON l.order_id = o.id",
    "SELECT tag, sum(total) FROM raw_orders o, unnest(o.tags) AS tag GROUP BY tag",
    "SELECT sum(total) FROM (SELECT o.total, row_number() OVER (PARTITION BY o.id) AS n FROM raw_orders o "
    "JOIN raw_lines l ON l.order_id = o.id) numbered WHERE n = 1",
    "SELECT avg((c.country = 'FR')::int) FROM customers c JOIN orders USING (customer_id)",
    "SELECT sum(quantity) FROM order_lines",
    "SELECT lines FROM inflated",
    "SELECT o.id, avg(o.total) FROM raw_orders o JOIN raw_lines l ON l.order_id = o.id GROUP BY o.id",
    "SELECT sum(l.n) FROM orders o, LATERAL (SELECT count(*) n FROM order_items i WHERE i.order_id = o.order_id) l",
    "SELECT sum(length(tag)) FROM raw_orders o, unnest(o.tags) AS tag",
]

# Such a value may well be meant to count once for each event: the price of each item that was sold.
_OF_ONE_UNIT = keywords.words("""
    price rate cost length duration weight minute second millisecond hour mrr
    point credit calorie size distance capacity margin unit
""")
# No average of these is meant to be weighted by the rows of another table.
_AMOUNTS = keywords.words("amount total subtotal revenue salary balance budget freight paid spend value")


def check(frame: Frame) -> Iterator[Found]:
    for call in filter(is_aggregate, frame.own(exp.Sum, exp.Avg)):
        if isinstance(call.this, exp.Distinct) or _is_shared_out(call):
            continue
        for term in dict.fromkeys([bare(call.this), *_terms(call.this)]):
            repeat = _repeat_of(frame, call, term)
            if repeat:
                yield _inflated(frame, call, repeat)
                break


def _terms(value: Node) -> list[Node]:
    """In `total - paid`, each of the two is summed."""
    value = bare(value)
    return [*_terms(value.this), *_terms(value.expression)] if isinstance(value, exp.Add | exp.Sub) else [value]


def _repeat_of(frame: Frame, call: Node, term: Node) -> Repeat | None:
    refs = valued_refs(frame, term)
    valued = list(filter(None, refs))
    is_judged = term is bare(call.this) or (isinstance(call, exp.Sum) and _is_an_amount(valued))
    if len(valued) < len(refs) or not is_judged:
        return None
    repeat = find_repeat_of_values(frame, valued, frame.groups) or _repeat_among(frame, valued)
    if not repeat or _may_be_meant(call, valued, repeat):
        return None
    # An average of one value is that value, however often it comes.
    is_of_one_row = one_for_each_group(repeat.frame, repeat.groups).issuperset(repeat.repeated)
    return None if isinstance(call, exp.Avg) and is_of_one_row else repeat


def _repeat_among(frame: Frame, refs: Sequence[Ref]) -> Repeat | None:
    """In `total * rate`, one of the two must have its one row of the other."""
    sources = list(dict.fromkeys(ref.source for ref in refs if ref.source.frame is frame))
    if len(sources) < 2:
        return None
    repeats = [find_repeat(frame, [source], frame.groups) for source in sources]
    found = [repeat for repeat in repeats if repeat]
    if len(found) < len(sources):
        return None
    for repeat in found:
        if _is_an_amount([ref for ref in refs if ref.source in repeat.repeated]):
            return replace(repeat, provided=[other for other in found if other is not repeat])
    return None


def _words_of(refs: Sequence[Ref]) -> set[str]:
    return {word for ref in refs for link in (ref, ref.base) for word in words.split(link.name)}


def _is_an_amount(refs: Sequence[Ref]) -> bool:
    return not _words_of(refs).isdisjoint(_AMOUNTS)


def _inflated(frame: Frame, call: Node, repeat: Repeat) -> Found:
    effect = "inflated" if isinstance(call, exp.Sum) else "skewed"
    where = f" in {repeat.frame.view}" if repeat.frame.view is not frame.view else ""
    fault = Fault(
        Severity.WARNING if repeat.is_by_lookup else Severity.CRITICAL,
        f"{frame.text.shown(call)} is {effect}: a join{where} repeats the rows that it aggregates",
        repeat.evidence,
        f"Aggregate {repeat.repeated[0]} itself." if where else repeat.advice,
        without_joins(repeat.frame, repeat.by),
    )
    whole = with_filter(call)
    tests = [frame.text.of(whole.expression.this)] if whole is not call else []
    if call.find(exp.Case) and isinstance(call, exp.Sum):
        tests.append(f"{frame.text.operand(call.this)} <> 0")
    if repeat.frame is not frame:
        return repeat.confirmed(fault, counts_all=not tests)
    counted = f"count({frame.text.of(call.this)})"
    if tests:
        counted += f" FILTER (WHERE {probes.together(tests)})"
    is_picked = any(frame.sources_in(part) & set(repeat.by) for part in whole.find_all(exp.Where, exp.If, exp.Case))
    return repeat.confirmed(fault, counted, counts_all=not is_picked)


def _is_shared_out(call: Node) -> bool:
    """As in sum(total / lines), which makes up for the repeats."""
    return any(isinstance(part, exp.Div) and not is_constant(part.expression) for part in within(call))


def _may_be_meant(call: Node, refs: Sequence[Ref], repeat: Repeat) -> bool:
    is_amount = _is_an_amount(refs)
    if isinstance(call, exp.Avg) and not is_amount and repeat.is_by_lookup:
        return True
    if is_amount or _words_of(refs).isdisjoint(_OF_ONE_UNIT):
        return False
    events = [source for source in repeat.by if settles_all(repeat.frame, [source]) and not _only_links(source)]
    joins = [condition for condition in repeat.frame.conditions if repeat.frame.equated(condition)]
    return repeat.is_by_lookup or (bool(events) and are_used_beyond(repeat.frame, repeat.by, joins))


def _only_links(source: Source) -> bool:
    """Whether it only links two tables, as one of actors in films does. Its rows are then no events."""
    table = source.table
    if not table or len(table.primary_key) < 2:
        return False
    return all(column.name in table.primary_key or column.type.startswith("timestamp") for column in table.columns)
