"""Connection options: libpq's, and those of other drivers put in its terms. One about security is never dropped."""

from collections.abc import Iterable

from sql_helper.dsn import files
from sql_helper.errors import Code, Error
from sql_helper.text.near import did_you_mean

_TLS_VERSIONS = "ssl_min_protocol_version", "ssl_max_protocol_version"
_HONOURED = (
    *("host", "hostaddr", "port", "dbname", "user", "password", "passfile", "service", "connect_timeout", "options"),
    *("application_name", "fallback_application_name", "target_session_attrs", "load_balance_hosts", "search_path"),
    *("sslmode", "sslcert", "sslkey", "sslrootcert", "sslcrl", "sslpassword", "sslnegotiation", *_TLS_VERSIONS),
    *("channel_binding", "client_encoding"),
)
# The driver can do none of these, so only the values that ask for nothing are accepted.
_CANNOT_BE_MET = {
    "gssencmode": ("prefer", "disable", "allow"),
    "sslcertmode": ("allow",),
    "sslsni": ("1",),
    "gssdelegation": ("0",),
    "min_protocol_version": ("3.0",),
    "replication": ("0", "false", "off", "no"),
    **dict.fromkeys(["require_auth", "requirepeer", "sslcrldir", "sslidentity", "oauth_issuer", "oauth_client_id"], ()),
    **dict.fromkeys(["krbsrvname", "gsslib", "sslkeylogfile", "oauth_client_secret", "oauth_scope"], ()),
}
# Tuning of another driver or of its pool.
_NO_EFFECT = (
    *("keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout"),
    *("serverversion", "charset", "sslcompression", "max_protocol_version", "uselibpqcompat", "supa", "workaround"),
    *("pgbouncer", "connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size"),
    *("prepared_statement_cache_size", "async_fallback", "preparethreshold", "preparedstatementcachequeries"),
    *("rewritebatchedinserts", "sockettimeout", "tcpkeepalive", "stringtype", "binarytransfer", "loggerlevel"),
    *("defaultrowfetchsize", "preferquerymode", "assumeminserverversion", "characterencoding", "useunicode"),
)
_RENAMED = {
    "database": "dbname",
    "username": "user",
    "applicationname": "application_name",
    "connecttimeout": "connect_timeout",
    "logintimeout": "connect_timeout",
    "currentschema": "search_path",
    "channelbinding": "channel_binding",
}
_TRANSLATED = "ssl", "requiressl", "sslfactory", "sslaccept", "schema", "targetservertype", "readonly"
_ROLES = {"master": "primary", "secondary": "standby", "slave": "standby", "prefersecondary": "prefer-standby"}
_TRUE, _FALSE = ("true", "1", "yes", "on", ""), ("false", "0", "no", "off")
_SSL_MODES = "disable", "allow", "prefer", "require", "verify-ca", "verify-full"
_CHOICES = {
    "sslmode": _SSL_MODES,
    "target_session_attrs": ("any", "read-write", "read-only", "primary", "standby", "prefer-standby"),
    "channel_binding": ("prefer", "require", "disable"),
    "sslnegotiation": ("postgres", "direct"),
    "load_balance_hosts": ("disable", "random"),
    **dict.fromkeys(_TLS_VERSIONS, ("TLSv1.2", "TLSv1.3", "TLSv1.1", "TLSv1")),
}

VARIABLES = {
    **{name: "PG" + name.upper().replace("_", "") for name in (*_HONOURED, *_CANNOT_BE_MET, "requiressl")},
    "dbname": "PGDATABASE",
    "application_name": "PGAPPNAME",
    "connect_timeout": "PGCONNECT_TIMEOUT",
}


def is_known(key: str) -> bool:
    key = key.lower()
    return key in _HONOURED or key in _CANNOT_BE_MET or key in _NO_EFFECT or key in _RENAMED or key in _TRANSLATED


