"""Makes a write happen once: claims the key, runs the script and records its outcome, all in one transaction."""

import asyncio
import random
import time
from contextlib import suppress

from sql_helper.db.profile import Purpose
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState, Unconfirmed
from sql_helper.features.writes import ledger, outside, previews, replies
from sql_helper.features.writes.consent import Consent
from sql_helper.features.writes.memory import Findings, WriteMemory
from sql_helper.features.writes.migrate import FIRST_VERSION, READ_ONLY, migrate
from sql_helper.features.writes.outcomes import (
    Attempt,
    Busy,
    Claimed,
    Committed,
    Conflict,
    FoundMore,
    LostAtCommit,
    NeedsNoTransaction,
    Replayed,
    Unfinished,
    WrongLedgerVersion,
)
from sql_helper.features.writes.request import Origin, Request
from sql_helper.features.writes.script import Inspection, Script
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job, Outcome
from sql_helper.jobs.schema import with_advice

_FIND_OUT_SECONDS = 10
_ASK_AGAIN_SECONDS = 0.25
_MOST_RESTARTS = 8
_FIRST_PAUSE_SECONDS = 0.002
_RETRY = "Send the same call again, with the same key: it cannot be applied twice."


class Restarts:
    """Spaces out the attempts at one transaction, and bounds their number."""

    def __init__(self) -> None:
        self._made = 0

    async def pause(self, if_too_many: Error) -> None:
        self._made += 1
        if self._made > _MOST_RESTARTS:
            raise if_too_many
        # At random, so that rivals do not meet again.
        await asyncio.sleep(random.uniform(0, _FIRST_PAUSE_SECONDS * 2**self._made))


class Writer:
    def __init__(self, job: Job, request: Request, findings: Findings, inspect: Inspection | None = None) -> None:
        self._job = job
        self._request = request
        self._findings = findings
        self._inspect = inspect
        self._consent = Consent(request, findings)
        self._restarts = Restarts()
        self.script = self._new_script()
        """That of the latest attempt."""

    async def write_once(self) -> Committed | Replayed:
        """Makes attempts until this call or an earlier one has committed."""
        job, request = self._job, self._request
        set_up = LedgerSetUp(job, FIRST_VERSION)
        while True:
            match await self._attempt():
                case Committed() | Replayed() as outcome:
                    return outcome
                case LostAtCommit() as lost:
                    return await _find_out(job, request, lost)
                case Busy(error):
                    raise_if_waited_too_long(job, error)
                case FoundMore():
                    await self._restart(_keeps_changing())
                case Conflict(error):
                    await self._restart(error)
                case WrongLedgerVersion(version):
                    await set_up.run(version)
                case NeedsNoTransaction(statement):
                    committed = await outside.run(job, request, statement)
                    if committed:
                        return committed
                case Unfinished() if request.could_be_batched:
                    message = "this key began the write in batches, and they are not finished"
                    raise Error(Code.INTERRUPTED, message, next_step="Send it with batch_rows, and it carries on.")
                case Unfinished():
                    await outside.wait_for_end(job, request)

    async def try_out(self) -> Outcome:
        job, request = self._job, self._request
        while True:
            script = self.script
            try:
                async with borrow(job, Purpose.WRITE, request.limits) as session:
                    await script.open_alone(session)
                    forecast = await previews.of_first_statement(session, request, script)
                    if await self._run_script(session):
                        preview = await previews.of_every_statement(request, script, forecast)
                        return await replies.tried_out(job, request, script.tally, self._consent, preview)
            except Error as error:
                raise await explain(job, request, script, error) from None
            await self._restart(_keeps_changing())

    def close(self) -> None:
        self.script.recorder.close()

    async def _attempt(self) -> Attempt:
        """A plain write is three flights: the claim, the statements, and the record with COMMIT."""
        job, request, script = self._job, self._request, self.script
        try:
            async with borrow(job, Purpose.WRITE, request.limits) as session:
                claim = await ledger.claim(session, request.key, request.digest, script.opening_queries(session))
                if not isinstance(claim, Claimed):
                    return claim
                script.take_opening_answers(claim.other_answers)
                if not await self._run_script(session):
                    return FoundMore()
                committed = Committed(await script.tally.effects(), script.tally.notices)
                return await _commit(job, session, claim, committed)
        except Error as error:
            if error.sqlstate == SqlState.ACTIVE_SQL_TRANSACTION and request.lone_statement:
                self.script = self._new_script()
                return NeedsNoTransaction(request.lone_statement)
            # What cannot be seen may have done something that a rollback does not undo.
            if error.sqlstate == SqlState.SERIALIZATION_FAILURE and not script.has_run_unseen_code:
                return Conflict(error)
            raise await explain(job, request, script, error) from None

    async def _run_script(self, session: Session) -> bool:
        try:
            return await self.script.run(session, self._inspect)
        except Unconfirmed as unconfirmed:
            await previews.add_to_question(unconfirmed, session, self._request, self.script)
            raise

    async def _restart(self, if_too_many: Error) -> None:
        self._job.discard_rows()
        self.close()
        self.script = self._new_script()
        await self._restarts.pause(if_too_many)

    def _new_script(self) -> Script:
        return Script(self._job, self._request, self._consent, self._findings)


