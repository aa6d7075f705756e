"""The record of each key and its outcome, kept in the database beside the data."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.catalog.files import sql_parts
from sql_helper.db.query import Answer, Query, own, raise_first_error
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState
from sql_helper.features.writes.migrate import migrations
from sql_helper.features.writes.outcomes import (
    Busy,
    Committed,
    Effects,
    KeyNotClaimed,
    Replayed,
    StartedOutside,
    WrongLedgerVersion,
)
from sql_helper.results.copy_text import Column
from sql_helper.sql.statement import Params
from sql_helper.sql.writes import ledger_refusal

KEPT_BYTES = 1_000_000
KEPT_DAYS = 7

_WARNINGS_ROOM = 8000


@dataclass(frozen=True)
class Claimed:
    """This transaction has the key."""

    transaction_start: str
    other_answers: Sequence[Answer]


def request_hash(sql: str, params: Params) -> str:
    """Part of the ledger's format: a change here would turn every retry across an upgrade into a conflict."""
    return hashlib.sha256(json.dumps([sql.strip(), list(params)], separators=(",", ":")).encode()).hexdigest()


async def claim(session: Session, key: str, digest: str, along_with: Sequence[Query] = ()) -> Claimed | KeyNotClaimed:
    """Takes the key for this transaction, or says what has it. Waits for a transaction that has it now."""
    while True:
        taking = _query("claim", key, digest, len(migrations()))
        taken, read, *others = await session.try_send(taking, _query("read", key, KEPT_DAYS), *along_with)
        match read.error:  # which is also that of the claim, if the claim failed
            case Error(code=Code.UNKNOWN_TABLE | Code.UNKNOWN_SCHEMA | Code.UNKNOWN_COLUMN):
                return WrongLedgerVersion(0)
            case Error(sqlstate=SqlState.LOCK_NOT_AVAILABLE) as timeout:
                return Busy(timeout)
        raise_first_error([taken, read, *others])
        [outcome] = taken.records
        if outcome["version"] != len(migrations()):
            return WrongLedgerVersion(outcome["version"])
        # With no entry, the one that was in the way has just been removed.
        for entry in read.records:
            return Claimed(entry["started_at"], others) if outcome["is_claimed"] else _earlier(entry, key, digest)


async def commit(session: Session, key: str, committed: Committed) -> None:
    """Records the outcome and commits, in one flight."""
    effects = committed.effects
    # Other notices may quote the data, and counts are kept for good.
    counts = "\n".join([effects.counts, *committed.notices.warnings().lines(_WARNINGS_ROOM)])
    columns = json.dumps([[column.name, column.type] for column in effects.columns]) if effects.columns else None
    rows = effects.rows if effects.returned else None
    try:
        await session.commit(_query("record", key, counts, effects.returned, columns, rows))
    except Error as error:
        if error.sqlstate == SqlState.DIVISION_BY_ZERO:
            raise ledger_refusal() from None
        raise


async def release(session: Session, key: str) -> None:
    await session.commit(_query("release", key))


async def expire(session: Session) -> None:
    """Erases old returned rows, which may be personal data."""
    await session.commit(_query("expire", KEPT_DAYS))


def _earlier(entry: Record, key: str, digest: str) -> Replayed | StartedOutside:
    if entry["request_hash"] != digest:
        made_at = entry["committed_at"] or entry["started_at"]
        raise Error(
            Code.KEY_CONFLICT,
            f"key {key!r} belongs to a different write, made at {made_at}; this one was not run",
            next_step="Send a new write with a new idempotency_key. A retry must repeat sql and params exactly.",
        )
    if not entry["committed_at"]:
        return StartedOutside(entry["started_at"])
    columns = [Column(name, type_name) for name, type_name in entry["returned_columns"] or ()]
    returned = entry["returned_count"] or 0
    has_expired = returned and entry["returned_rows"] is None
    rows = None if has_expired else bytes.fromhex(entry["returned_rows"] or "")
    return Replayed(Effects(entry["counts"] or "", columns, returned, rows), entry["started_at"], entry["committed_at"])


def _query(name: str, *values: object) -> Query:
    return own(sql_parts(__package__, "ledger")[name], *values)
