"""The record of each key and its outcome, kept in the database beside the data."""

import hashlib
import json
from collections.abc import Sequence

from sql_helper.catalog.files import filled, sql_parts
from sql_helper.db.query import Query, own, raise_first_error
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState
from sql_helper.features.writes.migrate import FIRST_VERSION, migrations
from sql_helper.features.writes.outcomes import (
    Busy,
    Claimed,
    Committed,
    Effects,
    KeyNotClaimed,
    Replayed,
    Unfinished,
    WrongLedgerVersion,
)
from sql_helper.results.copy_text import Column
from sql_helper.sql import quote
from sql_helper.sql.guard import schemas_in_path
from sql_helper.sql.refusals import ledger_refusal
from sql_helper.sql.statement import Params

KEPT_BYTES = 1_000_000
KEPT_DAYS = 7
UNDO_DIGEST = "undo"
"""An undo's statements hold old values, and even their hash stays out of the ledger."""

_WARNINGS_ROOM = 8000
# It ends `counts` and is not hashed, since a release that hashed otherwise would take our retries for conflicts.
_BEFORE_SEARCH_PATH = "\nsearch path: "
# A caller's key can have neither a tab nor a line break in it.
_BEFORE_PERSON = "\n"
_BEFORE_UNDONE_KEY = "undo\t"


def request_hash(sql: str, params: Params) -> str:
    """Part of the ledger's format: a change here would turn every retry across an upgrade into a conflict."""
    return hashlib.sha256(json.dumps([sql.strip(), list(params)], separators=(",", ":")).encode()).hexdigest()


def personal_key(key: str, person: str | None) -> str:
    """People who share a role would otherwise replay each other's writes, whenever their models chose the same key."""
    return key + _BEFORE_PERSON + person if person else key


def undo_key(key: str) -> str:
    """That of the undo of the write with this key."""
    return _BEFORE_UNDONE_KEY + key


async def claim(
    session: Session, key: str, digest: str, along_with: Sequence[Query] = (), *, version: int = FIRST_VERSION
) -> Claimed | KeyNotClaimed:
    """Takes the key for this transaction, or says what has it. Waits for a transaction that has it now.

    `version` is the oldest ledger that will do.
    """
    query = _query("claim", key, digest, version, len(migrations()), KEPT_DAYS, undo_key(key))
    while True:
        taken, *others = await session.try_send(query, *along_with)
        match taken.error:
            case Error(code=Code.UNKNOWN_TABLE | Code.UNKNOWN_SCHEMA | Code.UNKNOWN_COLUMN):
                return WrongLedgerVersion(0)
            case Error(sqlstate=SqlState.LOCK_NOT_AVAILABLE | SqlState.SERIALIZATION_FAILURE) as error:
                return Busy(error)
        raise_first_error([taken])
        [entry] = taken.records
        if not version <= entry["version"] <= len(migrations()):
            return WrongLedgerVersion(entry["version"])
        raise_first_error(others)
        claimed = Claimed(key, entry["started_at"], _search_path(entry), entry["is_exposed"], others)
        if entry["is_claimed"]:
            return claimed
        # With no entry, the one that was in the way is newer than the query's snapshot, or has just been removed.
        if entry["request_hash"] is not None:
            return _earlier(entry, claimed, digest)


async def commit(session: Session, claimed: Claimed, committed: Committed, along_with: Sequence[Query] = ()) -> None:
    """Records the outcome and commits, in one flight."""
    effects = committed.effects
    counts, columns, rows = effects.counts, None, None
    if not claimed.is_exposed:
        # Other notices may quote the data, and counts are kept for good.
        counts = "\n".join([counts, *committed.notices.warnings().lines(_WARNINGS_ROOM)])
        columns = json.dumps([[column.name, column.type] for column in effects.columns]) if effects.columns else None
        rows = effects.rows if effects.returned else None
    counts += _BEFORE_SEARCH_PATH + claimed.search_path
    try:
        await session.commit(*along_with, _query("record", claimed.key, counts, effects.returned, columns, rows))
    except Error as error:
        if error.sqlstate == SqlState.DIVISION_BY_ZERO:
            raise ledger_refusal() from None
        raise


async def release(session: Session, key: str) -> None:
    await session.commit(_query("release", key))


async def expire(session: Session) -> None:
    """Erases returned rows that are old or exposed, since they may be personal data."""
    await session.commit(_query("expire", KEPT_DAYS))


def _earlier(entry: Record, claim: Claimed, digest: str) -> Replayed | Unfinished:
    key = claim.key.partition(_BEFORE_PERSON)[0]
    if entry["request_hash"] != digest:
        made_at = entry["committed_at"] or entry["started_at"]
        raise Error(
            Code.KEY_CONFLICT,
            f"key {key!r} belongs to a different write, made at {made_at}; this one was not run",
            next_step="Send a new write with a new idempotency_key. A retry must repeat sql and params exactly.",
        )
    if not entry["committed_at"]:
        return Unfinished(claim)
    counts, has_search_path, search_path = (entry["counts"] or "").partition(_BEFORE_SEARCH_PATH)
    if has_search_path and search_path != _search_path(entry):
        raise Error(
            Code.KEY_CONFLICT,
            f"key {key!r} committed this SQL at {entry['committed_at']} under the search path {search_path}; "
            f"here it is {_search_path(entry)}, so it may mean other tables, and was not run",
            next_step="If this is a retry, the write is done. If it is meant for other tables, use a new key.",
        )
    columns = [Column(name, type_name) for name, type_name in entry["returned_columns"] or ()]
    returned = entry["returned_count"] or 0
    lacks_rows = returned and entry["returned_rows"] is None
    rows = None if lacks_rows else bytes.fromhex(entry["returned_rows"] or "")
    effects = Effects(counts, columns, returned, rows)
    return Replayed(effects, entry["started_at"], entry["committed_at"], entry["has_expired"], entry["undone_at"])


def _search_path(entry: Record) -> str:
    """The setting, and not the schemas that exist, which the write itself may have changed. Spelt in one way."""
    return quote.identifiers(schemas_in_path(entry["search_path"]))


def _query(name: str, *values: object) -> Query:
    parts = sql_parts(__package__, "ledger")
    return own(filled(parts[name], is_exposed=parts["is_exposed"]), *values)
