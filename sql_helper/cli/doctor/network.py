"""Checks the way to a database: its names, and whether what travels there is protected."""

import asyncio
import socket
from ipaddress import ip_address
from itertools import chain
from typing import NamedTuple

from sql_helper.cli.doctor.diagnostic import Diagnostic, Level, ok, warn
from sql_helper.dsn import Host, Target

_VERIFY = "Add sslmode=verify-full to the URL, with sslrootcert=FILE for the server's CA or sslrootcert=system."


class Route(NamedTuple):
    findings: list[Diagnostic]
    exists: bool
    remote: bool


async def resolve(target: Target) -> Route:
    if target.jump_host:
        # Names are the jump host's to resolve, and ssh protects the way only that far.
        goes_further = any(host.address not in ("localhost", "127.0.0.1", "::1") for host in target.hosts)
        return Route([], exists=True, remote=goes_further)
    named = [host for host in target.hosts if not host.is_socket]
    found = await asyncio.gather(*(_addresses(host, target.connect_seconds) for host in named))
    exists = any(found) or len(named) < len(target.hosts)
    findings = []
    for host, addresses in zip(named, found, strict=True):
        if addresses:
            findings.append(ok("name resolution", f"{host.address} is {', '.join(addresses)}"))
        else:
            level = Level.WARN if exists else Level.FAIL
            fix = "Check its spelling, and any VPN that it needs."
            findings.append(Diagnostic(level, "name resolution", f"cannot resolve the host name {host.address}", fix))
    remote = any(not ip_address(address).is_loopback for address in chain.from_iterable(found))
    return Route(findings, exists, remote)


def encryption(sslmode: str, version: str | None, *, remote: bool, pooled: bool) -> Diagnostic:
    """`version` is of the TLS that PostgreSQL sees, which behind a pooler is the pooler's own."""
    version = None if pooled else version
    if not version and sslmode not in ("require", "verify-ca", "verify-full"):
        if not remote:
            return ok("TLS", "not needed, as the connection crosses no network in clear")
        state = "may not be encrypted, as sslmode does not demand it" if pooled else "is not encrypted"
        return warn("TLS", f"the connection to another machine {state}", _VERIFY)
    text = f"sslmode={sslmode}" + (f", {version}" if version else "")
    if remote and not sslmode.startswith("verify"):
        return warn("TLS", f"{text}: encrypted, but the server's name is not verified", _VERIFY)
    return ok("TLS", text)


async def _addresses(host: Host, seconds: float) -> list[str]:
    lookup = asyncio.get_running_loop().getaddrinfo(host.address, host.port, type=socket.SOCK_STREAM)
    try:
        found = await asyncio.wait_for(lookup, seconds)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(socket_address[0]) for *_, socket_address in found))
