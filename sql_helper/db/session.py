"""A connection on loan: it puts queries in a transaction, and leaves nothing behind for the next borrower."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from enum import IntEnum, auto

from sql_helper.account import Account
from sql_helper.db import failures
from sql_helper.db.cancel import cancel_by_query
from sql_helper.db.connect import Connection
from sql_helper.db.limits import Limits
from sql_helper.db.pipeline import DISCARD_ALL
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Action, Answer, Mark, Query, Step, clean_up, raise_first_error, set_up
from sql_helper.db.records import Record
from sql_helper.errors import Code, Error

# A connection that does not answer BEGIN in this time is taken for dead.
_BEGIN_SECONDS = 5
# How long past PostgreSQL's own timeout its answer is awaited.
_GRACE_SECONDS = 2
# Most results that are no longer wanted end by themselves in this time, which is cheaper than a cancel request.
_DRAIN_SECONDS = 0.02
_CANCEL_AGAIN_SECONDS = 0.05
_REQUEST_SECONDS = 2
# A cancel request that has had no effect in this time may have been dropped, as RDS Proxy does.
_SECOND_WAY_SECONDS = 0.4
_STOP_SECONDS = 5

_ROLLBACK = Query("ROLLBACK", action=Action.SET_UP)
_COMMIT = Query("COMMIT")
_DISCARD_SEQUENCES = clean_up("DISCARD SEQUENCES")
_DISCARD_TEMP = clean_up("DISCARD TEMP")
SAVEPOINT = set_up("SAVEPOINT sql_helper")
BACK_TO_SAVEPOINT = set_up("ROLLBACK TO sql_helper")
RELEASE_SAVEPOINT = set_up("RELEASE sql_helper")


class Leftovers(IntEnum):
    """What a transaction may leave in its backend, whether it commits or not. Each takes in those before it."""

    NONE = auto()
    SEQUENCE_VALUES = auto()
    TEMPORARY_TABLES = auto()
    SETTINGS_AND_LOCKS = auto()
    ANYTHING = auto()
    """Even DISCARD ALL may not remove it, so the connection is closed too."""


def undone(*queries: Query) -> list[Step]:
    """Steps after which the transaction goes on as if these queries had not run, even if one of them fails."""
    return [SAVEPOINT, *queries, Mark.SYNC, BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT]


class Session:
    """The first query begins a transaction. One that is still open when the session ends is rolled back."""

    def __init__(
        self,
        connection: Connection,
        purpose: Purpose,
        limits: Limits,
        reconnect: Callable[[], Awaitable[Connection]],
        account: Account | None,
    ) -> None:
        self._account = account
        self._use(connection)
        self._purpose = purpose
        self._reconnect: Callable[[], Awaitable[Connection]] | None = reconnect
        self._callers_settings: Sequence[Query] = ()
        self._in_transaction = False
        self._sink_is_full = False
        self._leftovers = Leftovers.NONE
        self.limits = self.profile.tighten(limits)
        self.is_running = False
        """A flight has been sent, and its end has not been read."""
        self.is_reusable = True

    async def send(self, *steps: Step, last: bool = False) -> list[Answer]:
        """One round trip. Gives an answer for each query that is not quiet, and raises the first error.

        With `last`, the ROLLBACK goes out in the same flight.
        """
        answers = await self.try_send(*steps, last=last)
        raise_first_error(answers)
        return answers

    async def try_send(self, *steps: Step, last: bool = False) -> list[Answer]:
        """As `send`, but a query's error is left in its answer."""
        answers = await self._fly([*steps, *self._ending(_ROLLBACK)] if last else steps)
        wanted = []
        has_failed = False
        for answer in answers:
            if not answer.query.is_quiet:
                wanted.append(answer)
            elif answer.error and not has_failed:
                raise answer.error
            has_failed = has_failed or bool(answer.error)
        return wanted

    async def try_each(self, queries: Sequence[Query]) -> list[Answer]:
        """One round trip, with a transaction for each query, so that no failure or lock of one affects the next."""
        steps: list[Step] = []
        for query in queries:
            if steps:
                steps += Mark.SYNC, _ROLLBACK, *self._opening()
            steps.append(query)
        answers = await self.try_send(*steps, last=True)
        self.roll_back()  # if the last one failed
        return answers

    async def try_and_undo(self, *queries: Query) -> list[Answer]:
        """As `try_send`, but the transaction goes on as if they had not run, even if one of them fails."""
        return await self.try_send(*undone(*queries))

    async def fetch(self, query: Query, *, last: bool = False) -> list[Record]:
        [answer] = await self.send(query, last=last)
        return answer.records

    async def commit(self, *queries: Query) -> None:
        """Sends the queries and COMMIT together."""
        answers = await self._fly([*queries, *self._ending(_COMMIT)])
        # A transaction that has failed answers COMMIT with another tag, and with no error.
        if not any(answer.query is _COMMIT and answer.tag == "COMMIT" for answer in answers):
            raise_first_error(answers)
            raise Error(Code.SQL_ERROR, "the transaction had failed, and was rolled back")

    async def run_outside_transaction(self, query: Query, settings: Sequence[Query] = ()) -> Answer:
        """For VACUUM and the like, after `commit`. Behind a pooler, `settings` are left out as our own are."""
        self.is_reusable = False
        steps: list[Step] = [query]
        # Behind a pooler, a setting that outlives a transaction would reach other clients.
        if not self.profile.is_pooled:
            steps[:0] = *self.profile.lasting_settings(self.limits, self.label), *settings, Mark.SYNC
        answers = await self._land(self._pipeline.send(steps), time.monotonic())
        raise_first_error(answers)
        return answers[-1]

    def as_catalog(self, *queries: Query) -> list[Query]:
        """Steps that run our own queries under their own settings, within a caller's transaction."""
        return [SAVEPOINT, *self.profile.catalog_settings(), *queries, BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT]

    def aside(self, query: Query, seconds: float) -> list[Step]:
        """Steps for a catalog query that a caller's statement can do without: it soon gives up, and fails alone."""
        milliseconds = min(round(seconds * 1000), self.limits.statement.milliseconds)
        limits = set_up(f"SET LOCAL statement_timeout = {milliseconds}"), set_up("SET LOCAL lock_timeout = 50")
        return undone(*self.profile.catalog_settings(), *limits, query)

    def begin_with(self, settings: Sequence[Query]) -> None:
        """Call this before the first query. They follow our own settings, in every transaction of this session."""
        self._callers_settings = settings

    def may_leave(self, leftovers: Leftovers) -> None:
        """Call this before sending the statement. The clean-up goes out with the end of the transaction."""
        self._leftovers = max(self._leftovers, leftovers)
        if leftovers is Leftovers.ANYTHING:
            self.is_reusable = False
            self._pipeline.forget_statements()  # it could deallocate them

    def roll_back(self) -> None:
        """Takes no round trip: the answer is read with the next flight's. The next query begins anew."""
        if self._in_transaction:
            self._pipeline.send(self._ending(_ROLLBACK))
            self._in_transaction = False

    async def wind_up(self) -> None:
        """Stops any statement, rolls back, and waits for all that. Leaves the connection idle or closed."""
        is_idle = False
        try:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(_STOP_SECONDS):
                    if self.is_running:
                        await self._stop_statement()
                    self.roll_back()
                    is_idle = await self._pipeline.receive(_STOP_SECONDS)
        finally:
            if not (is_idle and self.is_reusable):
                self._pipeline.close()

    async def _stop_or_give_up(self) -> None:
        try:
            async with asyncio.timeout(_STOP_SECONDS):
                await self._stop_statement()
        except TimeoutError:
            self._pipeline.close()
            raise Error(Code.TIMEOUT, f"PostgreSQL did not stop the statement in {_STOP_SECONDS} s") from None
        self.roll_back()

    async def _stop_statement(self) -> None:
        if not await self._drain(_DRAIN_SECONDS if self._sink_is_full else 0):
            await self._cancel()
        self.is_running = self._sink_is_full = False
        self._in_transaction = self._pipeline.in_transaction

    async def _cancel(self) -> None:
        # A pooler may deliver the request late, to whatever the connection runs next.
        if self.profile.is_pooled:
            self.is_reusable = False
        second_way_starts = time.monotonic() + _SECOND_WAY_SECONDS
        second_way = asyncio.create_task(
            cancel_by_query(self.connection, self.label, after_seconds=_SECOND_WAY_SECONDS)
        )
        try:
            # PostgreSQL ignores a cancel request that comes between two statements, so it may take several.
            has_stopped = False
            while not has_stopped:
                if not await self.connection.request_cancel(_REQUEST_SECONDS):
                    self.is_reusable = False  # it may yet arrive
                has_stopped = await self._drain(_CANCEL_AGAIN_SECONDS)
            if self.is_reusable and time.monotonic() > second_way_starts:
                await second_way  # so that it cannot hit the next statement
        except Error:
            await second_way  # behind a proxy, the statement can outlive our connection
            raise
        finally:
            second_way.cancel()

    async def _drain(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._pipeline.receive(_STOP_SECONDS, drop_rows=True)
        return False

    async def _fly(self, steps: Sequence[Step]) -> list[Answer]:
        if self._sink_is_full:
            await self._stop_or_give_up()
        started = time.monotonic()
        if self._in_transaction:
            return await self._land(self._pipeline.send(steps), started)
        reconnect, self._reconnect = self._reconnect, None
        # The flush brings BEGIN's answer at once, which tells a slow statement from a dead connection.
        answers = self._pipeline.send([*self._opening(), Mark.FLUSH, *steps])
        self.is_running = True
        try:
            await self._pipeline.receive(_BEGIN_SECONDS, until=answers[0])
        except Error:
            if not reconnect:
                raise
            # It died while it was idle. A flight that begins a transaction can safely be sent again.
            self.is_running = False
            self._use(await reconnect())
            return await self._fly(steps)
        return await self._land(answers, started)

    async def _land(self, answers: list[Answer], started: float) -> list[Answer]:
        limit = self.limits.statement
        self.is_running = True
        try:
            is_all_answered = await self._pipeline.receive(limit.seconds + _GRACE_SECONDS)
        except failures.Silence as silence:
            silence.detail = f"It should have stopped the statement at the limit set by {limit.source}."
            raise
        self.is_running = self._sink_is_full = not is_all_answered
        self._in_transaction = self._pipeline.in_transaction
        for answer in answers:
            if answer.error:
                failures.name_the_limit(answer.error, self.limits, time.monotonic() - started)
        return answers

    def _opening(self) -> list[Query]:
        return [*self.profile.opening(self._purpose, self.limits, self.label), *self._callers_settings]

    def _ending(self, last_word: Query) -> list[Query]:
        """With no Sync before the clean-up, a pooler cannot hand the backend to another client first."""
        if self._leftovers is Leftovers.NONE:
            return [last_word]
        if self._leftovers is Leftovers.SEQUENCE_VALUES:
            return [last_word, _DISCARD_SEQUENCES]
        if self._leftovers is Leftovers.TEMPORARY_TABLES:
            return [last_word, _DISCARD_SEQUENCES, _DISCARD_TEMP]
        return [last_word, DISCARD_ALL, *self.profile.restoring()]

    def _use(self, connection: Connection) -> None:
        self.connection = connection
        self.profile = connection.profile
        self.label = connection.profile.label(self._account)
        self._pipeline = connection.pipeline
