"""The statements that no level of writing allows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from sql_helper.errors import Code, Error
from sql_helper.sql import commands
from sql_helper.sql.commands import Command, OtherCommand, SetVariable
from sql_helper.sql.keywords import words
from sql_helper.sql.tokens import Token, at, find

LEDGER_SCHEMA = "sql_helper"
DDL = words("""
    create alter drop truncate comment grant revoke security reassign refresh import
    vacuum analyze analyse reindex cluster lock notify set
""")

_LEDGER_RELATIONS = words("write_ledger write_ledger_pkey write_ledger_rows_to_expire migrations migrations_pkey")
_TRANSACTION_CONTROL = words("begin start commit end rollback abort savepoint release")
# Who the transaction is, how it runs, how its text is read, and what its rows are counted with.
_FIXED_SETTINGS = words("""
    role authorization session_authorization transaction characteristics names track_counts synchronous_commit
    session_replication_role client_connection_check_interval application_name
    transaction_isolation transaction_read_only
    default_transaction_isolation default_transaction_read_only default_transaction_deferrable
""")
_USUAL_SETTINGS = {"standard_conforming_strings": ("on", "true"), "client_encoding": ("utf8", "utf-8")}
_BY_HAND = "A person with that right can run it in psql."
_ONE_TRANSACTION = (
    "A script is one transaction, so only a plain BEGIN and COMMIT around all of it can stay. "
    "Send each transaction in a call of its own."
)


class Refusal(NamedTuple):
    message: str
    next_step: str = "Leave it out."


def acts_on_the_session(command: Command) -> Refusal | None:
    match command:
        case OtherCommand(verb, noun) if verb in _TRANSACTION_CONTROL or (verb, noun) == ("prepare", "transaction"):
            return Refusal(f"{verb.upper()} is transaction control", _ONE_TRANSACTION)
        case OtherCommand("show" | "explain" as verb):
            return Refusal(f"{verb.upper()} is not a write", "Use run_read_query or review_sql, or set dry_run.")
        case OtherCommand(verb) if verb not in DDL:
            return Refusal(f"{verb.upper()} acts on the session or the server, not in the write")
        case SetVariable(name, value) if name in _FIXED_SETTINGS or value not in _USUAL_SETTINGS.get(name, [value]):
            return Refusal(f"SET {name.upper()} would change the role or the rules that the write runs under")
    return None


def reaches_the_server(command: Command, tokens: Sequence[Token]) -> Refusal | None:
    verb, noun = tokens[0].key, at(tokens, 1).key
    if verb == "copy":
        return Refusal("COPY needs the server's files or programs, or a stream", "Use INSERT to add rows.")
    if verb in ("create", "alter", "drop") and noun in ("system", "tablespace", "subscription"):
        return Refusal(f"{verb.upper()} {noun.upper()} reaches the server's files or other servers", _BY_HAND)
    languages = command.languages if isinstance(command, commands.CreateRoutine | commands.Do) else ()
    for language in filter(_is_untrusted, languages):
        return Refusal(f"code in {language} can reach the server's files and programs", _BY_HAND)
    options = {token.value for token, after in pairwise(tokens) if token.is_name and after.kind == "string"}
    if verb in ("create", "alter") and options & {"program", "filename"}:
        return Refusal("a foreign table over a file or a program reaches the server's own", _BY_HAND)
    return None


def names_the_ledger(tokens: Sequence[Token]) -> bool:
    """Its schema, or one of its tables with that schema."""
    list_of_schemas = find(tokens, 0, "schema")
    list_end = find(tokens, list_of_schemas, "to", "from", "authorization", "owner", "grant", "revoke", "is")
    for place, token in enumerate(tokens):
        if token.is_name and token.value == LEDGER_SCHEMA:
            if at(tokens, place + 1).key == "." and at(tokens, place + 2).value in _LEDGER_RELATIONS:
                return True
            if list_of_schemas < place < list_end:
                return True
    return False


def may_name_the_ledger(tokens: Sequence[Token]) -> bool:
    """With no schema. Such a name means the ledger only if its schema is on the search path."""
    return any(
        token.is_name and token.value in _LEDGER_RELATIONS and at(tokens, place - 1).key != "."
        for place, token in enumerate(tokens)
    )


def ledger_refusal() -> Error:
    return Error(
        Code.WRITE_NOT_ALLOWED,
        f"the write would change the ledger in schema {LEDGER_SCHEMA}, or the role that it is kept for",
        next_step=f"Leave that out, in a dump with pg_dump -N {LEDGER_SCHEMA}. The database's owner maintains the ledger.",
    )


def _is_untrusted(language: str) -> bool:
    return language in ("c", "internal") or (language.startswith("pl") and language.endswith("u"))