class LedgerSetUp:
    """Creates or upgrades the ledger, at most once in a call."""

    def __init__(self, job: Job, wanted_version: int) -> None:
        self._job = job
        self._wanted = wanted_version
        self._has_run = False

    async def run(self, found_version: int) -> None:
        if self._has_run:
            raise Error(Code.LEDGER_ERROR, "the tables in schema sql_helper have been altered")
        self._has_run = True
        job = self._job
        async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
            await migrate(session, found_version, self._wanted)
        if not found_version:
            job.database.memory(WriteMemory).put_off_expiry()  # a new ledger has nothing old


def raise_if_waited_too_long(job: Job, error: Error) -> None:
    if time.monotonic() - job.started > job.database.settings.long_query_timeout_seconds:
        raise error


async def _commit(job: Job, session: Session, claim: Claimed, committed: Committed) -> Committed | LostAtCommit:
    job.refuse_to_stop()
    try:
        await ledger.commit(session, claim, committed)
    except Error as error:
        if error.code is Code.CONNECTION_FAILED:
            return LostAtCommit(committed, claim.transaction_start)
        job.is_committing = False
        raise
    return committed


def _keeps_changing() -> Error:
    message = "rolled back: it destroys something else each time that it is run, so nobody can be told what"
    return Error(Code.WRITE_NOT_ALLOWED, message, next_step="Write out the statements that it runs.")


async def _find_out(job: Job, request: Request, lost: LostAtCommit) -> Committed | Replayed:
    """Claiming the key again waits for the lost transaction's fate, and then shows it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_FIND_OUT_SECONDS):
            while True:
                match await _claim_if_reachable(job, request):
                    case Replayed() as earlier:
                        return lost.if_committed if earlier.transaction_start == lost.transaction_start else earlier
                    case Claimed():
                        message = (
                            "the connection was lost at COMMIT, and the ledger shows that the write did not commit"
                        )
                        raise Error(Code.CONNECTION_FAILED, message, next_step=_RETRY)
                await asyncio.sleep(_ASK_AGAIN_SECONDS)
    message = "the connection was lost at COMMIT and the ledger cannot be read, so the outcome is unknown"
    raise Error(Code.OUTCOME_UNKNOWN, message, next_step=f"The same key is safe to retry. {_RETRY}")


async def _claim_if_reachable(job: Job, request: Request) -> object:
    try:
        async with borrow(job, Purpose.LEDGER, job.database.limits()) as session:
            return await ledger.claim(session, request.key, request.digest)
    except Error as error:
        if error.code is Code.KEY_CONFLICT:
            raise
        return None


async def explain(job: Job, request: Request, script: Script, error: Error) -> Error:
    if isinstance(error, Unconfirmed):
        return error
    if error.sqlstate == SqlState.ACTIVE_SQL_TRANSACTION:
        error.next_step = "It cannot be rolled back, so send it alone, without dry_run. Only SETs may come with it."
    elif error.code is Code.NOT_READ_ONLY:
        error.next_step = READ_ONLY
    elif error.code in (Code.CONNECTION_FAILED, Code.TIMEOUT) and script.has_started:
        error.next_step = "Nothing was changed and the key is still free. Send the same call again, or a smaller write."
    if not script.at_fault or request.origin is Origin.UNDO:
        return error
    if len(request.writes) > 1 and error.position is None:
        error.position = 0  # which shows the statement
    return await with_advice(job, error, script.at_fault.statement)
