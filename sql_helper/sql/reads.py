"""Tells a read from every other kind of statement."""

from collections.abc import Iterable

from sql_helper.errors import Code, Error, did_you_mean
from sql_helper.sql.keywords import words
from sql_helper.sql.shape import QUERIES, ROW_CHANGES, explained, intos, steps
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import at

OTHER_COMMANDS = ROW_CHANGES | words("""
    abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate declare
    discard do drop end execute fetch grant import listen load lock move notify prepare reassign refresh reindex
    release reset revoke rollback savepoint security set start truncate unlisten vacuum
""")


def single_read(statements: list[Statement]) -> Statement:
    """The only statement, which is a read. Raises otherwise."""
    for statement in statements:
        check_read(statement)
    if len(statements) > 1:
        raise Error(
            Code.MULTIPLE_STATEMENTS,
            f"sql holds {len(statements)} statements, and a read takes one",
            next_step="Send each in its own call, or combine them with WITH or UNION ALL.",
        )
    return statements[0]


def check_read(statement: Statement) -> None:
    tokens = statement.tokens
    if tokens[0].key == "show":
        return
    start, runs = explained(tokens) if tokens[0].key == "explain" else (0, True)
    for step in steps(tokens, start):
        if step.verb in QUERIES or (step.verb in ROW_CHANGES and not runs):
            continue
        if step.verb in OTHER_COMMANDS:
            raise _not_a_read(("EXPLAIN ANALYZE " if start and runs else "") + step.verb.upper())
        raise statement.locate(not_understood(statement, step.start, {*QUERIES, "with", "show", "explain"}))
    # EXPLAIN ANALYZE would create the table even in a read-only transaction.
    if runs and intos(tokens):
        raise _not_a_read("SELECT INTO")


def plans_a_write(statement: Statement) -> bool:
    tokens = statement.tokens
    return tokens[0].key == "explain" and any(step.verb in ROW_CHANGES for step in steps(tokens, explained(tokens)[0]))


def not_understood(statement: Statement, index: int, verbs: Iterable[str]) -> Error:
    token = at(statement.tokens, index)
    if not token.value:
        return Error(Code.SYNTAX_ERROR, "the statement is unfinished", sqlstate="42601", position=len(statement.text))
    advice = did_you_mean(token.value.upper(), map(str.upper, verbs))
    if token.value in ("\\", "describe", "desc"):
        advice = "Commands of psql and of other databases do not work here. Call search_schema or describe_tables."
    return Error(
        Code.SYNTAX_ERROR,
        f"no statement starts with {token.value[:40]!r}",
        sqlstate="42601",
        position=token.start - statement.tokens[0].start,
        next_step=advice,
    )


def _not_a_read(what: str) -> Error:
    return Error(
        Code.NOT_READ_ONLY,
        f"{what} is not a read",
        next_step="Only SELECT, WITH, VALUES, TABLE, SHOW and EXPLAIN run here. A change goes through execute_write, "
        "which the server's owner turns on with SQL_HELPER_WRITES.",
    )
