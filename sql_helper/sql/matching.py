"""Makes a query out of a write, with one row for each row that the write would change."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sql_helper.sql.binding import Binding, bind
from sql_helper.sql.clauses import Clauses, read_clauses
from sql_helper.sql.mentions import names_among
from sql_helper.sql.outline import parts
from sql_helper.sql.reader import QualifiedName, Reader
from sql_helper.sql.statement import Params, Statement
from sql_helper.sql.tokens import Token, after_group, at, find, tokenize
from sql_helper.sql.writes import Write


class Matching(NamedTuple):
    table: QualifiedName
    binding: Binding
    names: set[str]
    """Every name that is in the query."""


def matching(write: Write) -> Matching | None:
    """None where the number cannot be told so simply: for MERGE, or for an INSERT that skips conflicts."""
    statement, clauses = write.statement, write.clauses
    if write.changes_rows_in_ctes:
        # Any part but the first CTE may need rows that only a real change returns.
        _, first_cte, *_ = parts(statement.tokens)
        clauses = read_clauses(statement, first_cte)
    if not clauses:
        return None
    if clauses.verb == "insert":
        source = _source_of_insert(statement.script, clauses.body)
        if not source:
            return None
        sql = f"{clauses.text(clauses.with_clause)} SELECT FROM ({source}) AS source"
    else:
        sql = each_matching_row(clauses, "")
    binding = bound(sql, statement.params)
    return Matching(clauses.table.name, binding, names_among(binding.statement.tokens))


def each_matching_row(clauses: Clauses, output: str, also: str = "") -> str:
    """A query of the table of an UPDATE or a DELETE. `also` is a further condition."""
    where = clauses.text(clauses.where)
    if clauses.other_tables:
        where = f"EXISTS (SELECT FROM {clauses.text(clauses.other_tables)} WHERE {where or 'true'})"
    conditions = [f"({condition})" for condition in (where, also) if condition]
    query = f"{clauses.text(clauses.with_clause)} SELECT {output} FROM {clauses.text(clauses.target)}"
    return f"{query} WHERE {' AND '.join(conditions)}" if conditions else query


def each_joined_row(clauses: Clauses, output: str) -> str:
    """The same, but `output` may use the other tables too, and so a row may come more than once."""
    if not clauses.other_tables:
        return each_matching_row(clauses, output)
    tables = f"{clauses.text(clauses.target)}, {clauses.text(clauses.other_tables)}"
    where = clauses.text(clauses.where) or "true"
    return f"{clauses.text(clauses.with_clause)} SELECT {output} FROM {tables} WHERE {where}"


def can_be_repeated(clauses: Clauses, volatile_names: Collection[str]) -> bool:
    """Whether a query can find the rows that it would find, and with no effect."""
    search = [*clauses.with_clause, *clauses.other_tables, *clauses.where]
    return names_among(search).isdisjoint(volatile_names)


def bound(sql: str, params: Params) -> Binding:
    """For a query that is made of a write's clauses. With a type for each use, no parameter needs a second try."""
    return bind(Statement(sql, tokenize(sql), params)).parted()


def _source_of_insert(script: str, tokens: Sequence[Token]) -> str | None:
    start = find(tokens, 0, "select", "with", "table", "values")
    bracket = find(tokens, 0, "(")
    while bracket < start and at(tokens, bracket + 1).key not in ("select", "with", "table"):
        bracket = find(tokens, after_group(tokens, bracket), "(")
    start = min(start, bracket)
    if start == len(tokens) or tokens[start].key == "values":
        return None
    end = find(tokens, start, "on")
    while end < len(tokens) and at(tokens, end + 1).key != "conflict":
        end = find(tokens, end + 1, "on")
    may_skip_rows = find(tokens, end, "nothing", "where") < len(tokens)
    return None if may_skip_rows else Reader(script, tokens[start:end]).text
