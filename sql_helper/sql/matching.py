"""Makes a query out of a write, with one row for each row that the write would change."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.sql.binding import Binding, bind
from sql_helper.sql.creations import read_table
from sql_helper.sql.outline import ROW_CHANGES, Part, parts
from sql_helper.sql.reader import QualifiedName, Reader
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, after_group, at, find, tokenize


class Matching(NamedTuple):
    table: QualifiedName
    binding: Binding
    names: set[str]
    """Every name that is in the query."""


def matching(statement: Statement) -> Matching | None:
    """None where the number cannot be told so simply: for MERGE, or for an INSERT that skips conflicts."""
    tokens = statement.tokens
    main, *ctes = parts(tokens)
    if not any(cte.verb in ROW_CHANGES for cte in ctes):
        part, with_clause = main, statement.script[statement.start : tokens[main.start].start]
    else:
        # Any other part may need rows that only a real change returns.
        part, with_clause = ctes[0], ""
    found = _query(statement.script, tokens, part)
    if not found:
        return None
    table, query = found
    sql = f"{with_clause}SELECT FROM {query}"
    made = Statement(sql, tokenize(sql), statement.params)
    names = {token.value for token in made.tokens if token.is_name}
    # With a type for each use, no parameter needs a second try.
    return Matching(table, bind(made).parted(), names)


def _query(script: str, tokens: Sequence[Token], part: Part) -> tuple[QualifiedName, str] | None:
    """The table that is changed, and what follows FROM in the query."""
    reader = Reader(script, tokens[part.start + 1 : part.end]).until("returning")
    reader.accept_any("into", "from")
    if part.verb == "insert":
        table = reader.name()
        source = _source_of_insert(script, reader.rest)
        return (table, f"({source}) AS source") if source else None
    if part.verb not in ("update", "delete"):
        return None
    target = reader.until("set", "using", "where")
    target_text = target.text
    table = read_table(target).name
    others = _other_tables(script, reader.until("where").rest)
    where = reader.text
    if others:
        return table, f"{target_text} WHERE EXISTS (SELECT FROM {others} {where})"
    return table, f"{target_text} {where}"


def _other_tables(script: str, tokens: Sequence[Token]) -> str:
    """Those after an UPDATE's FROM or a DELETE's USING."""
    place = find(tokens, 0, "from", "using")
    while place < len(tokens) and at(tokens, place - 1).key == "distinct":
        place = find(tokens, place + 1, "from")
    return Reader(script, tokens[place + 1 :]).text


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
