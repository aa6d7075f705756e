"""Turns what PostgreSQL, the network and the driver report into errors that name the cause."""

import re
import socket
import ssl
from collections.abc import Mapping

import asyncpg

from sql_helper.db.limits import Lane, Limits
from sql_helper.errors import Code, Error, SqlState
from sql_helper.text.system import socket_fault

DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

# By SQLSTATE, else by its class.
_CODES: dict[str, Code] = {
    SqlState.SYNTAX_ERROR: Code.SYNTAX_ERROR,
    SqlState.INVALID_SCHEMA_NAME: Code.UNKNOWN_SCHEMA,
    SqlState.UNDEFINED_TABLE: Code.UNKNOWN_TABLE,
    SqlState.UNDEFINED_COLUMN: Code.UNKNOWN_COLUMN,
    SqlState.UNDEFINED_FUNCTION: Code.UNKNOWN_FUNCTION,
    SqlState.UNDEFINED_OBJECT: Code.UNKNOWN_OBJECT,
    SqlState.AMBIGUOUS_COLUMN: Code.AMBIGUOUS_NAME,
    SqlState.AMBIGUOUS_FUNCTION: Code.AMBIGUOUS_NAME,
    SqlState.INSUFFICIENT_PRIVILEGE: Code.PERMISSION_DENIED,
    SqlState.READ_ONLY_SQL_TRANSACTION: Code.NOT_READ_ONLY,
    SqlState.LOCK_NOT_AVAILABLE: Code.TIMEOUT,
    SqlState.QUERY_CANCELED: Code.CANCELLED,
    SqlState.CLASS_DATA_EXCEPTION: Code.INVALID_VALUE,
    SqlState.CLASS_INTEGRITY_CONSTRAINT_VIOLATION: Code.CONSTRAINT_VIOLATION,
    SqlState.CLASS_TRANSACTION_ROLLBACK: Code.TRANSACTION_CONFLICT,
    SqlState.CLASS_PROGRAM_LIMIT_EXCEEDED: Code.TOO_LARGE,
}
_NEXT_STEPS = {
    Code.PERMISSION_DENIED: "Use what this role may read, or ask the database's owner for a grant.",
    Code.TRANSACTION_CONFLICT: "Another transaction got in the way and nothing was changed. Send the call again.",
    Code.CANCELLED: "The database stopped the statement, as when an administrator cancels it. It can be sent again.",
}
_STRAY_MARKS = re.compile(r"""^\s|\s$|\s#|^(["']).*\1$""")
_CHECK_THE_ADDRESS = (
    "Check that PostgreSQL is running and that the URL names its host and port, then send the call again."
)


class Silence(Error):
    """The database did not answer in time."""


def from_server(fields: Mapping[str, str]) -> Error:
    """`fields` are those of PostgreSQL's ErrorResponse."""
    state = fields.get("C", "")
    code = _CODES.get(state) or _CODES.get(state[:2], Code.SQL_ERROR)
    return Error(
        code,
        fields.get("M", ""),
        sqlstate=state,
        position=int(fields["P"]) - 1 if "P" in fields else None,
        detail=fields.get("D"),
        hint=fields.get("H"),
        context=fields.get("W"),
        next_step=_NEXT_STEPS.get(code),
    )


def name_the_limit(error: Error, limits: Limits, elapsed: float) -> None:
    """Says which of our limits stopped a statement. It goes by the clock, as messages may be in any language."""
    statement, lock = limits.statement, limits.lock
    if error.sqlstate == SqlState.QUERY_CANCELED and elapsed >= statement.seconds * 0.99:
        error.code = Code.TIMEOUT
        error.message = f"the statement was stopped after {statement.seconds:g} s, the limit set by {statement.source}"
        longer = ", or run it with start_long_query" if limits.lane is Lane.SHORT else ""
        error.next_step = f"Narrow it with a filter on an indexed column{longer}."
    elif error.sqlstate == SqlState.LOCK_NOT_AVAILABLE and elapsed >= lock.seconds * 0.99:
        error.message = f"gave up waiting for a lock after {lock.seconds:g} s, the limit set by {lock.source}"
        error.next_step = "Send the call again once the transaction that holds the lock has ended."


