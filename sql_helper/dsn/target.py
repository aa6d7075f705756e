"""Puts a connection string, a service and the PG* variables together, in libpq's order."""

import getpass
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sql_helper.dsn import files, syntax, variables
from sql_helper.dsn.options import VARIABLES, in_libpq_terms, settle
from sql_helper.errors import Code, Error

APPLICATION_NAME = "sql-helper"
_CONNECT_SECONDS = 10
_DEFAULT_PORT = 5432
_PORTS = range(1, 65536)
_SOCKET_FOLDERS = "/run/postgresql", "/var/run/postgresql", "/tmp"
SESSION_VARIABLES = {"PGTZ": "TimeZone", "PGDATESTYLE": "DateStyle", "PGGEQO": "geqo"}
TLS_FILES = "sslcert", "sslkey", "sslrootcert", "sslcrl"
_JUMP_HOST = re.compile(
    r"(?:ssh://)?(?P<user>\w[\w.@\\-]*@)?(?P<host>\w[\w.-]*|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?"
)


class Host(NamedTuple):
    name: str
    """A host name, or the folder of a socket."""
    port: int
    address: str
    """What is connected to: `hostaddr` if given, else the name."""

    @property
    def is_socket(self) -> bool:
        return self.address.startswith("/")

    def __str__(self) -> str:
        return f"[{self.address}]:{self.port}" if ":" in self.address else f"{self.address}:{self.port}"


class JumpHost(NamedTuple):
    destination: str
    """As ssh takes it: `[user@]host`, or a name from its configuration."""
    port: int | None

    @classmethod
    def parse(cls, text: str) -> "JumpHost":
        found = _JUMP_HOST.fullmatch(text.strip())
        if not found or (found["port"] and int(found["port"]) not in _PORTS):
            raise ValueError("write it as [user@]host[:port]; keys and other options go in your SSH configuration")
        port = int(found["port"]) if found["port"] else None
        return cls((found["user"] or "") + found["host"].strip("[]"), port)

    def __str__(self) -> str:
        return f"{self.destination}:{self.port}" if self.port else self.destination


@dataclass(frozen=True)
class Target:
    hosts: tuple[Host, ...]
    user: str
    database: str
    options: Mapping[str, str] = field(repr=False)
    """In libpq's terms. Holds the password, if one was given."""
    jump_host: JumpHost | None = None

    @cached_property
    def place(self) -> str:
        """Safe to show."""
        hosts = ", ".join(map(str, self.hosts))
        return f"{hosts} through {self.jump_host}" if self.jump_host else hosts

    @property
    def is_read_only(self) -> bool:
        return "readonly" in self.options

    @property
    def connect_seconds(self) -> float:
        """For each host. Unlike in libpq, there is always a limit."""
        return max(0, int(self.options.get("connect_timeout", 0))) or _CONNECT_SECONDS

    @property
    def application_name(self) -> str:
        return self.options.get("application_name") or self.options.get("fallback_application_name") or APPLICATION_NAME

    @property
    def search_path(self) -> list[str]:
        """As PostgreSQL reads the setting: a name is folded to lower case unless it is in double quotes."""
        names = re.findall(r'"((?:[^"]|"")*)"|([^,\s][^,]*)', self.options.get("search_path", ""))
        return [quoted.replace('""', '"') or bare.strip().lower() for quoted, bare in names]

    @property
    def startup_settings(self) -> dict[str, str]:
        settings = {}
        for variable, name in SESSION_VARIABLES.items():
            if os.environ.get(variable):
                settings[name] = os.environ[variable]
        # Our default name is set later: PgBouncer would leave it on the backend for a client that gives none.
        for key in "options", "application_name":
            if key in self.options:
                settings[key] = self.options[key].strip()
        return settings

    def password(self, host: Host) -> str | None:
        stored = self.options.get("passfile"), host.name, host.port, self.database, self.user
        return self.options.get("password") or files.password(*stored)


def parse(text: str, jump_host: JumpHost | None = None) -> Target:
    variables.check_connection_string(text)
    options = in_libpq_terms(syntax.pairs(text))
    service = options.get("service") or os.environ.get("PGSERVICE")
    if service:
        options = in_libpq_terms(files.service(service)) | options
    for key, name in VARIABLES.items():
        if key not in options:
            variables.check_variable(name)
    from_variables = [(key, os.environ[name]) for key, name in VARIABLES.items() if os.environ.get(name)]
    options = in_libpq_terms(from_variables) | options
    settle(options)
    user = options.get("user") or _login_name()
    if jump_host and "hostaddr" not in options:
        options.setdefault("host", "localhost")  # this machine's sockets say nothing about that one
    hosts = _hosts(options)
    if jump_host and any(host.is_socket for host in hosts):
        advice = "Give the host as the jump host sees it, such as localhost."
        raise Error(Code.INVALID_SETTING, "SQL_HELPER_SSH cannot reach a socket", next_step=advice)
    return Target(hosts, user, options.get("dbname") or user, options, jump_host)


def _hosts(options: Mapping[str, str]) -> tuple[Host, ...]:
    names, ports, addresses = (options.get(key, "").split(",") for key in ("host", "port", "hostaddr"))
    count = max(len(names), len(addresses))
    # One port serves every host, and either of the other lists may be left out.
    if len(ports) == 1:
        ports *= count
    if names == [""]:
        names *= count
    if addresses == [""]:
        addresses *= count
    if not len(names) == len(ports) == len(addresses):
        raise Error(Code.INVALID_SETTING, "the lists of hosts, ports and host addresses differ in length")
    return tuple(map(_host, names, ports, addresses))


def _host(name: str, port: str, address: str) -> Host:
    if port and (not port.isdecimal() or int(port) not in _PORTS):
        raise Error(Code.INVALID_SETTING, "a port must be a number from 1 to 65535")
    if re.fullmatch(r"([\w.-]+|\[.*\]):[0-9]+", name):
        advice = "Give the port by itself. In a TOML file each variable is one value, so write ${HOST}:${PORT}."
        raise Error(Code.INVALID_SETTING, "the host's name has a port in it", next_step=advice)
    number = int(port or _DEFAULT_PORT)
    name = name or address or _default_host(number)
    return Host(name, number, address or name)


def _default_host(port: int) -> str:
    folders = () if sys.platform == "win32" else _SOCKET_FOLDERS
    return next((folder for folder in folders if Path(folder, f".s.PGSQL.{port}").exists()), "localhost")


def _login_name() -> str:
    with suppress(KeyError, OSError):  # a container may run as a user that has no name
        return getpass.getuser()
    return "postgres"
