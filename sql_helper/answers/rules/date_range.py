"""A date that lies outside all that its column covers, when that leaves nothing to answer with."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import Node, bare, comparisons, is_constant, is_negated, string_value, uncast
from sql_helper.answers.values.near import is_secret
from sql_helper.db.records import Record
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text import words

BAD_IN_A_READ = [
    "SELECT sum(amount) FROM payments WHERE paid_at >= '2031-01-01'",
    "SELECT * FROM orders WHERE extract(year FROM ordered_at) = 2019",
    "SELECT * FROM stg_orders WHERE booked_at::date BETWEEN date '2024-01-01' AND '2024-06-30'",
    "SELECT count(*), count(*) FILTER (WHERE to_char(ordered_at, 'YYYY-MM') = '2026-03') FROM orders",
    "SELECT count(*) FROM customers WHERE signed_up_on > current_date - 30",
    "SELECT * FROM monthly_revenue WHERE month = '2023-03-01'",
    "SELECT count(*) FROM orders WHERE ordered_at >= '2025-06-01' AND ordered_at < '2025-03-01'",
    "SELECT d::date, count(order_id) FROM generate_series(date '2027-02-01', '2027-02-28', '1 day') d "
    "LEFT JOIN orders ON ordered_at::date = d::date GROUP BY 1",
]
GOOD = [
    "SELECT * FROM orders WHERE ordered_at >= '2025-03-01' AND status = 'pending' AND order_id < 9",
    "SELECT count(*) FROM orders WHERE ordered_at > now()",
    "SELECT count(*) AS bad_dates FROM orders WHERE ordered_at < '1970-01-02'",
    "SELECT count(*) FROM orders WHERE ordered_at < '2031-01-01'",
    "SELECT count(*) FROM orders WHERE extract(hour FROM ordered_at) = 25",
]

_ISO_START = re.compile(r"\d{4}(-\d\d){0,2}(?![-\d])")
_FAULTY = {"bad", "invalid", "wrong", "impossible", "suspicious", "future", "anomaly", "outlier", "violation"}
_MOST_BOUNDS = 10
_DAY = len("2025-01-31")


class _Bound(NamedTuple):
    node: Node
    subject: Node
    sign: str
    value: Node

    @property
    def date(self) -> str | None:
        """As far as it is written out: a year, a month or a day."""
        literal = uncast(self.value)
        found = _ISO_START.match(string_value(literal) or (literal.name if literal.is_int else ""))
        return found[0] if found else None


def check(frame: Frame) -> Iterator[Found]:
    query = frame.query
    if not query.returned or not (query.matched_nothing or query.returned.has_a_blank_column):
        return
    # Whoever counts bad dates hopes to find none.
    if any(not _FAULTY.isdisjoint(words.split(name)) for name in query.returned.names):
        return
    for ref, bounds in _bounds(frame).items():
        backwards = _backwards(frame, bounds)
        doubtful = [bound for bound in bounds if _is_outside_statistics(ref, bound) is not False]
        if backwards:
            yield backwards
        elif doubtful and not _is_private(ref):
            yield _suspect(frame, ref, doubtful[:_MOST_BOUNDS])


def _is_private(ref: Ref) -> bool:
    """Even its range may not be shown: the first and last of some birthdays are two people's."""
    return is_secret(ref) or bool(ref.base.source.table and ref.base.source.table.is_private(ref.base.name))


def _bounds(frame: Frame) -> dict[Ref, list[_Bound]]:
    found = defaultdict(list)
    for node in frame.own(exp.EQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In):
        if is_negated(node) or (frame.query.is_proved_by_the_rows(frame, node) and not isinstance(node, exp.In)):
            continue
        for subject, sign, value in comparisons(node):
            ref = _date_column(frame, subject)
            # Whoever asks for dates in the future hopes to find none.
            is_the_future = sign in (">", ">=") and isinstance(uncast(value), exp.CurrentTimestamp | exp.CurrentDate)
            if ref and is_constant(value) and not is_the_future:
                found[ref].append(_Bound(node, subject, sign, value))
            elif ref and sign == "=":
                series = _series_behind(frame, value)
                if series:
                    found[ref].append(_Bound(series, subject, ">=", series.args["start"]))
                    found[ref].append(_Bound(series, subject, "<=", series.args["end"]))
    return found