def connection_lost(place: str, last_error: Error | None) -> Error:
    return Error(
        Code.CONNECTION_FAILED,
        f"the connection to {place} was lost" + (f": {last_error.message}" if last_error else ""),
        sqlstate=last_error.sqlstate if last_error else None,
        next_step="Send the call again: a new connection will be opened.",
    )


def silent(place: str, seconds: float) -> Silence:
    return Silence(
        Code.CONNECTION_FAILED,
        f"the database at {place} did not answer in {seconds:g} s",
        next_step="Check the network, VPN or firewall, then send the call again.",
    )


def is_about_tls(failure: BaseException) -> bool:
    return isinstance(failure, ssl.SSLError) or "rejected SSL upgrade" in str(failure)


def is_about_the_login(failure: BaseException) -> bool:
    """PgBouncer gives every refusal as a violation of the protocol."""
    return isinstance(failure, asyncpg.InvalidAuthorizationSpecificationError | asyncpg.ProtocolViolationError)


def cannot_connect(failure: BaseException, place: str, password: str | None) -> Error:
    """The driver is never given a string with the password in it, so what it says can be shown."""
    said = str(failure.args[0]) if failure.args else type(failure).__name__
    if isinstance(failure, asyncpg.PostgresError):
        sqlstate = failure.sqlstate
        cause, advice = said, _advice_on_refusal(sqlstate, said, password)
    else:
        sqlstate = None
        cause, advice = _cause_and_advice(failure, said, place)
    return Error(Code.CONNECTION_FAILED, f"cannot connect to {place}: {cause}", sqlstate=sqlstate, next_step=advice)


def _advice_on_refusal(sqlstate: str, said: str, password: str | None) -> str:
    if sqlstate == SqlState.TOO_MANY_CONNECTIONS:
        return "The database has no free connection. Try again soon, or lower SQL_HELPER_MAX_CONNECTIONS."
    is_about_the_password = "password" in said or "SASL" in said
    if is_about_the_password and not password:
        return (
            "No password was given. Put it in the URL, PGPASSWORD or a password file that only you can read, "
            "on a line that matches: host:port:database:user:password, with no quotes."
        )
    if is_about_the_password and _STRAY_MARKS.search(password or ""):
        return (
            "Check where the password is kept: spaces or quotes around it, and a comment after it, count as part of it."
        )
    if sqlstate.startswith(SqlState.CLASS_INVALID_AUTHORIZATION) or "authentication" in said:
        return "Check the user and password, and that pg_hba.conf admits this machine, with or without TLS."
    if sqlstate == SqlState.INVALID_CATALOG_NAME:
        return "Check the database's name in the URL."
    if "startup parameter" in said:
        return "A pooler refuses it. Remove it from the URL and PGOPTIONS, and use ALTER ROLE … SET instead."
    return _CHECK_THE_ADDRESS


def _cause_and_advice(failure: BaseException, said: str, place: str) -> tuple[str, str]:
    if isinstance(failure, socket.gaierror):
        return "the host name is unknown", "Check its spelling, and any VPN that it needs."
    if isinstance(failure, ssl.SSLCertVerificationError):
        advice = "Set sslrootcert to the file of the server's CA, and connect by a name that the certificate has."
        return f"TLS certificate verification failed: {failure.verify_message}", advice
    if isinstance(failure, ssl.SSLError):
        return f"TLS failed: {failure.reason or failure}", "Check sslrootcert, sslcert, sslkey and sslpassword."
    is_socket = place.startswith("/")
    if isinstance(failure, IsADirectoryError | PermissionError) and not is_socket:
        return f"a TLS file cannot be read: {failure.strerror}", "Check sslrootcert, sslcert and sslkey."
    if isinstance(failure, OSError) and failure.errno:
        return socket_fault(failure), _CHECK_THE_ADDRESS
    if "gssapi" in said or "sspi" in said:
        return "it asks for a GSS or SSPI (Kerberos) login, which this server cannot do", "Use a role with a password."
    if is_about_tls(failure):
        return (
            "it refused TLS",
            "The server offers no TLS. Turn it on there, or lower sslmode if the network is trusted.",
        )
    if isinstance(failure, asyncpg.TargetServerAttributeNotMatched):
        return "it is not what target_session_attrs asks for", "Check which host is the primary."
    return said, _CHECK_THE_ADDRESS
