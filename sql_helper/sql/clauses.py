"""An INSERT, an UPDATE or a DELETE, cut into the clauses from which other statements are made."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.sql.assignments import Assignment, read_assignments
from sql_helper.sql.commands import TableReference
from sql_helper.sql.creations import read_table
from sql_helper.sql.outline import Part, parts
from sql_helper.sql.reader import Reader
from sql_helper.sql.splice import Edit
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, after_group, at, find


@dataclass(frozen=True)
class Clauses:
    statement: Statement
    verb: str
    table: TableReference
    alias: str
    """The name by which the statement refers to its table."""
    with_clause: Sequence[Token]
    target: Sequence[Token]
    """The table and any alias, as they were written."""
    body: Sequence[Token]
    """All that lies between the target and any RETURNING."""
    returning: Sequence[Token]
    """With its key word."""
    assignments: Sequence[Assignment] = ()
    """Those of an UPDATE, or of ON CONFLICT DO UPDATE."""
    other_tables: Sequence[Token] = ()
    """Those after an UPDATE's FROM or a DELETE's USING."""
    where: Sequence[Token] = ()

    @property
    def assigned_columns(self) -> set[str]:
        return {assignment.column for assignment in self.assignments}

    @property
    def is_upsert(self) -> bool:
        return self.verb == "insert" and bool(self.assignments)

    def text(self, tokens: Sequence[Token]) -> str:
        return Reader(self.statement.script, tokens).text

    def returning_first(self, output: str) -> Edit:
        """Makes the statement return this, ahead of any columns of its own."""
        if not self.returning:
            end = self.statement.tokens[-1].end
            return Edit(end, end, f" RETURNING {output}")
        has_options = at(self.returning, 1).key == "with"
        last_of_heading = after_group(self.returning, 2) - 1 if has_options else 0
        end = self.returning[last_of_heading].end
        return Edit(end, end, f" {output}, ")


def clauses_of(statement: Statement) -> Clauses | None:
    """None unless its main part is an INSERT, an UPDATE or a DELETE."""
    main = parts(statement.tokens)[0]
    return read_clauses(statement, main, statement.tokens[: main.start])


def read_clauses(statement: Statement, part: Part, with_clause: Sequence[Token] = ()) -> Clauses | None:
    if part.verb not in ("insert", "update", "delete"):
        return None
    whole = Reader(statement.script, statement.tokens[part.start + 1 : part.end])
    reader = whole.until("returning")
    reader.accept_any("into", "from")
    from_the_target = reader.rest
    table = read_table(reader)
    if not table.name:
        return None
    alias = _read_alias(reader, part.verb) or table.name[-1]
    body = reader.rest
    target = from_the_target[: len(from_the_target) - len(body)]
    common = statement, part.verb, table, alias, with_clause, target, body, whole.rest
    if part.verb == "insert":
        return Clauses(*common, assignments=_assignments_on_conflict(reader))
    before_where = reader.until("where").rest
    reader.accept("where")
    others_start = _start_of_other_tables(before_where)
    assignments = _assignments(Reader(statement.script, before_where[:others_start]))
    return Clauses(*common, assignments, before_where[others_start + 1 :], reader.rest)


def _read_alias(reader: Reader, verb: str) -> str | None:
    if reader.accept("as"):
        return reader.word()
    # Only an INSERT needs the AS.
    if verb != "insert" and reader and reader.key not in ("set", "using", "where"):
        return reader.word()
    return None


def _start_of_other_tables(tokens: Sequence[Token]) -> int:
    place = find(tokens, 0, "from", "using")
    while place < len(tokens) and at(tokens, place - 1).key == "distinct":
        place = find(tokens, place + 1, "from")
    return place


def _assignments_on_conflict(reader: Reader) -> list[Assignment]:
    while reader.skip_past("do"):
        if reader.accept("update"):
            return _assignments(reader.until("where"))
    return []


def _assignments(reader: Reader) -> list[Assignment]:
    return read_assignments(reader) if reader.accept("set") else []
