"""The record of each key and its outcome, kept in the database beside the data."""

import hashlib
import json
from dataclasses import dataclass, field

from sql_helper.catalog.queries import query
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes.migrate import migrations
from sql_helper.results.copy_text import Column
from sql_helper.sql.statement import Params
from sql_helper.sql.writes import untouchable

KEPT_BYTES = 1_000_000
KEPT_DAYS = 7

_MINE = "role_name = current_user AND idempotency_key = $1"
_IN_UTC = "pg_catalog.to_char({} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US') || ' UTC'"
_OLD = f"committed_at < pg_catalog.now() - interval '{KEPT_DAYS} days'"


class NeedsMigration(Exception):
    pass


@dataclass
class Entry:
    """What a write did."""

    counts: str = ""
    columns: list[Column] = field(default_factory=list)
    returned: int = 0
    rows: bytes | None = b""
    """The first of the returned rows as COPY text, or None once they have expired."""
    committed_at: str | None = None
    started_at: str = ""


def request_hash(sql: str, params: Params) -> str:
    """Part of the ledger's format: a change here would turn every retry across an upgrade into a conflict."""
    return hashlib.sha256(json.dumps([sql.strip(), list(params)], separators=(",", ":")).encode()).hexdigest()


async def claim(session: Session, key: str, request: str) -> Entry | None:
    """Takes the key for this transaction, or gives the write that has it. Waits for one that is under way."""
    while True:
        try:
            [(version, claimed, _)] = await session.fetch(query(__package__, "claim"), key, request, len(migrations()))
        except Error as error:
            if error.code in (Code.UNKNOWN_TABLE, Code.UNKNOWN_SCHEMA, Code.UNKNOWN_COLUMN):
                raise NeedsMigration from None
            raise
        if version != len(migrations()):
            raise NeedsMigration
        if claimed or (entry := await _read(session, key, request)):
            return None if claimed else entry


async def record(session: Session, key: str, entry: Entry) -> None:
    columns = json.dumps([column[:2] for column in entry.columns]) if entry.columns else None
    rows = await session.fetch(
        "UPDATE sql_helper.write_ledger SET committed_at = pg_catalog.clock_timestamp(), counts = $2, "
        f"returned_count = $3, returned_columns = $4, returned_rows = $5 WHERE {_MINE} "
        f"RETURNING {_IN_UTC.format('committed_at')}",
        *(key, entry.counts, entry.returned, columns, entry.rows if entry.returned else None),
    )
    if not rows:
        raise untouchable()
    entry.committed_at = rows[0][0]


async def release(session: Session, key: str) -> None:
    await session.fetch(f"DELETE FROM sql_helper.write_ledger WHERE {_MINE} AND committed_at IS NULL", key)


async def expire(session: Session) -> None:
    """Erases old returned rows, which may be personal data."""
    await session.execute(
        "UPDATE sql_helper.write_ledger SET returned_rows = NULL WHERE ctid = ANY (ARRAY("
        f"SELECT ctid FROM sql_helper.write_ledger WHERE returned_rows IS NOT NULL AND {_OLD} FOR UPDATE SKIP LOCKED))"
    )


async def _read(session: Session, key: str, request: str) -> Entry | None:
    found = await session.fetch(
        f"SELECT request_hash, counts, returned_columns, returned_count, CASE WHEN NOT {_OLD} THEN returned_rows END, "
        f"{_IN_UTC.format('committed_at')}, {_IN_UTC.format('started_at')} FROM sql_helper.write_ledger WHERE {_MINE}",
        key,
    )
    if not found:
        return None
    its_request, counts, columns, returned, rows, committed_at, started_at = found[0]
    if its_request != request:
        raise Error(
            Code.KEY_CONFLICT,
            f"key {key!r} belongs to a different write, made at {committed_at or started_at}; this one was not run",
            next_step="Send a new write with a new idempotency_key. A retry must repeat sql and params exactly.",
        )
    named = [Column(*column) for column in json.loads(columns or "[]")]
    return Entry(counts or "", named, returned or 0, rows if returned else b"", committed_at, started_at)