def in_libpq_terms(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    options = {}
    for key, value in pairs:
        if not is_known(key):
            raise _invalid(f"unknown connection option {key[:50]}", did_you_mean(key, [*_HONOURED, *_CANNOT_BE_MET]))
        options[_RENAMED.get(key.lower(), key.lower())] = value
    _translate_tls(options)
    schema = options.pop("schema", None)
    if schema:  # Prisma's is one name, in its exact case
        options["search_path"] = '"' + schema.replace('"', '""') + '"'
    role = options.pop("targetservertype", "").lower()
    if role:
        options["target_session_attrs"] = _ROLES.get(role, role)
    if "readonly" in options:
        options["readonly"] = options["readonly"].lower() or "true"
    for key in options.keys() & _TLS_VERSIONS:
        options[key] = options[key].lower().replace("tls", "TLS")
    return {key: value for key, value in options.items() if key not in _NO_EFFECT and value}


def settle(options: dict[str, str]) -> None:
    """Checks the options of all sources together, and adds what must not displace an option of another source."""
    read_only = options.pop("readonly", "false")
    if read_only in _TRUE:
        options["readonly"] = "true"
    elif read_only not in _FALSE:
        raise _invalid("readOnly must be true or false", "")
    if not options.get("connect_timeout", "0").removeprefix("-").isdecimal():
        raise _invalid("connect_timeout must be a whole number of seconds", "")
    for key, harmless in _CANNOT_BE_MET.items():
        if key in options and options[key].lower() not in harmless:
            fault = f"{key} (or {VARIABLES[key]}) asks for something that this server's driver cannot do"
            raise _invalid(fault, "Remove it only if you can do without it.")
    for key, choices in _CHOICES.items():
        if options.get(key, choices[0]) not in choices:
            raise _invalid(f"{key} must be one of: {', '.join(choices)}", did_you_mean(options[key], choices))
    _settle_tls(options)


def _settle_tls(options: dict[str, str]) -> None:
    if options.get("channel_binding") == "require":
        # The driver cannot bind the login to the channel. A verified certificate keeps out the same man in the middle.
        if options.get("sslmode") == "disable":
            raise _invalid("channel_binding=require needs TLS, which sslmode=disable turns off", "Remove one of them.")
        options["sslmode"] = "verify-full"
        if not files.tls_file("root.crt").exists():
            options.setdefault("sslrootcert", "system")
    fallback = options.pop("fallback_sslrootcert", "")
    if fallback:
        options.setdefault("sslrootcert", fallback)
    if options.get("sslrootcert") == "system":
        options.setdefault("sslmode", "verify-full")
        if options["sslmode"] != "verify-full":
            advice = "Any weaker mode would trust any public certificate."
            raise _invalid("sslrootcert=system needs sslmode=verify-full", advice)
    if options.get("sslnegotiation") == "direct" and options.get("sslmode", "prefer") in ("disable", "allow", "prefer"):
        raise _invalid("sslnegotiation=direct needs sslmode=require or stricter", "")


def _translate_tls(options: dict[str, str]) -> None:
    """Turns other drivers' options about TLS into libpq's. Of several demands, the strictest holds."""
    ssl = options.pop("ssl", "false").lower()
    factory = options.pop("sslfactory", "")
    accept = options.pop("sslaccept", "")
    if factory and not factory.endswith(("NonValidatingFactory", "DefaultJavaSSLFactory", "LibPQFactory")):
        raise _invalid("sslfactory names Java code, which cannot run here", "Use sslmode and sslrootcert instead.")
    if accept not in ("", "strict", "accept_invalid_certs"):
        raise _invalid("sslaccept must be strict or accept_invalid_certs", "")
    if accept and "sslkey" not in options and "sslcert" in options:  # Prisma's name for the root certificate
        options["sslrootcert"] = options.pop("sslcert")
    modes = [options["sslmode"]] if options.get("sslmode") else []
    if options.pop("requiressl", "0") == "1":
        modes.append("require")
    if ssl in _TRUE:
        # In JDBC and node-postgres it means a verified server, unless sslmode says otherwise.
        modes.append("require" if modes or factory.endswith("NonValidatingFactory") else "verify-full")
    elif ssl not in _FALSE:
        modes.append(ssl)
    if accept == "strict":
        modes.append("verify-full")
    modes = ["require" if mode == "no-verify" else mode for mode in modes]
    if modes:
        options["sslmode"] = max(modes, key=_strictness)
    if options.get("sslmode") == "verify-full" and (ssl in _TRUE or accept or factory.endswith("JavaSSLFactory")):
        options["fallback_sslrootcert"] = "system"


def _strictness(mode: str) -> int:
    """An unknown mode comes last, so that it is kept and then refused."""
    return _SSL_MODES.index(mode) if mode in _SSL_MODES else len(_SSL_MODES)


def _invalid(message: str, advice: str) -> Error:
    return Error(Code.INVALID_SETTING, message, next_step=advice)
