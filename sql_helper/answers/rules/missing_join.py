"""Tables that no condition links, so that every row of one is paired with every row of the other."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_to_join
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import keys_of, settled
from sql_helper.answers.links import Link, connected, links_between, shared_keys, ties
from sql_helper.answers.repeats import one_for_each_group
from sql_helper.answers.tree.model import Frame, Source
from sql_helper.answers.tree.nodes import Node, is_constant
from sql_helper.results.findings import Severity

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM products p, categories c WHERE p.price > 9",
    "SELECT p.name FROM products p, categories c WHERE c.name = 'Audio'",
    "WITH x AS (SELECT 1 FROM products p JOIN categories c ON p.category_id = p.category_id) SELECT count(*) FROM x",
    "SELECT count(*) FROM stg_orders o JOIN raw_notes n ON true WHERE n.id < 3",
    "SELECT count(*) FROM customers, categories",
    "SELECT count(*) FROM customers c LEFT JOIN orders o ON true WHERE o.order_id IS NULL",
    "SELECT d, count(o.id) FROM generate_series(1, 3) d LEFT JOIN raw_orders o ON o.status = 'pending' GROUP BY d",
]
GOOD = [
    "SELECT count(*) FROM products p, categories c WHERE p.category_id = c.category_id",
    "SELECT count(*) FROM products CROSS JOIN categories",
    "SELECT count(*) FROM products, (SELECT avg(price) a FROM products) m, generate_series(1, 2)",
    "SELECT p.name, c.name FROM products p, categories c WHERE c.category_id = 1 AND p.category_id = 1",
    "SELECT count(*) FROM categories c, LATERAL (SELECT * FROM products p WHERE p.category_id = c.category_id) x",
    "SELECT count(*) FROM products a, products b WHERE a.price < b.price",
    "SELECT a.price - b.price FROM products a, products b WHERE b.product_id = 1",
    "SELECT count(*) FROM products p LEFT JOIN orders o ON o.customer_id = 500 WHERE o.order_id IS NULL",
    "SELECT sum(o.total * s.vat) FROM raw_orders o, shop_settings s",
]


def check(frame: Frame) -> Iterator[Found]:
    if len(frame.sources) < 2 or any(None in frame.refs_in(condition) for condition in frame.conditions):
        return
    groups = {id(group): group for group in connected(frame.sources, _ties(frame)).values()}
    parts = [[source for source in frame.sources if source in group] for group in groups.values()]
    for earlier, later in combinations(parts, 2):
        if _is_crossed_on_purpose(later[0]):
            continue
        found = _judge(frame, earlier, later)
        if found:
            yield found
            return


def _ties(frame: Frame) -> Iterator[set[Source]]:
    yield from ties(frame)
    # Two sources that are both tied to the row of an outer query are tied to each other.
    outside = [pair for pair in frame.equal_columns if any(ref.source.frame is not frame for ref in pair)]
    yield {ref.source for pair in outside for ref in pair if ref.source.frame is frame}


def _is_crossed_on_purpose(source: Source) -> bool:
    join = source.join
    # USING ties it, even where its columns are not known. A LATERAL subquery has a rule of its own.
    is_written_so = join and (join.kind == "CROSS" or join.args.get("using") or join.method == "NATURAL")
    is_written_so = is_written_so or exp.false() in source.on
    return bool(is_written_so) or isinstance(source.node, exp.Lateral) or source.is_in_select_list


def _judge(frame: Frame, earlier: Sequence[Source], later: Sequence[Source]) -> Found | None:
    pairs = list(product(earlier, later))
    fixed = frame.query.once(settled, frame, ())
    links = [link for pair in pairs for link in links_between(*pair) if not _is_self_reference(link)]
    if any(fixed.issuperset(pair) for link in links for pair in link.pairs):
        return None  # each side is given the same id, as in `c.id = 7 AND o.customer_id = 7`
    if links and not any(source.inner and source.inner.is_total for source in (*earlier, *later)):
        ours, theirs = links[0].pairs[0]
        return _paired(frame, ours.source, theirs.source, links[0], has_a_key=True)
    one_row = one_for_each_group(frame, [])
    pairs = [pair for pair in pairs if one_row.isdisjoint(pair)]
    if not pairs:
        return None
    links = [link for pair in pairs for link in _keys_of_one_name(*pair)]
    links += (link for pair in pairs for link in shared_keys(*pair))
    one, other = pairs[0]
    # With nothing to join them on, a list of every combination may be just what is wanted.
    has_idle_on = bool(other.on) and (other.is_optional or not all(map(is_constant, other.on)))
    counts_the_pairs = bool(frame.aggregates and one.table and other.table and not other.on)
    if links or has_idle_on or counts_the_pairs:
        return _paired(frame, one, other, links[0] if links else None, has_a_key=False)
    return None


def _is_self_reference(link: Link) -> bool:
    ours, theirs = link.pairs[0]
    return ours.table is theirs.table


def _keys_of_one_name(one: Source, other: Source) -> list[Link]:
    """As where two subqueries are each grouped by month."""
    keys = [sorted(ref.name for ref in key) for key in keys_of(other) if key and not other.whole_table]
    shared = [names for names in keys if all(name in one.columns for name in names)]
    return [Link([(one.columns[name], other.columns[name]) for name in names], is_declared=False) for names in shared]


def _paired(frame: Frame, one: Source, other: Source, link: Link | None, *, has_a_key: bool) -> Found:
    if link:
        one, other = sorted((ref.source for ref in link.pairs[0]), key=frame.sources.index)
    change = f"Join them on {link}" if link else "Add one"
    fault = Fault(
        Severity.CRITICAL,
        f"no join condition links {one} to {other}, so every row is paired with every row",
        advice=f"{change}, or write CROSS JOIN if that is meant.",
        edits=add_to_join(other, str(link)) if link else [],
        wrong_join_in=frame,
    )
    sizes = [_rows_in(source) for source in (one, other)]
    is_filtered = any(frame.sources_in(condition) in ({one}, {other}) for condition in frame.conditions)
    if min(sizes) > 1 and (has_a_key or not is_filtered):
        return fault
    # Where there is a key, a filter that leaves one row is no excuse: it was meant to filter the other side too.
    sql = _look(frame, [one, other], [] if has_a_key else frame.conditions)
    question = f"{one} and {other}, which no condition links, each give several rows"
    return probes.if_any_row(frame, sql, fault, question, is_likely=bool(link) and 1 not in sizes)


def _rows_in(source: Source) -> int:
    """0 if there is no telling. Under row security there are no statistics, and the role may see just one row."""
    table = source.whole_table
    return (table.own_rows or 0) if table and table.statistics else 0


def _look(frame: Frame, sources: Sequence[Source], conditions: Sequence[Node]) -> str | None:
    if not isinstance(frame.node, exp.Select):
        return None
    looks = []
    for source in sources:
        own = [node for node in conditions if {ref and ref.source for ref in frame.refs_in(node)} == {source}]
        where = f" WHERE {probes.together(map(frame.text.of, own))}" if own else ""
        looks.append(probes.standing_alone(frame, f"SELECT FROM {frame.text.of(source.item.source)}{where} OFFSET 1"))
    return probes.all_of(looks)
