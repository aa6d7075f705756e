"""Turns the driver's exceptions into errors that name the cause."""

import os
import socket
import ssl

import asyncpg

from sql_helper.errors import Code, Error

DRIVER_ERRORS = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

# By SQLSTATE, else by its class.
_CODES = {
    "42601": Code.SYNTAX_ERROR,
    "3F000": Code.UNKNOWN_SCHEMA,
    "42P01": Code.UNKNOWN_TABLE,
    "42703": Code.UNKNOWN_COLUMN,
    "42883": Code.UNKNOWN_FUNCTION,
    "42704": Code.UNKNOWN_OBJECT,
    "42702": Code.AMBIGUOUS_NAME,
    "42725": Code.AMBIGUOUS_NAME,
    "42501": Code.PERMISSION_DENIED,
    "25006": Code.NOT_READ_ONLY,
    "55P03": Code.TIMEOUT,
    "57014": Code.CANCELLED,
    "22": Code.INVALID_VALUE,
    "23": Code.CONSTRAINT_VIOLATION,
    "40": Code.TRANSACTION_CONFLICT,
    "54": Code.TOO_LARGE,
}
_NEXT_STEPS = {
    Code.PERMISSION_DENIED: "Use what this role may read, or ask the database's owner for a grant.",
    Code.TRANSACTION_CONFLICT: "Another transaction got in the way and nothing was changed. Send the call again.",
    Code.CANCELLED: "The database stopped the statement, as when an administrator cancels it. It can be sent again.",
}


def from_server(failure: asyncpg.PostgresError, wrapper_length: int = 0) -> Error:
    """`wrapper_length` is how much SQL of ours preceded the caller's."""
    fields = failure.as_dict()
    sqlstate = fields.get("sqlstate", "")
    code = _CODES.get(sqlstate) or _CODES.get(sqlstate[:2], Code.SQL_ERROR)
    return Error(
        code,
        fields.get("message") or str(failure),
        sqlstate=sqlstate,
        position=max(0, int(fields["position"]) - 1 - wrapper_length) if "position" in fields else None,
        detail=fields.get("detail"),
        hint=fields.get("hint"),
        context=fields.get("context"),
        next_step=_NEXT_STEPS.get(code),
    )


def connection_lost(failure: BaseException, place: str) -> Error:
    cause = failure.__cause__ or failure
    said = isinstance(cause, asyncpg.PostgresError) and not isinstance(cause, asyncpg.ConnectionDoesNotExistError)
    return Error(
        Code.CONNECTION_FAILED,
        f"the connection to {place} was lost" + (f": {cause.args[0]}" if said else ""),
        sqlstate=getattr(cause, "sqlstate", None),
        next_step="Send the call again: a new connection will be opened.",
    )


def silent(place: str, seconds: float) -> Error:
    return Error(
        Code.CONNECTION_FAILED,
        f"the database at {place} did not answer in {seconds:g} s",
        next_step="Check the network, VPN or firewall, then send the call again.",
    )


def cannot_connect(failure: BaseException, place: str, *, has_password: bool) -> Error:
    """The driver is never given a string with the password in it, so what it says can be shown."""
    advice = "Check that PostgreSQL is running and that the URL names its host and port, then send the call again."
    cause, sqlstate = str(failure.args[0]) if failure.args else type(failure).__name__, None
    if isinstance(failure, asyncpg.PostgresError):
        sqlstate = failure.sqlstate
        if sqlstate == "53300":
            advice = "The database has no free connection. Try again soon, or lower SQL_HELPER_MAX_CONNECTIONS."
        elif not has_password and ("password" in cause or "SASL" in cause):
            advice = "No password was given. Put it in the URL, PGPASSWORD or a password file that only you can read."
        elif sqlstate.startswith("28") or "authentication" in cause:
            advice = "Check the user and password, and that pg_hba.conf admits this machine, with or without TLS."
        elif sqlstate == "3D000":
            advice = "Check the database's name in the URL."
        elif "startup parameter" in cause:
            advice = "A pooler refuses it. Remove it from the URL and PGOPTIONS, and use ALTER ROLE … SET instead."
    elif isinstance(failure, socket.gaierror):
        cause, advice = "the host name is unknown", "Check its spelling, and any VPN that it needs."
    elif isinstance(failure, ssl.SSLCertVerificationError):
        cause = f"TLS certificate verification failed: {failure.verify_message}"
        advice = "Set sslrootcert to the file of the server's CA, and connect by a name that the certificate has."
    elif isinstance(failure, ssl.SSLError):
        cause, advice = (
            f"TLS failed: {failure.reason or failure}",
            "Check sslrootcert, sslcert, sslkey and sslpassword.",
        )
    elif isinstance(failure, FileNotFoundError | PermissionError) and not place.startswith("/"):
        cause, advice = f"a TLS file cannot be read: {failure.strerror}", "Check sslrootcert, sslcert and sslkey."
    elif isinstance(failure, OSError) and failure.errno:
        cause = os.strerror(failure.errno).lower()
    elif "root certificate" in cause:
        advice = "Set sslrootcert to the file of the server's CA, or to `system` for a public one."
    elif "SSL" in cause:
        advice = "The server offers no TLS. Turn it on there, or lower sslmode if the network is trusted."
    elif isinstance(failure, asyncpg.TargetServerAttributeNotMatched):
        cause, advice = "it is not what target_session_attrs asks for", "Check which host is the primary."
    return Error(Code.CONNECTION_FAILED, f"cannot connect to {place}: {cause}", sqlstate=sqlstate, next_step=advice)
