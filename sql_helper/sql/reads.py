"""Tells a read from every other kind of statement."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql.guard import Policy
from sql_helper.sql.keywords import words
from sql_helper.sql.outline import QUERIES, ROW_CHANGES, Explained, explained, makes_a_table, parts
from sql_helper.sql.parameters import parse
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Params, Statement
from sql_helper.sql.tokens import at, tokenize
from sql_helper.sql.uses import Name, Use, changes, scan
from sql_helper.sql.wrapping import unwrap
from sql_helper.text.near import did_you_mean

OTHER_COMMANDS = ROW_CHANGES | words("""
    abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate declare
    discard do drop end execute fetch grant import listen load lock move notify prepare reassign refresh reindex
    release reset revoke rollback savepoint security set start truncate unlisten vacuum
""")


@dataclass(frozen=True, eq=False)
class Read:
    """A statement that will not be allowed to change anything, and what the guard must judge of it."""

    statement: Statement
    uses: frozenset[Use]
    policy: Policy = Policy.READ

    @property
    def relation_names(self) -> list[Name]:
        """A few may be those of its CTEs or columns."""
        return [use.name for use in self.uses if use.name.kind == "relation"]

    @property
    def may_be_a_total(self) -> bool:
        return any(use.name.kind == "function" and not use.on_row for use in self.uses)

    @property
    def can_be_wrapped(self) -> bool:
        """Neither COPY nor a subquery takes SHOW or EXPLAIN."""
        return self.statement.tokens[0].key not in ("show", "explain")


def parse_read(sql: str, params: Params) -> Read:
    """Raises unless it is one statement, and a read. BEGIN, SETs and COMMIT may stand around it."""
    statements = parse(sql, params)
    if len(statements) > 1:
        statements, settings = unwrap(statements)
        statements[0] = replace(statements[0], settings=settings)
    reads = [as_read(statement) for statement in statements]
    if len(reads) > 1:
        raise Error(
            Code.MULTIPLE_STATEMENTS,
            f"sql holds {len(reads)} statements, and a read takes one",
            next_step="Send each in its own call, or combine them with WITH or UNION ALL.",
        )
    return reads[0]


def own_read(sql: str, params: Params) -> Read:
    """A query that we have written. It need not use all the values."""
    return to_plan(Statement(sql, tokenize(sql), params), changes_rows=False)


def to_plan(statement: Statement, *, changes_rows: bool) -> Read:
    """A write does not run under EXPLAIN, but planning it may run what it names."""
    if changes_rows:
        return Read(statement, scan(statement.tokens) | changes(statement.tokens), Policy.WRITE)
    return Read(statement, scan(statement.tokens))


def uses_when_parsed(statements: Iterable[Statement]) -> frozenset[Use]:
    """Parsing a statement reads its literals, and so may run a domain's check."""
    uses = (use for statement in statements for use in scan(with_literals(statement).as_statement().tokens))
    return frozenset(use for use in uses if use.name.kind in ("type", "backslash"))


def as_read(statement: Statement) -> Read:
    tokens = statement.tokens
    if tokens[0].key == "show":
        return Read(statement, scan(tokens))
    is_explain = tokens[0].key == "explain"
    start, is_run = explained(tokens) if is_explain else Explained(0, is_run=True)
    outline = parts(tokens, start)
    for part in outline:
        if part.verb in QUERIES or (part.verb in ROW_CHANGES and not is_run):
            continue
        if part.verb in OTHER_COMMANDS:
            prefix = "EXPLAIN ANALYZE " if is_explain and is_run else ""
            raise _not_a_read(prefix + part.verb.upper())
        raise not_understood(statement, part.start, {*QUERIES, "with", "show", "explain"})
    # EXPLAIN ANALYZE would create the table even in a read-only transaction.
    if is_run and makes_a_table(tokens, outline):
        raise _not_a_read("SELECT INTO")
    return to_plan(statement, changes_rows=any(part.verb in ROW_CHANGES for part in outline))


def not_understood(statement: Statement, index: int, verbs: Iterable[str]) -> Error:
    token = at(statement.tokens, index)
    error = Error(Code.SYNTAX_ERROR, "the statement is unfinished", sqlstate=SqlState.SYNTAX_ERROR)
    error.position = len(statement.text)
    if token.value:
        error.message = f"no statement starts with {token.value[:40]!r}"
        error.position = token.start - statement.start
        error.next_step = did_you_mean(token.value, sorted(map(str.upper, verbs)))
    if token.value in ("\\", "describe", "desc"):
        error.next_step = (
            "Commands of psql and of other databases do not work here. Call search_schema or describe_tables."
        )
    return statement.locate(error)


def _not_a_read(what: str) -> Error:
    if what in ("SET", "RESET", "BEGIN", "START", "COMMIT", "END", "ROLLBACK"):
        advice = "Nothing lasts from call to call, and each is read-only. Send all in one: SET name = value; SELECT …"
        return Error(Code.NOT_READ_ONLY, f"this {what} is not part of a read", next_step=advice)
    return Error(
        Code.NOT_READ_ONLY,
        f"{what} is not a read",
        next_step="Only SELECT, WITH, VALUES, TABLE, SHOW and EXPLAIN run here. A change goes through execute_write, "
        "which the server's owner turns on with SQL_HELPER_WRITES.",
    )
