"""Finds the first rows that an UPDATE or a DELETE would change, with a query that changes and locks nothing."""

from collections.abc import Collection

from sql_helper.db.query import set_up
from sql_helper.db.session import Session
from sql_helper.features.writes.changes.preview import MOST_ROWS, Sample, Unknown, Value
from sql_helper.features.writes.changes.search import search
from sql_helper.features.writes.target import Target
from sql_helper.sql import matching, mentions, quote
from sql_helper.sql.assignments import Assignment
from sql_helper.sql.clauses import Clauses

_LONGEST_VALUE = 1000
_SHORT_TIMEOUT = set_up("SET LOCAL statement_timeout = '2s'")


async def forecast(
    session: Session, clauses: Clauses, target: Target, volatile_names: Collection[str]
) -> list[Sample] | None:
    """None if only running the statement would tell."""
    if clauses.verb == "insert" or not matching.can_be_repeated(clauses, volatile_names):
        return None
    types = {column.name: column.type for column in target.columns}
    computable = [each for each in clauses.assignments if each.column in types and _is_computable(each, volatile_names)]
    old = _as_texts([column.of(clauses.alias) for column in target.columns])
    new = _as_texts([f"CAST(({clauses.text(each.value)}) AS {types[each.column]})" for each in computable])
    query = matching.each_joined_row if computable else matching.each_matching_row
    sql = f"{query(clauses, f'{old}, {new}')} LIMIT {MOST_ROWS}"
    answer = await search(session, sql, clauses.statement.params, _SHORT_TIMEOUT)
    if answer.error:
        return None
    samples = []
    for old_values, computed in answer.records:
        before = dict(zip(types, old_values, strict=True))
        after: dict[str, Value] = {each.column: Unknown() for each in clauses.assignments}
        after.update(zip([each.column for each in computable], computed, strict=True))
        samples.append(Sample(before, after if clauses.verb == "update" else None))
    return samples


def _is_computable(assignment: Assignment, volatile_names: Collection[str]) -> bool:
    return bool(assignment.value) and mentions.names_among(assignment.value).isdisjoint(volatile_names)


def _as_texts(values: list[str]) -> str:
    texts = [f"pg_catalog.left({quote.own_text(value)}, {_LONGEST_VALUE})" for value in values]
    return f"ARRAY[{', '.join(texts)}]::pg_catalog.text[]"
