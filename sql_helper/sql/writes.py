"""Sorts the statements of a write: which are allowed at which level, and which are destructive."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql import commands
from sql_helper.sql.actions import DropColumn
from sql_helper.sql.binding import Binding, bind, bind_as_literals
from sql_helper.sql.classify import classify
from sql_helper.sql.commands import Command, OtherCommand, RowChange, Select, SetVariable
from sql_helper.sql.keywords import words
from sql_helper.sql.outline import QUERIES, ROW_CHANGES, parts
from sql_helper.sql.reads import OTHER_COMMANDS, not_understood
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, find
from sql_helper.sql.uses import Use, backslashes, changes, scan

LEDGER_SCHEMA = "sql_helper"

_DDL = words("""
    create alter drop truncate comment grant revoke security reassign refresh import
    vacuum analyze analyse reindex cluster lock notify set
""")
_TRANSACTION_CONTROL = words("begin start commit end rollback abort savepoint release")
# Statements that name functions and views without running them.
_RUN_NOTHING = words("comment security reassign lock")
_DEFINITIONS = words("function procedure routine aggregate trigger rule policy operator cast")
# Who the transaction is, how it runs, how its text is read, and what its rows are counted with.
_FIXED_SETTINGS = words("""
    role authorization session_authorization transaction characteristics names track_counts synchronous_commit
    session_replication_role client_connection_check_interval application_name
    transaction_isolation transaction_read_only
    default_transaction_isolation default_transaction_read_only default_transaction_deferrable
