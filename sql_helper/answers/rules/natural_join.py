"""NATURAL JOIN, which also matches on columns that merely share a name."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found
from sql_helper.answers.keys import keys_of
from sql_helper.answers.links import links_between
from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.catalog.guesses import identified_by
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.sql.layout import Span

JUDGES_VIEWS = True
BAD = [
    "SELECT count(*) FROM products NATURAL JOIN categories",
    "SELECT count(*) FROM raw_orders NATURAL JOIN raw_lines",
]
GOOD = [
    "SELECT count(*) FROM orders NATURAL JOIN order_items",
    "SELECT count(*) FROM order_items NATURAL JOIN (SELECT order_id, product_id FROM order_items) i",
]

Pair = tuple[Ref, Ref]


def check(frame: Frame) -> Iterator[Found]:
    for source in frame.sources:
        matched = [pair for pair in frame.merged if pair[1].source is source]
        if not source.join or source.join.method != "NATURAL" or not matched:
            continue
        meant = _pairs_meant(frame, source, matched)
        extra = [pair for pair in matched if pair not in meant]
        if extra and meant:
            yield _matches_too_much(frame, source, meant, extra)


def _pairs_meant(frame: Frame, source: Source, matched: Sequence[Pair]) -> Sequence[Pair]:
    """Those of a key between the tables, or else those that are named like one."""
    earlier = frame.sources[: frame.sources.index(source)]
    links = [link for other in earlier for link in links_between(other, source)]
    in_keys = {one.name for link in links for one, other in link.pairs if one.name == other.name}
    in_keys.update(ref.name for key in keys_of(source) if len(key) > 1 for ref in key)
    if in_keys:
        return [pair for pair in matched if pair[0].name in in_keys]
    if links:  # the key between them has two names
        return links[0].pairs
    return [pair for pair in matched if identified_by(pair[0].name)]


def _matches_too_much(frame: Frame, source: Source, meant: Sequence[Pair], extra: Sequence[Pair]) -> Found:
    text, item = frame.text, source.item
    if all(one.name == other.name for one, other in meant):
        clause = f"USING ({quote.identifiers(one.name for one, _ in meant)})"
    else:
        clause = "ON " + " AND ".join(f"{one} = {other}" for one, other in meant)
    after_natural = Span(text.layout.token_after(text.layout.token(item.whole.start).end).start, item.whole.end)
    edits = [text.replace(item.whole, f"{text.of(after_natural)} {clause}")]
    # Each of the other columns would then be two, and a bare mention of it ambiguous.
    names = [one.name for one, _ in extra]
    is_mentioned = any(column.name in names and not column.text("table") for column in frame.own(exp.Column))
    fault = Fault(
        Severity.CRITICAL,
        f"NATURAL JOIN {source} also matches on {quote.identifiers(names[:5])}, and drops the rows that differ there",
        advice=f"Write JOIN … {clause}.",
        edits=[] if is_mentioned else edits,
        wrong_join_in=frame,
    )
    differ = " OR ".join(f"{one} <> {other} OR {one} IS NULL OR {other} IS NULL" for one, other in extra)
    sql = probes.over_rows(frame, where=[differ], edits=edits, without=frame.where)
    is_likely = bool(source.table and all(one.table for one, _ in extra))
    return probes.if_any_row(frame, sql, fault, f"NATURAL JOIN {source} drops rows", is_likely=is_likely)
