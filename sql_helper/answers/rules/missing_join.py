"""Tables that no condition links, so that every row of one is paired with every row of the other."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_to_join
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.links import Link, connected, links_between, shared_keys
from sql_helper.answers.repeats import one_for_each_group
from sql_helper.answers.tree.model import Frame, Source
from sql_helper.answers.tree.nodes import is_constant
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM products p, categories c WHERE p.price > 9",
    "WITH x AS (SELECT 1 FROM products p JOIN categories c ON p.category_id = p.category_id) SELECT count(*) FROM x",
    "SELECT count(*) FROM stg_orders o JOIN raw_notes n ON true WHERE n.id < 3",
    "SELECT count(*) FROM customers, categories",
]
GOOD = [
    "SELECT count(*) FROM products p, categories c WHERE p.category_id = c.category_id",
    "SELECT count(*) FROM products CROSS JOIN categories",
    "SELECT count(*) FROM products, (SELECT avg(price) a FROM products) m, generate_series(1, 2), categories c "
    "WHERE c.category_id = 1",
    "SELECT count(*) FROM categories c, LATERAL (SELECT * FROM products p WHERE p.category_id = c.category_id) x",
    "SELECT count(*) FROM products a, products b WHERE a.price < b.price",
    "SELECT count(*) FROM products p LEFT JOIN orders o ON o.customer_id = 500 WHERE o.order_id IS NULL",
    "SELECT sum(o.total * s.vat) FROM raw_orders o, shop_settings s",
]


def check(frame: Frame) -> Iterator[Found]:
    if len(frame.sources) < 2 or any(None in frame.refs_in(condition) for condition in frame.conditions):
        return
    one_row = one_for_each_group(frame, [])
    groups = {id(group): group for group in connected(frame.sources, _ties(frame)).values()}
    parts = [
        [s for s in frame.sources if s in group and s not in one_row and _has_data(s)] for group in groups.values()
    ]
    apart = list(filter(None, parts))
    if len(apart) < 2:
        return
    pairs = [(one, other) for one in apart[0] for other in apart[1]]
    links = [link for find in (links_between, shared_keys) for pair in pairs for link in find(*pair)]
    # With no key between them, a list of every combination may be just what is wanted.
    is_always_true = any(map(_is_joined_on_true, frame.sources))
    if links or (frame.aggregates and not is_always_true and all(part[0].table for part in apart[:2])):
        yield _paired(frame, apart[0][0], apart[1][0], links[0] if links else None)


def _ties(frame: Frame) -> Iterator[set[Source]]:
    yield from map(frame.sources_in, frame.conditions)
    yield from ({left.source, right.source} for left, right in frame.merged)
    # Two sources that are both tied to the row of an outer query are tied to each other.
    yield {
        ref.source
        for pair in frame.equal_columns
        if any(side.source.frame is not frame for side in pair)
        for ref in pair
        if ref.source.frame is frame
    }
    for number, source in enumerate(frame.sources):
        join = source.join
        is_meant = join and (join.kind == "CROSS" or join.args.get("using") or join.method == "NATURAL")
        if is_meant and (
            (join and join.kind == "CROSS") or not any(right.source is source for _, right in frame.merged)
        ):
            yield set(frame.sources[: number + 1])
        elif isinstance(source.node, exp.Lateral) or source.function:
            refs = source.inner.outer_refs if source.inner else frame.refs_in(source.node)
            yield {source, *(ref.source for ref in refs if ref and ref.source.frame is frame)}


def _has_data(source: Source) -> bool:
    """As opposed to a series or a list of constants, which is there to be crossed."""
    if source.inner and not source.table:
        return source.frame.query.once(_reads_a_table, source.inner)
    return bool(source.table)


def _reads_a_table(frame: Frame) -> bool:
    return any(map(_has_data, frame.sources))


def _is_joined_on_true(source: Source) -> bool:
    return bool(source.on) and all(map(is_constant, source.on))


def _paired(frame: Frame, one: Source, other: Source, link: Link | None) -> Found:
    if link:
        one, other = sorted((link.pairs[0][0].source, link.pairs[0][1].source), key=frame.sources.index)
    fault = Fault(
        Severity.CRITICAL,
        f"no join condition links {one} to {other}, so every row is paired with every row",
        advice=f"Join them on {link}, or write CROSS JOIN if that is meant."
        if link
        else "If that is meant, write CROSS JOIN.",
        edits=add_to_join(other, str(link)) if link else [],
        wrong_join_in=frame,
    )
    sizes = [source.whole_table.own_rows if source.whole_table else None for source in (one, other)]
    is_likely = bool(one.whole_table and other.whole_table) and 1 not in sizes
    is_filtered = any(frame.sources_in(condition) in ({one}, {other}) for condition in frame.conditions)
    if is_likely and all(sizes) and not is_filtered:
        return fault
    question = f"{one} and {other}, which no condition links, each give several rows"
    return probes.if_any_row(frame, _look(frame, [one, other]), fault, question, is_likely=is_likely and bool(link))


def _look(frame: Frame, sources: Sequence[Source]) -> str | None:
    if not isinstance(frame.node, exp.Select):
        return None
    tests = []
    for source in sources:
        own = [node for node in frame.conditions if {ref and ref.source for ref in frame.refs_in(node)} == {source}]
        where = f" WHERE ({') AND ('.join(map(frame.text.of, own))})" if own else ""
        tests.append(f"EXISTS (SELECT FROM {frame.text.of(source.item.source)}{where} OFFSET 1)")
    return probes.standing_alone(frame, f"SELECT 1 WHERE {' AND '.join(tests)}")
