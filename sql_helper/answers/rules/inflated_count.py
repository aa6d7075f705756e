"""A count of rows that a join has repeated.

count(*) does not say what it counts, so it is judged only by its name, or where it cannot be a count of anything.
"""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.links import identities
from sql_helper.answers.repeats import Repeat, find_repeat, find_repeat_of_values, one_for_each_group, valued_refs
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.answers.tree.nodes import Node, is_aggregate, with_filter
from sql_helper.catalog.guesses import identified_by, subject_of
from sql_helper.results.findings import Severity
from sql_helper.text import words

JUDGES_VIEWS = True
BAD = [
    "SELECT count(o.order_id) FROM orders o, order_items i WHERE i.order_id = o.order_id",
    "SELECT status, count(*) AS orders FROM orders JOIN order_items USING (order_id) GROUP BY 1",
    "SELECT o.id, count(*) FROM raw_orders o JOIN raw_lines l ON l.order_id = o.id JOIN raw_notes n ON n.order_id = o.id "
    "GROUP BY 1",
]
GOOD = [
    "SELECT sum(CASE WHEN c.country = 'FR' THEN 1 ELSE 0 END) FROM customers c JOIN orders USING (customer_id)",
    "SELECT count(p.product_id) FROM order_items JOIN products p USING (product_id)",
    "SELECT c.name, count(c.customer_id) FROM customers c JOIN orders USING (customer_id) GROUP BY c.customer_id",
    "SELECT status, count(*) AS items, count(o.order_id) AS item_count FROM orders o JOIN order_items USING (order_id) "
    "GROUP BY 1",
    "SELECT a.product_id, count(*) FROM order_items a JOIN order_items b ON b.order_id = a.order_id "
    "AND b.product_id <> a.product_id GROUP BY 1",
]

_COUNT_WORDS = {"n", "nb", "num", "no", "number", "count", "cnt", "total", "of", "distinct", "unique"}


def check(frame: Frame) -> Iterator[Found]:
    for call in frame.own(exp.Count, exp.Sum):
        if not _counts_rows(frame, call):
            continue
        repeat = _repeat_under(frame, call)
        if repeat:
            yield _inflated(frame, call, repeat, _key_to_count(frame, call, repeat))
        else:
            yield from _count_of_pairs(frame, call)


def _counts_rows(frame: Frame, call: Node) -> bool:
    """A sum does if it adds up only constants."""
    if not is_aggregate(call) or not call.this or isinstance(call.this, exp.Distinct):
        return False
    return isinstance(call, exp.Count) or not valued_refs(frame, call.this)


def _repeat_under(frame: Frame, call: Node) -> Repeat | None:
    """A repeat of what it counts, which its alias or else its argument tells."""
    named = _sources_named_by(frame, call)
    if named:
        return _repeat_of_named(frame, named)
    ref = frame.ref(call.this)
    return _repeat_of_key(frame, ref) if ref else None


def _count_of_pairs(frame: Frame, call: Node) -> Iterator[Found]:
    """Where the join repeats the rows of every table, it is a count of none of them."""
    crossed = frame.query.once(_crossed_branches, frame)
    if not crossed:
        return
    ref = frame.ref(call.this)
    own = find_repeat(frame, [ref.source], frame.groups) if ref and ref.source.frame is frame else None
    if own:
        own = replace(own, provided=[crossed, *crossed.provided])
        yield _inflated(frame, call, own, _key_to_count(frame, call, own))
    else:
        yield _inflated(frame, call, crossed, None)


def _key_to_count(frame: Frame, call: Node, repeat: Repeat) -> Ref | None:
    ref = frame.ref(call.this)
    candidates = [ref] if ref else repeat.repeated[0].columns.values()
    return next(filter(_is_own_key, candidates), None) if isinstance(call, exp.Count) else None


def _inflated(frame: Frame, call: Node, repeat: Repeat, key: Ref | None) -> Found:
    text = frame.text
    if key:
        mended = f"count(DISTINCT {key})"
        advice, edits = f"Write {mended}.", [text.replace(call, mended)]
    else:
        advice, edits = repeat.advice, []
    what = f"{text.shown(call)} is inflated: a join repeats the rows that it counts"
    fault = Fault(Severity.CRITICAL, what, repeat.evidence, advice, edits)
    if repeat.frame is not frame:
        return repeat.confirmed(fault)
    counts_all = call is with_filter(call) and not call.find(exp.Case)
    return repeat.confirmed(fault, text.of(with_filter(call)), counts_all=counts_all)


def _sources_named_by(frame: Frame, call: Node) -> list[Source]:
    """Those that `AS orders` or `AS late_order_count` would say it counts."""
    alias = with_filter(call).parent
    if alias is frame.node and len(frame.outputs) == 1 and isinstance(frame.node.parent, exp.Subquery):
        alias = frame.node.parent.parent
    name = alias.alias if isinstance(alias, exp.Alias) else ""
    nouns = [word for word in words.split(name) if word not in _COUNT_WORDS]
    return [source for source in frame.sources if nouns and subject_of(source.node.name)[-1:] == (nouns[-1],)]


def _repeat_of_named(frame: Frame, named: list[Source]) -> Repeat | None:
    single = one_for_each_group(frame, frame.groups)
    repeats = [find_repeat(frame, [source], frame.groups) for source in named if source not in single]
    first = repeats[0] if repeats else None
    if not first or not all(repeats):
        return None
    # A source that is reached through those that repeat it was only looked up.
    is_looked_up = frame.sources.index(first.cause) <= frame.sources.index(first.repeated[0])
    return None if is_looked_up else first


def _repeat_of_key(frame: Frame, ref: Ref) -> Repeat | None:
    """Counting the id of the table that is grouped by is a way of counting its children."""
    if not _is_own_key(ref) or ref.source.frame is not frame or ref.source in one_for_each_group(frame, frame.groups):
        return None
    repeat = find_repeat_of_values(frame, [ref], frame.groups)
    if not repeat or repeat.is_by_lookup or repeat.repeated[0] in one_for_each_group(repeat.frame, repeat.groups):
        return None
    return repeat


def _crossed_branches(frame: Frame) -> Repeat | None:
    """Two child tables of one parent give the product of their counts, which counts nothing."""
    tables = [source.whole_table for source in frame.sources]
    if len(tables) < 2 or None in tables or len(set(tables)) < len(tables):
        return None
    if not all(identified_by(ref.base.name) is not None for pair in frame.equal_columns for ref in pair):
        return None  # whoever joins on a price or a city wants the pairs
    if not all(frame.equated(node) or len(frame.sources_in(node)) < 2 for node in frame.conditions):
        return None
    repeats = []
    for source in frame.sources:
        repeat = find_repeat(frame, [source], frame.groups)
        if not repeat:
            return None
        repeats.append(repeat)
    least = min(repeats, key=lambda repeat: len(repeat.causes))
    return replace(least, provided=[repeat for repeat in repeats if repeat is not least])


def _is_own_key(ref: Ref) -> bool:
    has_a_compound_key = ref.table is not None and len(ref.table.primary_key) > 1
    return any(identity.is_own for identity in identities(ref)) and not has_a_compound_key
