"""Statements that cannot run in a transaction, such as VACUUM and CREATE INDEX CONCURRENTLY.

No key can commit together with them, so the key is claimed first and the outcome recorded afterwards.
"""

import asyncio
import hashlib
from contextlib import suppress

from sql_helper.db.profile import Purpose
from sql_helper.db.query import Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes import ledger
from sql_helper.features.writes.group import keep_timeouts
from sql_helper.features.writes.outcomes import Claimed, Committed, Effects, Unfinished
from sql_helper.features.writes.request import Request
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job
from sql_helper.sql import mentions
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.writes import Write

_POLL_SECONDS = 0.25
# Between the claim and the statement, and between that and the record, a live run shows nowhere.
_GAP_POLLS = 8
_SKIPPED = "warning: its timeouts were skipped, since outside a transaction they would reach the pooler's other clients"
_RUNNING = "SELECT FROM pg_catalog.pg_stat_activity WHERE state = 'active' AND query ^@ $1"
_INVALID_INDEXES = """
SELECT i.indexrelid::regclass::text
FROM pg_catalog.pg_index i, pg_catalog.pg_class x, pg_catalog.pg_class t
WHERE NOT i.indisvalid AND x.oid = i.indexrelid AND x.relkind = 'i' AND t.oid = i.indrelid
  AND (t.relname = ANY ($1) OR pg_catalog.regexp_replace(x.relname, '_cc(new|old)[0-9]*$', '') = ANY ($1))
"""


async def run(job: Job, request: Request, statement: Write) -> Committed | None:
    """None if another call took the key meanwhile."""
    is_claimed = has_run = False
    try:
        async with borrow(job, Purpose.LEDGER, request.limits) as session:
            settings = _settings_before(statement, request, session)
            claim = await ledger.claim(session, request.key, request.digest)
            if not isinstance(claim, Claimed):
                return None
            is_claimed = True
            await session.commit()
            answer = await session.run_outside_transaction(Query(f"{_mark(request)} {statement.binding.sql}"), settings)
            has_run = True
            job.refuse_to_stop()
            lines = [answer.tag, _SKIPPED] if settings and session.profile.is_pooled else [answer.tag]
            # IF NOT EXISTS succeeds over an index that an earlier attempt left invalid.
            invalid = await _invalid_indexes(session, request)
            if invalid:
                lines.append(f"warning: {invalid}")
            committed = Committed(Effects("\n".join(lines)), answer.notices)
            await ledger.commit(session, claim, committed)
            return committed
    except asyncio.CancelledError:
        if not is_claimed:
            raise
        # It ends here all the same, but "rolled back" would be untrue.
        raise await _interrupted(job, request, "it was cancelled") from None
    except Error as error:
        if not is_claimed:
            raise
        if has_run or error.code in (Code.CONNECTION_FAILED, Code.CANCELLED, Code.TIMEOUT):
            raise await _interrupted(job, request, error.message) from None
        async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
            await ledger.release(session, request.key)
        error.next_step = await _left_behind(job, request) or error.next_step
        raise


def _settings_before(statement: Write, request: Request, session: Session) -> list[Query]:
    """The script's SETs. They last for the session, whose connection is closed afterwards."""
    queries = []
    for write in request.writes[: request.writes.index(statement)]:
        assert isinstance(write.command, SetVariable)
        if session.profile.is_pooled and not write.command.name.endswith("_timeout"):
            raise Error(
                Code.WRITE_NOT_ALLOWED,
                "outside a transaction this setting would reach the pooler's other clients",
                place=write.statement.place(),
                next_step="Leave it out, and give each name its schema. Or connect to PostgreSQL directly.",
            )
        queries.append(Query(f"SET {write.command.assignment}"))
    return [*queries, keep_timeouts(session.limits, is_local=False)] if queries else []


async def wait_for_end(job: Job, request: Request) -> None:
    """For a key that was claimed and has no outcome. Returns when that has changed, and raises if it never will."""
    polls_unseen = 0
    while True:
        async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
            claim = await ledger.claim(session, request.key, request.digest)
            if not isinstance(claim, Unfinished):
                return
            is_running = await session.fetch(own(_RUNNING, _mark(request)))
        polls_unseen = 0 if is_running else polls_unseen + 1
        if polls_unseen == _GAP_POLLS:
            raise await _interrupted(
                job, request, f"it started at {claim.claim.transaction_start} and has no recorded end"
            )
        job.waits_for = "the first call with this key"
        await asyncio.sleep(_POLL_SECONDS)


def _mark(request: Request) -> str:
    """A comment by which another process can find the statement in pg_stat_activity."""
    return f"/* sql-helper {hashlib.sha256(request.id.encode()).hexdigest()[:16]} */"


async def _interrupted(job: Job, request: Request, cause: str) -> Error:
    return Error(
        Code.INTERRUPTED,
        f"this statement runs outside a transaction and was interrupted, so it may be partly or wholly done: {cause}",
        detail=await _left_behind(job, request),
        next_step="This key will not run it again. Check what it did, then use a new idempotency_key if need be.",
    )


async def _left_behind(job: Job, request: Request) -> str | None:
    with suppress(Error):
        async with borrow(job, Purpose.CATALOG, job.database.limits()) as session:
            return await _invalid_indexes(session, request)
    return None


async def _invalid_indexes(session: Session, request: Request) -> str | None:
    names = mentions.names_in(request.sql)
    drops = [f"DROP INDEX CONCURRENTLY {name};" for (name,) in await session.fetch(own(_INVALID_INDEXES, names))]
    if not drops:
        return None
    return f"An invalid index is left behind, which slows writes and serves no query. Remove it: {' '.join(drops)}"
