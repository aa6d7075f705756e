"""Runs the rules about wrong answers. This is what loads sqlglot, so it is imported on first need."""

import logging

from sqlglot.errors import SqlglotError

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.review.query import QueryTree
from sql_helper.features.review.rules import all_rules
from sql_helper.results.findings import Finding

_LONGEST_SQL = 100_000
# Its warnings quote the SQL, values and all.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


def parsed(sql: str, snapshot: Snapshot) -> QueryTree | None:
    try:
        query = QueryTree(sql, snapshot) if len(sql) <= _LONGEST_SQL else None
    except (SqlglotError, RecursionError):
        return None
    return query if query and query.tree.key != "command" else None


def wrong_answers(query: QueryTree) -> tuple[list[Finding], list[str]]:
    """Findings, and the names of the rules that could not be applied."""
    findings, failed = [], []
    for rule in all_rules():
        try:
            findings += [finding for frame in query.frames for finding in rule.check(frame)]
        except Exception as failure:  # the tree may have a shape that no rule foresaw, and the rest is still of use
            failed.append(rule.__name__.rpartition(".")[2])
            logging.getLogger(__name__).warning("rule %s failed with %s", failed[-1], type(failure).__name__)
    return findings, failed
