"""Applies the rules to a statement. This is what loads sqlglot, so it is imported on first need. It does no I/O."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from types import ModuleType

from sql_helper.answers.deadline import Deadline, OutOfTime
from sql_helper.answers.faults import Fault, Found, Report, Suspicion
from sql_helper.answers.keys import keys_of_result
from sql_helper.answers.returned import Returned
from sql_helper.answers.rules import all_rules, name_of
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.tree.query import TracedQuery
from sql_helper.answers.tree.text import SqlText, parse
from sql_helper.catalog.tables import Table

log = logging.getLogger(__name__)
# Its warnings quote the SQL, values and all.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_MOST_FOR_A_RULE = 30
_DEEP_CHAIN = 20


def read(sql: str, deadline: Deadline) -> SqlText | None:
    tree = parse(sql)
    return None if tree is None else SqlText(sql, tree, deadline)


def analyse(
    text: SqlText, tables: Sequence[Table], returned: Returned | None, deadline: Deadline, are_fresh: bool
) -> Report:
    report = Report()
    try:
        query = TracedQuery(text, tables, returned, deadline, are_fresh=are_fresh)
        if len(query.frames) > _DEEP_CHAIN:
            # Work out the keys from the innermost frame up, as asking the outermost first would recurse too deeply.
            for frame in query.frames:
                keys_of_result(frame)
    except OutOfTime:
        raise
    except Exception as failure:  # the tree may have a shape that nobody foresaw
        log.warning("tracing a statement's columns failed with %s", type(failure).__name__, exc_info=_is_debugging())
        return Report(not_checked=["wrong answers, as this SQL cannot be followed"])
    report.not_checked += (f"what the view {view} does, as its SQL cannot be parsed" for view in query.unparsed_views)
    for rule in all_rules():
        found = _apply(rule, query, report)
        for each in islice(found, _MOST_FOR_A_RULE):
            if isinstance(each, Fault):
                report.faults.append(each)
            else:
                report.suspicions.append(each)
        if next(found, None):
            report.not_checked.append(f"{name_of(rule)} past its first {_MOST_FOR_A_RULE} cases")
    return report


def _apply(rule: ModuleType, query: TracedQuery, report: Report) -> Iterator[Found]:
    judges_views = getattr(rule, "JUDGES_VIEWS", False)
    for frame in query.frames:
        query.deadline.check()
        if frame.view and not judges_views:
            continue
        try:
            for found in rule.check(frame):
                yield _in_view(frame, found) if frame.view else found
        except OutOfTime:
            raise
        except Exception as failure:  # the other rules are still of use
            log.warning("rule %s failed with %s", name_of(rule), type(failure).__name__, exc_info=_is_debugging())
            report.not_checked.append(f"{name_of(rule)}, which cannot follow this SQL")


def _in_view(frame: Frame, found: Found) -> Found:
    """A fault in a view is its owner's to mend, and not in the caller's text."""

    def placed(faults: Sequence[Fault]) -> list[Fault]:
        return [replace(fault, what=f"in the view {frame.view}, {fault.what}", edits=()) for fault in faults]

    if isinstance(found, Fault):
        return placed([found])[0]
    if_unseen = None if found.if_unseen is None else placed(found.if_unseen)
    return Suspicion(found.question, found.sql, lambda rows: placed(found.conclude(rows)), if_unseen)


def _is_debugging() -> bool:
    return log.isEnabledFor(logging.DEBUG)
