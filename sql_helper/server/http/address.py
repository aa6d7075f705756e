"""The address to serve on: reading it from the command line, and listening there."""

import errno
import ipaddress
import re
import socket
from dataclasses import dataclass

from sql_helper.errors import Code, Error
from sql_helper.text.system import socket_fault

_FORM = re.compile(r"(?:(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:/\[\]]*)):)?(?P<port>[0-9]{1,5})")
_ADVICE = {
    errno.EADDRINUSE: "Stop the program that has this port, or give --http another.",
    errno.EACCES: "Give --http a port above 1023.",
}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse(text: str) -> Address:
    found = _FORM.fullmatch(text.strip())
    if not found or int(found["port"]) > 65535:
        # Not echoed: with the port forgotten, this is the database's URL and its password.
        advice = "Write it like 8000, 0.0.0.0:8000 or [::1]:8000."
        raise Error(Code.INVALID_SETTING, "--http takes [HOST:]PORT", next_step=advice)
    return Address(found["v6"] or found["name"] or "127.0.0.1", int(found["port"]))


def listen(address: Address) -> socket.socket:
    try:
        choices = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        family, _, _, _, where = min(choices, key=lambda choice: choice[0] != socket.AF_INET)
        both_families = address.host == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(where, family=family, dualstack_ipv6=both_families)
    except (socket.gaierror, UnicodeError):
        raise _cannot_listen(address, "the name does not resolve") from None
    except OSError as failure:
        raise _cannot_listen(address, socket_fault(failure), _ADVICE.get(failure.errno or 0)) from None
    # Connections inherit this. Without it a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _cannot_listen(address: Address, why: str, advice: str | None = None) -> Error:
    advice = advice or "Give --http an address of this machine, or 0.0.0.0 for all of them."
    return Error(Code.INVALID_SETTING, f"cannot listen on {address}: {why}", next_step=advice)
