"""A value that matches nothing, where the data shows why: it is written otherwise, or the column has only a few."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.value_tests import ValueTest, Written, value_tests
from sql_helper.answers.values import LONGEST_VALUE, is_secret, listed, near_values
from sql_helper.db.records import Record
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text import private

BAD = [
    "SELECT count(*) FROM categories WHERE name = 'toys'::text",
    "SELECT count(*) FROM orders WHERE status = ANY (ARRAY['Returned'])",
    "SELECT sum(CASE status WHEN 'RETURNED' THEN 1 END) FROM orders",
    "SELECT count(*) FROM orders WHERE status <> 'canceled'",
    "WITH c AS (SELECT country AS code FROM customers) SELECT count(*) FROM c WHERE code IN ('FR', 'de')",
    "SELECT count(*), count(*) FILTER (WHERE status = 'Delivered') FROM stg_orders",
    "SELECT * FROM customers WHERE email = 'Customer77@example.com'",
    "SELECT * FROM products WHERE name = 'Crepe pan'",
    "SELECT * FROM products WHERE lower(name) = 'Tent'",
    "SELECT * FROM products WHERE name LIKE '%Pan'",
    "SELECT * FROM customers WHERE name LIKE '% Muller'",
    "SELECT * FROM products WHERE attributes->>'colour' = 'Red'",
    """SELECT * FROM products WHERE attributes @> '{"colour": "Red"}'""",
    "SELECT count(*) FROM raw_orders WHERE 'Gift' = ANY (tags)",
]
BAD_IN_A_READ = [
    "SELECT count(*) FROM orders WHERE status = 'refunded'",
    "SELECT count(*) FROM customers WHERE country IN ('FR', 'UK')",
]
GOOD = [
    "SELECT count(*) FROM orders WHERE upper(status) = 'CANCELLED' OR status ILIKE 'Cancelled'",
    "SELECT count(*) FROM orders WHERE status IN ('cancelled', 'Cancelled')",
    "SELECT count(*) FROM orders WHERE status NOT IN ('cancelled', 'test') AND status <> ''",
    "SELECT * FROM customers WHERE email = 'customer7777@example.com'",
    "SELECT * FROM products WHERE name = 'Submarine'",
    "SELECT * FROM products WHERE name = 'Tent' AND price < 0",
    "SELECT * FROM tickets WHERE state = 'escalated'",
    "SELECT * FROM tenants WHERE api_token = 'SECRET-one'",
]

_FEW_VALUES = 25
_MOST_VALUES = 20
_CANDIDATES = 200
_SCANNED_ROWS = 50_000
_LOOKUP_TABLE_COLUMNS = 4
_WORD = re.compile(r"[^\W\d_]+")


def check(frame: Frame) -> Iterator[Found]:
    for test in value_tests(frame):
        is_private = is_secret(test.ref) or any(private.is_secret("", key) for key in test.all_keys)
        is_proved = (
            len(test.values) == 1 and not test.is_negative and frame.query.is_proved_by_the_rows(frame, test.node)
        )
        doubtful = (
            []
            if is_private or is_proved or _is_of_the_moment(test)
            else [each for each in test.values if not _is_known(frame, test, each)]
        )
        if doubtful:
            yield from _judge(frame, test, doubtful)


def _is_of_the_moment(test: ValueTest) -> bool:
    """In pg_locks and its like, finding nothing is usual."""
    table = test.ref.table
    is_system_view = table and table.schema == "pg_catalog" and table.relkind == "v"
    return bool(table and is_system_view and table.name not in ("pg_tables", "pg_views", "pg_indexes"))


def _judge(frame: Frame, test: ValueTest, doubtful: Sequence[Written]) -> Iterator[Found]:
    is_absent = _is_the_only_cause(frame, test)
    by_statistics = _by_statistics(frame, test, doubtful, is_absent)
    if is_absent and by_statistics and frame.query.has_fresh_statistics and by_statistics[0].edits:
        yield from by_statistics
        return
    asked = doubtful[:_MOST_VALUES]

    def conclude(rows: Sequence[Record]) -> list[Fault]:
        faults = []
        for number, values, rows_seen in rows:
            is_all = rows_seen is not None and rows_seen < _SCANNED_ROWS and len(set(values)) <= _FEW_VALUES
            few = sorted(set(values)) if is_all and _is_a_category(test, len(set(values)), rows_seen) else []
            faults += _explain(frame, test, asked[number], values, few)
        return faults

    question = f"{listed([each.value for each in asked[:2]])} is in {test.ref.title}"
    yield Suspicion(
        question, _look(frame, test, asked, is_absent), conclude, by_statistics or ([] if is_absent else None)
    )
    if doubtful[_MOST_VALUES:]:
        yield Suspicion(f"the values after the first {_MOST_VALUES} are in {test.ref.title}", None, conclude)


def _known_values(test: ValueTest) -> Sequence[str]:
    statistics = test.ref.statistics
    if not statistics or test.is_of_elements or test.all_keys or test.keys:
        return []
    values = [value.rstrip(" ") if test.ref.type.startswith("char") else value for value in statistics.values]
    if test.is_plain:
        return values
    change = {"lower": str.lower, "upper": str.upper}.get(test.subject.key)
    return list(map(change, values)) if change and isinstance(test.subject.this, exp.Column) else []


def _is_known(frame: Frame, test: ValueTest, written: Written) -> bool:
    """To be in the column, by the statistics or the returned rows."""
    values = [*_known_values(test), *filter(None, frame.query.cells(frame, test.subject) or ())]
    if test.operator == "=":
        return written.value in values
    return bool(_matching(written.value, values, ignore_case=test.operator == "ILIKE"))


def _is_the_only_cause(frame: Frame, test: ValueTest) -> bool:
    """The result is empty, and this is the only condition that could have made it so."""
    query, node = frame.query, frame.node
    if frame is not query.top or not query.matched_nothing or not query.returned or test.is_negative:
        return False
    counts_rows = any(isinstance(output.value, exp.Count) and output.value.this.is_star for output in frame.outputs)
    is_empty = counts_rows if frame.is_total else not query.returned.count
    limit = node.args.get("limit")
    is_cut = node.args.get("having") or node.args.get("offset") or (limit and limit.text("expression") == "0")
    is_alone = len(frame.sources) == 1 and len(frame.where) == 1 and frame.where[0] is test.node
    return is_empty and is_alone and not is_cut and bool(frame.sources[0].whole_table) and not test.is_of_elements


def _by_statistics(frame: Frame, test: ValueTest, doubtful: Sequence[Written], is_absent: bool) -> list[Fault]:
    statistics, values = test.ref.statistics, _known_values(test)
    is_whole = bool(statistics and 0 < statistics.distinct <= len(values) <= _FEW_VALUES)
    # A rare value may have escaped the sample, so they alone prove nothing.
    if not is_absent and not is_whole:
        return []
    few = sorted(values) if is_absent and is_whole else []
    return [fault for written in doubtful for fault in _explain(frame, test, written, values, few)]


def _look(frame: Frame, test: ValueTest, asked: Sequence[Written], is_absent: bool) -> str | None:
    """A row for each value that matches nothing, with the values that are most like it."""
    table = test.ref.table
    is_large = bool(table and (table.own_rows or 0) > 4 * _SCANNED_ROWS)
    has_few = bool(test.ref.statistics and 0 < test.ref.statistics.distinct <= _CANDIDATES)
    selects = []
    for number, written in enumerate(asked):
        value = written.value
        if is_large and test.is_plain and test.operator == "=" and not has_few:
            # An index can answer this, and a scan of the first rows would seldom find anything.
            variants = ", ".join(map(quote.literal, {value.lower(), value.upper(), value.title(), value.strip()}))
            found = f"ARRAY(SELECT value::text FROM every WHERE value IN ({variants}) LIMIT 1), NULL::int"
        else:
            found = f"ARRAY(SELECT value FROM seen ORDER BY {_likeness(value)} LIMIT {_CANDIDATES}), (SELECT sum(n)::int FROM seen)"
        absence = (
            ""
            if is_absent
            else f" WHERE NOT EXISTS (SELECT FROM every WHERE value {test.operator} {quote.literal(value)})"
        )
        selects.append(f"SELECT {number}, {found}{absence}")
    look = f"""
        WITH every AS NOT MATERIALIZED (SELECT {test.sql(frame)} AS value FROM {{rows}}),
        seen AS (
          SELECT value, count(*) AS n
          FROM (SELECT value::text FROM every WHERE value IS NOT NULL LIMIT {_SCANNED_ROWS}) AS sample GROUP BY 1
        )
        {" UNION ALL ".join(selects)}
    """
    return probes.over_column(frame, test.ref, look.strip())


def _likeness(wanted: str) -> str:
    """Sort keys that put first what may be near. One typo leaves either half of a value as it was."""
    core = wanted.strip("% ").lower()
    half = max(1, len(core) // 2)
    whole, start, end = (quote.literal(part) for part in (core, core[:half], core[-half:]))
    return (
        f"length(value) > {LONGEST_VALUE}, strpos(lower(value), {whole}) = 0, "
        f"strpos(lower(value), {start}) + strpos(lower(value), {end}) = 0, abs(length(value) - {len(core)})"
    )


def _is_a_category(test: ValueTest, distinct: int, rows: int) -> bool:
    table = test.ref.table
    is_lookup_table = bool(table and len(table.columns) <= _LOOKUP_TABLE_COLUMNS)
    return rows >= 2 * distinct or is_lookup_table


def _explain(frame: Frame, test: ValueTest, written: Written, values: Sequence[str], few: Sequence[str]) -> list[Fault]:
    ref, wanted = test.ref, written.value
    is_guarded = any(map(private.is_personal, [ref.name, ref.base.name, *test.all_keys])) or bool(
        ref.table and ref.table.internal
    )
    subject = ref.title if test.is_plain or test.is_of_elements or test.keys else frame.text.shown(test.subject)
    what = f"{listed([wanted[:LONGEST_VALUE]])} matches nothing in {subject}"
    if ref.table and ref.table.has_check_that_names(wanted) and not near_values(wanted, values, only_as_written=True):
        return []
    if test.operator == "LIKE" and (matches := _matching(wanted, values, ignore_case=True)):
        mended = (
            f"{frame.text.of(test.subject)} {'NOT ' if test.node.args.get('negate') else ''}ILIKE {quote.shown(wanted)}"
        )
        edits = [frame.text.replace(test.node, mended)]
        return [
            Fault(
                Severity.CRITICAL, what, f"LIKE minds case, and it holds {listed(matches[:1])}.", "Write ILIKE.", edits
            )
        ]
    if test.operator == "=":
        near = near_values(wanted, values, only_as_written=is_guarded)
    else:
        near = _near_patterns(wanted, values, ignore_case=test.operator == "ILIKE")
    if set(near) & _all_written(frame, test):
        return []  # its author has covered both spellings
    if near:
        edits = [frame.text.replace(written.node, quote.shown(near[0]))] if written.node and len(near) == 1 else []
        return [
            Fault(
                Severity.CRITICAL,
                what,
                f"{'It holds' if test.operator == '=' else 'It has values like'} {listed(near)}.",
                edits=edits,
            )
        ]
    if few and frame.query.returned and not test.is_negative and not is_guarded and max(map(len, few)) <= LONGEST_VALUE:
        return [Fault(Severity.WARNING, what, f"Its values are {listed(few)}.")]
    return []


def _all_written(frame: Frame, test: ValueTest) -> set[str]:
    """The values that are alternatives to each other: in this test's list, or beside it under OR or AND."""
    tests = frame.query.once(_tests_of, frame)
    beside = [
        other
        for other in tests
        if other.ref is test.ref
        and other.node.parent is test.node.parent
        and isinstance(other.node.parent, exp.Connector)
    ]
    return {each.value for other in (test, *beside) for each in other.values}


def _tests_of(frame: Frame) -> list[ValueTest]:
    return list(value_tests(frame))


def _near_patterns(pattern: str, values: Sequence[str], *, ignore_case: bool) -> list[str]:
    """With its longest word mended, if that makes it match."""
    word = max(_WORD.findall(pattern), key=len, default="")
    near = near_values(word, {found for value in values for found in _WORD.findall(value)})
    patterns = [pattern.replace(word, other) for other in near]
    return [other for other in patterns if _matching(other, values, ignore_case=ignore_case)]


def _matching(pattern: str, values: Sequence[str], *, ignore_case: bool) -> list[str]:
    parts = re.findall(r"\\.|.", pattern, re.DOTALL)
    glob = "".join({"%": "*", "_": "?"}.get(part) or escape(part[-1]) for part in parts)
    return [
        value for value in values if fnmatchcase(*((value.lower(), glob.lower()) if ignore_case else (value, glob)))
    ]
