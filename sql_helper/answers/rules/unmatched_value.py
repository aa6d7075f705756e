"""A value that matches nothing, where the data shows why: it is written otherwise, or the column has only a few."""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.tree.nodes import is_constant, string_value
from sql_helper.answers.values.comparisons import ValueTest, Written, value_tests
from sql_helper.answers.values.explain import FEW_VALUES, explain
from sql_helper.answers.values.look import Absent, look_for, read_look
from sql_helper.answers.values.near import is_secret, listed, matching
from sql_helper.db.records import Record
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
    "SELECT * FROM orders WHERE (status, customer_id) = ('Delivered', 1)",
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
    "SELECT count(*) FROM orders WHERE lower(status) IN ('null', 'n/a', 'unknown')",
    "SELECT count(*) FROM orders WHERE 'all' = 'all' OR status = 'all'",
    "SELECT * FROM products WHERE name = 'Tent' AND price < 0",
    "SELECT * FROM tickets WHERE state = 'escalated'",
    "SELECT * FROM tenants WHERE api_token = 'SECRET-one'",
]

_MOST_VALUES = 20


def check(frame: Frame) -> Iterator[Found]:
    for test in value_tests(frame):
        if _is_secret(test) or _is_proved(frame, test) or _is_of_the_moment(test):
            continue
        doubtful = [each for each in test.values if not _is_known(frame, test, each) and not _is_a_switch(test, each)]
        if doubtful:
            yield from _judge(frame, test, doubtful)


def _judge(frame: Frame, test: ValueTest, doubtful: Sequence[Written]) -> Iterator[Found]:
    are_absent = _is_the_only_cause(frame, test)
    by_statistics = _by_statistics(frame, test, doubtful, are_absent)
    if are_absent and by_statistics and by_statistics[0].edits and frame.query.has_fresh_statistics:
        yield from by_statistics
        return
    asked = doubtful[:_MOST_VALUES]

    def conclude(rows: Sequence[Record]) -> list[Fault]:
        return explain(frame, test, read_look(asked, rows))

    question = f"{listed([each.value for each in asked[:2]])} is in {test.ref.title}"
    # If the result has shown them to be absent, a look that fails loses only the reason.
    if_unseen = by_statistics if by_statistics or are_absent else None
    yield Suspicion(question, look_for(frame, test, asked, are_absent=are_absent), conclude, if_unseen)
    if len(doubtful) > _MOST_VALUES:
        yield Suspicion(f"the values after the first {_MOST_VALUES} are in {test.ref.title}", None, conclude)


def _is_secret(test: ValueTest) -> bool:
    return is_secret(test.ref) or any(private.is_secret("", key) for key in test.all_keys)


def _is_proved(frame: Frame, test: ValueTest) -> bool:
    return len(test.values) == 1 and not test.is_negative and frame.query.is_proved_by_the_rows(frame, test.node)


def _is_of_the_moment(test: ValueTest) -> bool:
    """In pg_locks and its like, finding nothing is usual."""
    table = test.ref.table
    if not table or table.schema != "pg_catalog" or table.relkind != "v":
        return False
    return table.name not in ("pg_tables", "pg_views", "pg_indexes")


def _is_a_switch(test: ValueTest, written: Written) -> bool:
    """As in `$1 = 'all' OR status = $1`."""
    either = test.node.find_ancestor(exp.Or, exp.Case)
    tests = filter(is_constant, either.find_all(exp.EQ, exp.In)) if either else ()
    return any(string_value(side) == written.value for each in tests for side in each.iter_expressions())


def _known_values(test: ValueTest) -> Sequence[str]:
    statistics = test.ref.statistics
    if not statistics or test.is_of_elements or test.all_keys or test.keys:
        return []
    values = statistics.values
    if test.ref.type.startswith("char"):  # it is padded with spaces
        values = [value.rstrip(" ") for value in values]
    if test.is_plain:
        return values
    change = {"lower": str.lower, "upper": str.upper}.get(test.subject.key)
    return list(map(change, values)) if change and isinstance(test.subject.this, exp.Column) else []


def _is_known(frame: Frame, test: ValueTest, written: Written) -> bool:
    """Whether the statistics or the returned rows show the value to be in the column."""
    values = [*_known_values(test), *filter(None, frame.query.cells(frame, test.subject) or ())]
    if test.operator == "=":
        return written.value in values
    return bool(matching(written.value, values, ignore_case=test.operator == "ILIKE"))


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


def _by_statistics(frame: Frame, test: ValueTest, doubtful: Sequence[Written], are_absent: bool) -> list[Fault]:
    statistics, values, table = test.ref.statistics, _known_values(test), test.ref.table
    is_whole = bool(statistics and 0 < statistics.distinct <= len(values) <= FEW_VALUES)
    # A rare value may have escaped the sample, so they alone prove no absence.
    if not are_absent and not is_whole:
        return []
    rows = table.own_rows if table and are_absent and is_whole else None
    return explain(frame, test, [Absent(written, values, rows) for written in doubtful])
