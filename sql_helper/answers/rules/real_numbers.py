"""Arithmetic that the six digits of a `real` cannot bear: equality with a decimal, and a large sum."""

import struct
from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, bare, is_aggregate, is_assignment, with_filter
from sql_helper.db.records import Record
from sql_helper.results.findings import Severity

BAD = [
    "SELECT count(*) FROM raw_lines WHERE discount = 0.15",
    "SELECT count(*) FROM stg_lines WHERE 0.15 <> discount",
    "SELECT sum(weight) FROM raw_lines",
]
GOOD = [
    "SELECT count(*) FROM raw_lines WHERE discount = 0.25 OR discount = 0.15::real OR discount = '0.15' OR discount > 0.1",
    "SELECT order_id, sum(discount) FROM raw_lines GROUP BY 1",
    "SELECT sum(weight::float8), avg(weight) FROM raw_lines",
]

# Below this, a sum is out by less than a hundredth unless it has tens of thousands of terms.
_SMALL_SUM = 1000
_MANY_ROWS = 100_000
_GREATEST_REAL = 3e38


def check(frame: Frame) -> Iterator[Found]:
    for node in frame.own(exp.EQ, exp.NEQ):
        for column, number in (node.this, node.expression), (node.expression, node.this):
            ref = frame.ref(column)
            if ref and ref.type == "real" and _is_inexact(bare(number)) and not is_assignment(node):
                yield _never_equal(frame, node, ref, bare(number))
    for call in filter(is_aggregate, frame.own(exp.Sum)):
        ref = frame.ref(call.this)
        if ref and ref.type == "real" and not _is_small(frame, call):
            yield _rounded(frame, call, ref)


def _is_inexact(node: Node) -> bool:
    """Whether it is a number that no real equals."""
    if not node.is_number:
        return False
    value = float(node.to_py())
    if abs(value) > _GREATEST_REAL:
        return False
    (as_real,) = struct.unpack("f", struct.pack("f", value))
    return bool(as_real != value)


def _never_equal(frame: Frame, node: Node, ref: Ref, number: Node) -> Fault:
    text = frame.text
    mended = f"{text.operand(number)}::real"
    return Fault(
        Severity.CRITICAL,
        f"{text.shown(node)} is {'never' if isinstance(node, exp.EQ) else 'always'} true",
        f"{ref.title} is a real, which is compared as a float8, and no real is exactly {text.shown(number)}.",
        f"Write {mended}.",
        [text.replace(number, mended)],
    )


def _is_small(frame: Frame, call: Node) -> bool:
    cells = frame.query.cells(frame, with_filter(call))
    return cells is not None and all(abs(float(cell or 0)) < _SMALL_SUM for cell in cells)


def _rounded(frame: Frame, call: Node, ref: Ref) -> Found:
    text = frame.text
    edit = text.replace(call.this, f"{text.of(call.this)}::float8")
    written, mended = text.of(with_filter(call)), text.edited(text.span(with_filter(call)), [edit])
    what, advice = f"{text.shown(call)} has lost digits", f"Write sum({ref}::float8)."
    why = f"{ref.title} is a real, so its sum is kept to about six digits"

    def conclude(rows: Sequence[Record]) -> list[Fault]:
        return [Fault(Severity.WARNING, what, f"{why}: {got} for a true {true}.", advice, [edit]) for got, true in rows]

    select = f"({written})::text, round(({mended})::numeric, 2)::text"
    sql = probes.over_groups(frame, f"abs({written} - {mended}) >= 0.01", select=select)
    rows = ref.table.own_rows if ref.table else None
    is_large = not frame.groups and not frame.where and (rows or 0) >= _MANY_ROWS
    by_its_size = [Fault(Severity.WARNING, what, f"{why}.", advice, [edit])] if is_large else None
    return Suspicion(f"{text.shown(call)} has lost digits", sql and f"{sql} LIMIT 1", conclude, by_its_size)
