"""Turns a script into the statements of a write: checks each against the level, and lists what the guard must judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sql_helper.errors import Code, Error
from sql_helper.sql import commands, hazards, refusals
from sql_helper.sql.actions import AddConstraint, AlterColumn, OtherAction, TableAction
from sql_helper.sql.binding import Binding, bind, bind_as_literals
from sql_helper.sql.blocks import is_query, read_block
from sql_helper.sql.classify import classify_in_script
from sql_helper.sql.clauses import Clauses, clauses_of
from sql_helper.sql.commands import Command, OtherCommand, RowChange, Select, SetVariable
from sql_helper.sql.definitions import Constraint
from sql_helper.sql.keywords import words
from sql_helper.sql.outline import QUERIES, ROW_CHANGES, parts
from sql_helper.sql.parameters import parse
from sql_helper.sql.reads import OTHER_COMMANDS, not_understood
from sql_helper.sql.refusals import Refusal
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Params, Statement
from sql_helper.sql.tokens import Token, find
from sql_helper.sql.uses import Use, backslashes, changes, scan

# Statements that name functions and views without running them.
_RUN_NOTHING = words("comment security reassign lock")
_DEFINITIONS = words("function procedure routine aggregate trigger rule policy operator cast event")
_MAINTENANCE = words("vacuum analyze analyse reindex cluster")
_BEGINS = "begin", "begin work", "begin transaction", "start transaction"
_COMMITS = "commit", "commit work", "commit transaction", "end", "end work", "end transaction"


@dataclass(frozen=True, eq=False)
class Write:
    """One statement of a call to execute_write."""

    statement: Statement
    command: Command
    binding: Binding
    uses: frozenset[Use]
    commands: Sequence[Command]
    """What it can be seen to run: itself, or those in its DO block."""
    is_opaque: bool
    """It may run more than those."""
    may_name_the_ledger: bool

    @cached_property
    def clauses(self) -> Clauses | None:
        """None unless it is an INSERT, an UPDATE or a DELETE with no other change in its CTEs."""
        is_plain = isinstance(self.command, RowChange) and not self.changes_rows_in_ctes
        return clauses_of(self.statement) if is_plain else None

    @property
    def only_changes_rows(self) -> bool:
        """It leaves the catalog and the settings as they are."""
        return _only_changes_rows(self.command)

    @property
    def runs_a_body(self) -> bool:
        return isinstance(self.command, commands.Do | commands.CallProcedure)

    @property
    def changes_rows_in_ctes(self) -> bool:
        """Its own count leaves those out."""
        return any(change is not self.command for change in commands.row_changes(self.command))

    @property
    def takes_every_row(self) -> str | None:
        """How, if it does."""
        for change in hazards.without_where(self.command):
            return f"{'UPDATE' if isinstance(change, commands.Update) else 'DELETE'} with no WHERE"
        return "TRUNCATE" if isinstance(self.command, commands.Truncate) else None

    @property
    def is_maintenance(self) -> bool:
        """It builds an index or goes through a whole table, and so takes as long as the table is large."""
        return any(map(_is_maintenance, self.commands))


def parse_writes(sql: str, params: Params, level: str) -> list[Write]:
    """Raises if any may not run at this level. A migration that has nothing to do gives none."""
    statements = parse(sql, params)
    if _opening_words(statements[0]) in _BEGINS and _opening_words(statements[-1]) in _COMMITS:
        statements = statements[1:-1]
    return [_as_write(statement, level) for statement in statements]


def _as_write(statement: Statement, level: str) -> Write:
    command = classify_in_script(statement)
    is_bound = _can_be_bound(command)
    tokens = (statement if is_bound else with_literals(statement).as_statement()).tokens
    main = parts(statement.tokens)[0]
    if main.verb not in OTHER_COMMANDS | QUERIES | {"show", "explain"}:
        raise not_understood(statement, main.start, ROW_CHANGES | refusals.DDL)
    _refuse(statement, refusals.reaches_the_server(command, tokens) or refusals.acts_on_the_session(command))
    if level != "all" and not _only_changes_rows(command):
        what = "SELECT INTO" if main.verb in QUERIES else main.verb.upper()
        raise Error(
            Code.WRITE_NOT_ALLOWED,
            f"{what} is not allowed: this server may only change rows",
            next_step="Use INSERT, UPDATE, DELETE or MERGE. The owner can allow more with SQL_HELPER_WRITES=all.",
        )
    if isinstance(command, commands.Do):
        return _block_as_write(statement, command)
    return Write(
        statement,
        command,
        bind(statement) if is_bound else bind_as_literals(statement),
        _uses(command, tokens),
        commands=[command],
        is_opaque=isinstance(command, commands.CallProcedure),
        may_name_the_ledger=_check_for_the_ledger(command, tokens),
    )


def _block_as_write(statement: Statement, do: commands.Do) -> Write:
    block = read_block(do)
    uses = backslashes(statement.tokens) | scan(block.query_tokens) | changes(block.query_tokens)
    is_opaque, may_name_the_ledger = block.is_opaque, False
    for inner, command in block.statements:
        if is_query(inner, command):
            continue
        _refuse(statement, refusals.reaches_the_server(command, inner.tokens))
        # The connection is closed after a block, so these need only a person's consent.
        is_opaque |= bool(refusals.acts_on_the_session(command))
        may_name_the_ledger |= _check_for_the_ledger(command, inner.tokens)
        uses |= _uses(command, inner.tokens)
    inside = [command for _, command in block.statements]
    return Write(statement, do, bind_as_literals(statement), uses, inside, is_opaque, may_name_the_ledger)


def _opening_words(statement: Statement) -> str:
    return " ".join(token.value for token in statement.tokens[:12])


def _refuse(statement: Statement, refusal: Refusal | None) -> None:
    if refusal:
        raise Error(Code.WRITE_NOT_ALLOWED, refusal.message, place=statement.place(), next_step=refusal.next_step)


def _check_for_the_ledger(command: Command, tokens: Sequence[Token]) -> bool:
    """Raises if DDL names the ledger, and tells whether it might. The guard finds changes to its rows."""
    if _only_changes_rows(command) or isinstance(command, SetVariable):
        return False
    if refusals.names_the_ledger(tokens):
        raise refusals.ledger_refusal()
    return refusals.may_name_the_ledger(tokens)


def _only_changes_rows(command: Command) -> bool:
    return commands.only_queries(command) or isinstance(command, commands.SetConstraints)


def _can_be_bound(command: Command) -> bool:
    if isinstance(command, commands.CreateTable):
        return command.query is not None
    return isinstance(command, Select | RowChange | commands.CallProcedure)


def _uses(command: Command, tokens: Sequence[Token]) -> frozenset[Use]:
    if _runs_nothing(command, tokens):
        return backslashes(tokens)
    has_a_query = find(tokens, 0, "as") < len(tokens)
    is_refresh = isinstance(command, commands.Rebuild) and command.how == "refresh"
    if has_a_query or is_refresh or isinstance(command, Select | RowChange | commands.Truncate):
        return scan(tokens) | changes(tokens)
    return scan(tokens)


def _runs_nothing(command: Command, tokens: Sequence[Token]) -> bool:
    ends_with_no_data = [token.key for token in tokens[-3:]] == ["with", "no", "data"]
    match command:
        case commands.CreateView(is_materialized=is_materialized):
            return not is_materialized or ends_with_no_data
        case commands.CreateTable():
            # Its defaults and checks run when it gets rows. A partition's bounds are computed now.
            return find(tokens, 0, "as", "for") == len(tokens)
        case commands.AlterTable(noun=noun, actions=actions):
            return noun == "view" or all(map(_only_defines, actions))
        case OtherCommand(verb="create", noun="domain"):
            return True
        case OtherCommand(verb="create" | "alter", noun=noun):
            return noun.partition(" ")[0] in _DEFINITIONS
        case OtherCommand(verb=verb):
            return verb in _RUN_NOTHING
    names_only = commands.Drop | commands.Grant | commands.CreateRoutine | commands.CreateOnTable
    settings = SetVariable | commands.SetConstraints
    # What is inside a procedure is not judged.
    return isinstance(command, names_only | settings | commands.CallProcedure)


def _only_defines(action: TableAction) -> bool:
    match action:
        case AlterColumn(words=["set", "default", *_]) | OtherAction(["owner", *_]):
            return True
    return False


def _is_maintenance(command: Command) -> bool:
    match command:
        case commands.AlterTable(actions=actions):
            return any(map(_builds_or_validates, actions))
        case OtherCommand(verb=verb):
            return verb in _MAINTENANCE
    return isinstance(command, commands.CreateIndex | commands.Rebuild)


def _builds_or_validates(action: TableAction) -> bool:
    match action:
        case AddConstraint(Constraint(kind="primary" | "unique" | "exclude")) | OtherAction(["validate", *_]):
            return True
    return False
