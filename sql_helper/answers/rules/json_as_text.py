"""A number taken from JSON as text, and then ordered or compared as text, where '99' is greater than '100'."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise, product

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import JSON_TEXT, Node, bare, comparisons, json_path, string_value, uncast
from sql_helper.db.records import Record
from sql_helper.results.findings import Severity
from sql_helper.sql.splice import Edit

BAD = [
    "SELECT max(attributes->>'weight_g') FROM products",
    "SELECT min(doc->'a'->>'weight_g') FROM (SELECT jsonb_build_object('a', attributes) AS doc FROM products) p",
    "SELECT count(*) FROM products p WHERE p.attributes #>> '{weight_g}' > '500'",
    "SELECT name FROM products ORDER BY attributes->>'weight_g' DESC, name LIMIT 3",
    "SELECT name, w FROM (SELECT name, attributes->>'weight_g' AS w FROM products) p ORDER BY w, name",
]
GOOD = [
    "SELECT max((attributes->>'weight_g')::int), min(attributes->>'colour') FROM products",
    "SELECT name FROM products WHERE attributes->>'weight_g' <> '' ORDER BY attributes->'weight_g', attributes->>'colour'",
]

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d{1,30})?")
_SAMPLE_ROWS = 1000


def check(frame: Frame) -> Iterator[Found]:
    for call in frame.own(exp.Min, exp.Max):
        yield from _judge(frame, call.this, call.this, [])
    for key in frame.own(exp.Ordered):
        is_of_the_result = key.parent and key.parent.parent is frame.node
        yield from _judge(frame, key.this, frame.resolved(key.this) if is_of_the_result else key.this, [])
    for node in frame.own(exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between):
        for value, _, other in comparisons(node):
            bound = string_value(other)
            if bound and _NUMBER.fullmatch(bound):
                yield from _judge(frame, value, value, [bound])


def _judge(frame: Frame, written: Node, value: Node, bounds: list[str]) -> Iterator[Found]:
    ref = _column_behind(frame, bare(value))
    if not ref:
        return
    text, subject = frame.text, frame.sql_of(value)
    mended = f"({subject})::numeric"
    # DISTINCT takes no sort key that it does not return.
    is_under_distinct = isinstance(written.parent, exp.Ordered) and frame.node.args.get("distinct")
    edits = [] if is_under_distinct else [text.replace(written, mended)]

    def conclude(rows: Sequence[Record]) -> list[Fault]:
        return _if_misordered(text.shown(value), [cell for (cell,) in rows], bounds, edits)

    cells = [cell for cell in frame.query.cells(frame, value) or () if cell is not None]
    faults = _if_misordered(text.shown(value), cells, bounds, edits)
    if faults:
        yield from faults
    elif all(map(_NUMBER.fullmatch, cells)):
        rows = probes.column_rows(frame, ref)
        look = rows and f"SELECT {subject} FROM {rows} WHERE {subject} <> '' LIMIT {_SAMPLE_ROWS}"
        yield Suspicion(f"{text.shown(value)} holds numbers", look, conclude)


def _column_behind(frame: Frame, value: Node) -> Ref | None:
    """The one column that it takes to compute a value, if that is text from JSON."""
    ref = frame.ref(value)
    if ref:
        return ref if isinstance(ref.expression, JSON_TEXT) and ref.type in ("", "text") else None
    path = json_path(value) if isinstance(value, JSON_TEXT) else None
    return frame.ref(uncast(path[0])) if path else None


def _if_misordered(shown: str, values: Sequence[str], bounds: Sequence[str], edits: Sequence[Edit]) -> list[Fault]:
    if not all(map(_NUMBER.fullmatch, values)):
        return []
    numbers = sorted({*values, *bounds}, key=Decimal)
    pairs = [sorted(pair, key=Decimal) for pair in product(numbers, bounds)] or pairwise(numbers)
    for less, more in pairs:
        if less > more and Decimal(less) < Decimal(more):
            evidence = f"Its values are numbers, but as text '{less}' comes after '{more}'."
            return [Fault(Severity.CRITICAL, f"{shown} is compared as text", evidence, "Cast it to numeric.", edits)]
    return []
