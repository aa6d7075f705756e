"""Sorts the statements of a write: which are allowed at which level, and which are destructive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sql_helper.errors import Code, Error
from sql_helper.sql.keywords import words
from sql_helper.sql.reads import OTHER_COMMANDS, not_understood
from sql_helper.sql.shape import QUERIES, ROW_CHANGES, intos, steps
from sql_helper.sql.statement import Statement, parse
from sql_helper.sql.tokens import Token, at, find, is_label
from sql_helper.sql.uses import Use, changes, scan

_OPAQUE = words("do call")
_DDL = words("""
    create alter drop truncate comment grant revoke security reassign refresh import
    vacuum analyze analyse reindex cluster lock notify set
""")
_TRANSACTION_CONTROL = words("begin start commit end rollback abort savepoint release")
# Statements that name functions and views without running them.
_RUN_NOTHING = _OPAQUE | words("drop comment grant revoke security reassign set lock")
_DEFINITIONS = words("function procedure routine aggregate trigger view rule policy operator cast")
# Who the transaction is, how it runs, how its text is read, and what its rows are counted with.
_FIXED_SETTINGS = words("""
    role authorization session_authorization transaction characteristics names track_counts synchronous_commit
    session_replication_role client_connection_check_interval application_name
""")
_USUAL_SETTINGS = {"standard_conforming_strings": ("on", "true"), "client_encoding": ("utf8", "utf-8")}
_KEEPS_DATA = words("constraint default not identity expression")


@dataclass(frozen=True)
class Write:
    statement: Statement
    verb: str
    uses: frozenset[Use]
    only_rows: bool
    """It leaves the catalog and the settings as they are."""
    in_ctes: bool = False
    """Its CTEs change rows, which its own count leaves out."""
    unbounded: bool = False
    """It takes every row of a table."""
    danger: str | None = None

    @property
    def opaque(self) -> bool:
        return self.verb in _OPAQUE


def classify(statement: Statement, level: str) -> Write:
    """Raises if it may not run at this level."""
    statement = _as_set(statement)
    tokens = statement.tokens
    main, *ctes = steps(tokens)
    verb = main.verb
    only_rows = verb in ROW_CHANGES or (verb in QUERIES and _inserts(tokens))
    only_rows |= verb == "set" and at(tokens, 1).key == "constraints"
    if verb not in OTHER_COMMANDS | QUERIES | {"show", "explain"}:
        raise statement.locate(not_understood(statement, main.start, ROW_CHANGES | _DDL))
    if refusal := _never(verb, tokens):
        raise Error(
            Code.WRITE_NOT_ALLOWED, refusal[0], place=statement.source.place(tokens[0].start), next_step=refusal[1]
        )
    if not only_rows and verb != "set" and _names_ledger(tokens):
        raise untouchable()
    if not only_rows and level != "all":
        raise Error(
            Code.WRITE_NOT_ALLOWED,
            f"{'SELECT INTO' if verb in QUERIES else verb.upper()} is not allowed: this server may only change rows",
            next_step="Use INSERT, UPDATE, DELETE or MERGE. The owner can allow more with SQL_HELPER_WRITES=all.",
        )
    uses = frozenset() if _runs_nothing(verb, tokens) else scan(tokens)
    if verb in ROW_CHANGES | QUERIES | {"truncate", "refresh"} or (uses and at(tokens, find(tokens, 0, "as")).key):
        uses |= changes(tokens)
    write = Write(statement, verb, uses, only_rows, any(step.verb in ROW_CHANGES for step in ctes))
    if verb == "create" and uses and at(tokens, (query := find(tokens, 0, "as") + 1)).key in ("with", "("):
        ctes = steps(tokens, query)
        write = replace(write, in_ctes=any(step.verb in ROW_CHANGES for step in ctes))
    for step in main, *ctes:
        if (
            step.verb in ("update", "delete")
            and find(tokens[step.start : step.end], 0, "where") == step.end - step.start
        ):
            return replace(write, unbounded=True, danger=f"{step.verb.upper()} with no WHERE")
    return replace(write, unbounded=verb == "truncate", danger=_danger(verb, tokens))


def as_local(statement: Statement) -> str:
    """A SET that ends with the transaction, so that it reaches no later caller."""
    scoped = at(statement.tokens, 1).key in ("local", "session")
    return "SET LOCAL " + statement.text_of(min(1 + scoped, len(statement.tokens) - 1), len(statement.tokens))


def untouchable() -> Error:
    return Error(
        Code.WRITE_NOT_ALLOWED,
        "the write would change the ledger in schema sql_helper, or the role that it is kept for",
        next_step="Leave that out. The database's owner maintains the ledger with psql.",
    )


def _names_ledger(tokens: Sequence[Token]) -> bool:
    return any(
        token.is_name
        and (
            token.value == "write_ledger"
            or (
                token.value == "sql_helper"
                and (at(tokens, i + 1).key == "." or tokens[i - 1].key in ("schema", "exists"))
            )
        )
        for i, token in enumerate(tokens)
    )


def _as_set(statement: Statement) -> Statement:
    """RESET, and the call with which pg_dump empties the search path, as the SET that means the same."""
    tokens = statement.tokens
    if tokens[0].key == "reset" and len(tokens) == 2 and tokens[1].key != "all":
        return parse(f"SET {statement.text_of(1, 2)} TO DEFAULT")[0]
    if "".join(token.value for token in tokens[:12]) == "selectpg_catalog.set_config('search_path','',false)":
        return parse("SET search_path = ''")[0]
    return statement


def _inserts(tokens: Sequence[Token]) -> bool:
    """Whether every INTO belongs to an INSERT or a MERGE."""
    return all(tokens[i - 1].key in ("insert", "merge") and at(tokens, i - 2).key == "(" for i in intos(tokens))


def _never(verb: str, tokens: Sequence[Token]) -> tuple[str, str] | None:
    second, by_hand = at(tokens, 1).key, "A person with that right can run it in psql."
    if verb in _TRANSACTION_CONTROL or (verb, second) == ("prepare", "transaction"):
        return f"{verb.upper()} is transaction control", "Leave it out: the script is already one transaction."
    if verb in ("show", "explain"):
        return f"{verb.upper()} is not a write", "Use run_read_query or review_sql, or set dry_run."
    if verb == "copy":
        return "COPY needs the server's files or programs, or a stream", "Use INSERT to add rows."
    if verb not in ROW_CHANGES | QUERIES | _DDL | _OPAQUE:
        return f"{verb.upper()} acts on the session or the server, not in the write", "Leave it out."
    if verb == "set":
        name = at(tokens, 1 + (second in ("local", "session")))
        name = at(tokens, 3) if name.key == "session" else name
        setting, value = name.value.lower(), tokens[-1].value.strip("'").lower()
        if (
            setting in _FIXED_SETTINGS
            or setting.startswith(("transaction_i", "transaction_r", "default_transaction_"))
            or value not in _USUAL_SETTINGS.get(setting, [value])
        ):
            return (
                f"SET {setting.upper()} would change the role or the rules that the write runs under",
                "Leave it out.",
            )
    if verb in ("create", "alter", "drop") and second in ("system", "tablespace", "subscription"):
        return f"{verb.upper()} {second.upper()} reaches the server's files or other servers", by_hand
    if verb in ("create", "alter", "do"):
        for index, token in enumerate(tokens):
            following = at(tokens, index + 1)
            language = following.value.strip("'").lower()
            is_routine = verb == "do" or {"function", "procedure"} & {t.key for t in tokens[1:4]}
            is_untrusted = language in ("c", "internal") or (language.startswith("pl") and language.endswith("u"))
            if token.key == "language" and is_routine and is_untrusted:
                return f"code in {language} can reach the server's files and programs", by_hand
            if token.value in ("program", "filename") and following.kind == "string" and token.is_name:
                return "a foreign table over a file or a program reaches the server's own", by_hand
    return None


def _runs_nothing(verb: str, tokens: Sequence[Token]) -> bool:
    kind = next((t.key for t in tokens[1:] if t.key not in ("or", "replace", "constraint", "recursive", "temp")), "")
    return verb in _RUN_NOTHING or (verb in ("create", "alter") and kind in _DEFINITIONS)


def _danger(verb: str, tokens: Sequence[Token]) -> str | None:
    if verb in ("drop", "truncate"):
        return verb.upper()
    if verb in _OPAQUE:
        return f"{verb.upper()}, whose effects cannot be seen beforehand"
    if verb == "alter" and at(tokens, 1).key in ("table", "foreign", "type"):
        drops = (i for i, token in enumerate(tokens) if token.key == "drop" and not is_label(tokens, i))
        for index in drops:
            # IDENTITY and EXPRESSION can also be columns' names; they are key words only after ALTER [COLUMN] name.
            after_column = at(tokens, index - 2).key in ("alter", "column") and at(tokens, index - 2).start > 0
            following = at(tokens, index + 1).key
            if following not in _KEEPS_DATA or (following in ("identity", "expression") and not after_column):
                return "a dropped column"
    return None