def _date_column(frame: Frame, subject: Node) -> Ref | None:
    """The column, if `subject` never goes down as that goes up."""
    subject = bare(subject)
    if isinstance(subject, exp.Extract):
        return _date_column(frame, subject.expression) if subject.name.lower() == "year" else None
    if isinstance(subject, exp.TimeToStr):
        return _date_column(frame, subject.this) if subject.text("format") in ("%Y", "%Y-%m", "%Y-%m-%d") else None
    is_cast = isinstance(subject, exp.Cast) and subject.to.is_type("date", "timestamp", "timestamptz", "int")
    if is_cast or isinstance(subject, exp.Date | exp.TimestampTrunc | exp.AtTimeZone):
        return _date_column(frame, subject.this)
    ref = frame.ref(subject)
    if not ref:
        return None
    if not ref.type and ref.base.source.inner and ref.expression:
        value = ref.expression.this if isinstance(ref.expression, exp.Min | exp.Max) else ref.expression
        return ref if frame.query.once(_date_column, ref.base.source.inner, value) else None
    is_a_date = ref.type.startswith(("date", "timestamp")) and not ref.type.endswith(("]", "range"))
    return ref if is_a_date else None


def _series_behind(frame: Frame, value: Node) -> Node | None:
    """The generate_series that gives these dates, if its ends are constants."""
    ref = frame.ref(uncast(value))
    while ref and not ref.base.source.function and ref.base.source.inner and ref.expression:
        ref = ref.base.source.inner.ref(uncast(ref.expression))
    series = ref.base.source.function if ref and ref.base.source.frame.text is frame.text else None
    return series if isinstance(series, exp.GenerateSeries) and is_constant(series) else None


def _backwards(frame: Frame, bounds: Sequence[_Bound]) -> Fault | None:
    starts = {(id(_and_around(bound.node)), bound.subject): bound for bound in bounds if bound.sign in (">", ">=")}
    ends = [bound for bound in bounds if bound.sign in ("<", "<=")]
    for end in ends:
        start = starts.get((id(_and_around(end.node)), end.subject))
        if start and start.date and end.date and start.date[: len(end.date)] > end.date:
            what = f"the range of {frame.text.shown(start.subject)} is empty"
            return Fault(Severity.CRITICAL, what, f"It starts at {start.date}, after its end at {end.date}.")
    return None


def _and_around(node: Node) -> Node:
    while isinstance(node.parent, exp.And | exp.Paren):
        node = node.parent
    return node


def _is_outside_statistics(ref: Ref, bound: _Bound) -> bool | None:
    """None if they cannot tell."""
    statistics, date = ref.statistics, bound.date
    if not statistics or not statistics.values or not date:
        return None
    first, last = min(statistics.values)[: len(date)], max(statistics.values)[: len(date)]
    is_too_late = {">": date >= last, ">=": date > last, "=": date > last}.get(bound.sign, False)
    is_too_early = {"<": date <= first, "<=": date < first, "=": date < first}.get(bound.sign, False)
    if is_too_late or is_too_early:
        return None if statistics.is_partial else True
    return False


def _suspect(frame: Frame, ref: Ref, bounds: Sequence[_Bound]) -> Suspicion:
    def outside(bound: _Bound, covers: str) -> list[Fault]:
        what = f"{frame.text.shown(bound.node)} reaches outside the data"
        return [Fault(Severity.WARNING, what, f"{ref.title} {covers}.")]

    def conclude(rows: Sequence[Record]) -> list[Fault]:
        for earliest, latest, are_met in rows:
            for bound, is_met in zip(bounds, are_met, strict=True):
                if not is_met:
                    return outside(bound, f"runs from {_short(earliest)} to {_short(latest)}")
        return []

    by_statistics = None
    missed = [bound for bound in bounds if _is_outside_statistics(ref, bound)]
    if missed and ref.statistics:
        first, last = min(ref.statistics.values)[:_DAY], max(ref.statistics.values)[:_DAY]
        by_statistics = outside(missed[0], f"ran from about {first} to {last} when it was last analysed")
    question = f"{ref.title} has the dates that are asked for"
    return Suspicion(question, _look(frame, ref, bounds), conclude, by_statistics)


def _look(frame: Frame, ref: Ref, bounds: Sequence[_Bound]) -> str | None:
    """Gives the column's earliest and latest values, and for each bound whether any row meets it."""
    column_rows = probes.column_rows(frame, ref)
    if not column_rows:
        return None
    column = quote.identifier(ref.name)
    # If any row is on the right side of a bound, then the earliest or the latest is.
    ends = f"(SELECT earliest AS {column} UNION ALL SELECT latest) AS {quote.identifier(ref.source.alias)}"
    tests = []
    for bound in bounds:
        subject, value = frame.text.of(bound.subject), frame.text.of(bound.value)
        signs = [">=", "<="] if bound.sign == "=" else [bound.sign]
        tests.append(" AND ".join(f"EXISTS (SELECT FROM {ends} WHERE {subject} {sign} {value})" for sign in signs))
    return f"""
        SELECT earliest::text, latest::text, ARRAY[{", ".join(tests)}]
        FROM (SELECT min({column}) AS earliest, max({column}) AS latest FROM {column_rows}) AS ends
        WHERE earliest IS NOT NULL
    """


def _short(moment: str) -> str:
    return re.sub(r"(\d\d:\d\d):\S*", r"\1", moment).removesuffix(" 00:00")
