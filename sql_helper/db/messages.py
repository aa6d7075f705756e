"""The messages of PostgreSQL's protocol that we write, and the bodies of those that we read.

Values travel as text both ways, so PostgreSQL alone decides what they mean and how they look.
"""

import struct
from collections.abc import Sequence

from sql_helper.caching import cached
from sql_helper.results.copy_text import Column

# The first byte of a message from PostgreSQL.
PARSED = ord("1")
BOUND = ord("2")
PARAMETER_TYPES = ord("t")
COLUMNS = ord("T")
NO_COLUMNS = ord("n")
DATA_ROW = ord("D")
COPY_DATA = ord("d")
COMPLETE = ord("C")
ERROR = ord("E")
NOTICE = ord("N")
READY = ord("Z")

HEADER = struct.Struct("!BI")
"""A message's kind and length. The length counts its own four bytes, but not the kind."""
INT16 = struct.Struct("!H")
INT32 = struct.Struct("!i")

_COLUMN_FACTS = struct.Struct("!6xI2xi2x")  # of which only the type's oid and modifier are wanted
_ALL_AS_TEXT = INT16.pack(0)
_NULL = INT32.pack(-1)


def _message(kind: str, body: bytes = b"") -> bytes:
    return HEADER.pack(ord(kind), len(body) + 4) + body


DESCRIBE_STATEMENT = _message("D", b"S\0")
DESCRIBE_PORTAL = _message("D", b"P\0")
# With no limit on rows, since any limit turns parallel plans off.
EXECUTE = _message("E", b"\0" + INT32.pack(0))
FLUSH = _message("H")
SYNC = _message("S")
TERMINATE = _message("X")


def simple_query(sql: str) -> bytes:
    return _message("Q", sql.encode() + b"\0")


def parse(name: str, sql: str, types: Sequence[int] = ()) -> bytes:
    """PostgreSQL infers the type of each parameter that has 0, or nothing, in `types`."""
    return _message("P", f"{name}\0{sql}\0".encode() + struct.pack(f"!H{len(types)}I", len(types), *types))


def close(name: str) -> bytes:
    """It is no error if there is no such statement."""
    return _message("C", f"S{name}\0".encode())


def bind(name: str, values: Sequence[str | None]) -> bytes:
    parts = [f"\0{name}\0".encode(), _ALL_AS_TEXT, INT16.pack(len(values))]
    for value in values:
        if value is None:
            parts.append(_NULL)
        else:
            data = value.encode()
            parts += INT32.pack(len(data)), data
    parts.append(_ALL_AS_TEXT)
    return _message("B", b"".join(parts))


@cached(64)
def columns(body: bytes) -> tuple[Column, ...]:
    """Their types have an oid, and no name yet."""
    found = []
    start = INT16.size
    while start < len(body):
        end = body.index(0, start)
        oid, modifier = _COLUMN_FACTS.unpack_from(body, end + 1)
        found.append(Column(body[start:end].decode(errors="replace"), "", oid, modifier))
        start = end + 1 + _COLUMN_FACTS.size
    return tuple(found)


def parameter_types(body: bytes) -> list[int]:
    return [oid for (oid,) in struct.iter_unpack("!I", body[INT16.size :])]


def fields(body: bytes) -> dict[str, str]:
    """The parts of an error or a notice, by their one-letter codes."""
    return {part[0]: part[1:] for part in body.decode(errors="replace").split("\0") if part}