""")
_USUAL_SETTINGS = {"standard_conforming_strings": ("on", "true"), "client_encoding": ("utf8", "utf-8")}
_DUMP_EMPTIES_THE_PATH = "select pg_catalog . set_config ( 'search_path' , '' , false )"
_BY_HAND = "A person with that right can run it in psql."


@dataclass(frozen=True, eq=False)
class Write:
    """One statement of a call to execute_write."""

    statement: Statement
    command: Command
    binding: Binding
    uses: frozenset[Use]

    @property
    def only_changes_rows(self) -> bool:
        """It leaves the catalog and the settings as they are."""
        return _only_changes_rows(self.command)

    @property
    def is_opaque(self) -> bool:
        return isinstance(self.command, commands.Do | commands.CallProcedure)

    @property
    def changes_rows_in_ctes(self) -> bool:
        """Its own count leaves those out."""
        return any(change is not self.command for change in commands.row_changes(self.command))

    @property
    def takes_every_row(self) -> str | None:
        """How, if it does."""
        for change in commands.row_changes(self.command):
            match change:
                case commands.Update(where=None):
                    return "UPDATE with no WHERE"
                case commands.Delete(where=None):
                    return "DELETE with no WHERE"
        return "TRUNCATE" if isinstance(self.command, commands.Truncate) else None

    @property
    def danger(self) -> str | None:
        """Why a person must agree to it, if one must."""
        match self.command:
            case commands.Drop():
                return "DROP"
            case commands.Do():
                return "DO, whose effects cannot be seen beforehand"
            case commands.CallProcedure():
                return "CALL, whose effects cannot be seen beforehand"
            case commands.AlterTable(actions=actions) if any(isinstance(action, DropColumn) for action in actions):
                return "a dropped column"
        return self.takes_every_row


class _Refusal(NamedTuple):
    message: str
    next_step: str = "Leave it out."


def as_write(statement: Statement, level: str) -> Write:
    """Raises if it may not run at this level."""
    command = classify(statement)
    if " ".join(token.value for token in statement.tokens[:12]) == _DUMP_EMPTIES_THE_PATH:
        command = SetVariable("search_path", "", "SET LOCAL search_path = ''")
    is_bound = _can_be_bound(command)
    tokens = (statement if is_bound else with_literals(statement).as_statement()).tokens
    main = parts(statement.tokens)[0]
    if main.verb not in OTHER_COMMANDS | QUERIES | {"show", "explain"}:
        raise not_understood(statement, main.start, ROW_CHANGES | _DDL)
    refusal = _never_allowed(command) or _reaches_the_server(command, tokens)
    if refusal:
        raise Error(Code.WRITE_NOT_ALLOWED, refusal.message, place=statement.place(), next_step=refusal.next_step)
    if not _only_changes_rows(command):
        if not isinstance(command, SetVariable) and _names_the_ledger(tokens):
            raise ledger_refusal()
        if level != "all":
            what = "SELECT INTO" if main.verb in QUERIES else main.verb.upper()
            raise Error(
                Code.WRITE_NOT_ALLOWED,
                f"{what} is not allowed: this server may only change rows",
                next_step="Use INSERT, UPDATE, DELETE or MERGE. The owner can allow more with SQL_HELPER_WRITES=all.",
            )
    binding = bind(statement) if is_bound else bind_as_literals(statement)
    return Write(statement, command, binding, _uses(command, tokens))


def ledger_refusal() -> Error:
    return Error(
        Code.WRITE_NOT_ALLOWED,
        f"the write would change the ledger in schema {LEDGER_SCHEMA}, or the role that it is kept for",
        next_step="Leave that out. The database's owner maintains the ledger with psql.",
    )


def _only_changes_rows(command: Command) -> bool:
    return commands.only_queries(command) or isinstance(command, commands.SetConstraints)


def _can_be_bound(command: Command) -> bool:
    if isinstance(command, commands.CreateTable):
        return command.query is not None
    return isinstance(command, Select | RowChange | commands.CallProcedure)


def _uses(command: Command, tokens: Sequence[Token]) -> frozenset[Use]:
    if _runs_nothing(command):
        return backslashes(tokens)
    has_a_query = find(tokens, 0, "as") < len(tokens)
    is_refresh = isinstance(command, commands.Rebuild) and command.how == "refresh"
    if has_a_query or is_refresh or isinstance(command, Select | RowChange | commands.Truncate):
        return scan(tokens) | changes(tokens)
    return scan(tokens)


def _runs_nothing(command: Command) -> bool:
    match command:
        case commands.CreateView(is_materialized=is_materialized):
            return not is_materialized
        case commands.AlterTable(noun=noun):
            return noun == "view"
        case OtherCommand(verb="create" | "alter", noun=noun):
            return noun in _DEFINITIONS
        case OtherCommand(verb=verb):
            return verb in _RUN_NOTHING
    names_only = commands.Drop | commands.Grant | commands.CreateRoutine | commands.CreateOnTable
    settings = SetVariable | commands.SetConstraints
    # What is inside DO and CALL is not judged.
    return isinstance(command, names_only | settings | commands.Do | commands.CallProcedure)


def _never_allowed(command: Command) -> _Refusal | None:
    match command:
        case OtherCommand(verb, noun) if verb in _TRANSACTION_CONTROL or (verb, noun) == ("prepare", "transaction"):
            return _Refusal(
                f"{verb.upper()} is transaction control", "Leave it out: the script is already one transaction."
            )
        case OtherCommand("show" | "explain" as verb):
            return _Refusal(f"{verb.upper()} is not a write", "Use run_read_query or review_sql, or set dry_run.")
        case OtherCommand("copy"):
            return _Refusal("COPY needs the server's files or programs, or a stream", "Use INSERT to add rows.")
        case OtherCommand(verb) if verb not in _DDL:
            return _Refusal(f"{verb.upper()} acts on the session or the server, not in the write")
        case SetVariable(name, value) if name in _FIXED_SETTINGS or value not in _USUAL_SETTINGS.get(name, [value]):
            return _Refusal(f"SET {name.upper()} would change the role or the rules that the write runs under")
    return None


def _reaches_the_server(command: Command, tokens: Sequence[Token]) -> _Refusal | None:
    verb, noun = tokens[0].key, at(tokens, 1).key
    if verb in ("create", "alter", "drop") and noun in ("system", "tablespace", "subscription"):
        return _Refusal(f"{verb.upper()} {noun.upper()} reaches the server's files or other servers", _BY_HAND)
    languages = command.languages if isinstance(command, commands.CreateRoutine | commands.Do) else ()
    for language in filter(_is_untrusted, languages):
        return _Refusal(f"code in {language} can reach the server's files and programs", _BY_HAND)
    options = {token.value for token, after in pairwise(tokens) if token.is_name and after.kind == "string"}
    if verb in ("create", "alter") and options & {"program", "filename"}:
        return _Refusal("a foreign table over a file or a program reaches the server's own", _BY_HAND)
    return None


def _is_untrusted(language: str) -> bool:
    return language in ("c", "internal") or (language.startswith("pl") and language.endswith("u"))


def _names_the_ledger(tokens: Sequence[Token]) -> bool:
    for place, token in enumerate(tokens):
        if token.is_name and token.value == "write_ledger":
            return True
        is_a_schema = at(tokens, place + 1).key == "." or at(tokens, place - 1).key in ("schema", "exists")
        if token.is_name and token.value == LEDGER_SCHEMA and is_a_schema:
            return True
    return False
