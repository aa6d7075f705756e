"""The one path by which a caller's read reaches PostgreSQL. Three things keep it from having a side effect:

1. `sql/reads.py` has checked that it is one statement, and a query. `sql/local_settings.py` limits its SETs.
2. `sql/guard.py` judges all that its names lead to, on facts that `jobs/verdicts.py` keeps fresh.
3. Its transaction is read-only (`db/profile.py`) and is rolled back.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from sql_helper.catalog.type_names import TypeNames
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Action, Answer, Query, Sink, Step, set_up
from sql_helper.db.session import Session
from sql_helper.errors import Error
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import Job
from sql_helper.jobs.own_settings import adopt_settings, tuning
from sql_helper.jobs.schema import with_advice
from sql_helper.jobs.spool import Quota
from sql_helper.jobs.verdicts import CachedPass, leftovers_of
from sql_helper.results.copy_text import Column
from sql_helper.results.page import KeptRows
from sql_helper.sql import local_settings
from sql_helper.sql.binding import Binding, bind
from sql_helper.sql.guard import Verdict
from sql_helper.sql.reads import Read

T = TypeVar("T")
Steps = Callable[[Binding], Sequence[Step]]

_LONG_SQL = 10_000
_MOST_LOOK_UPS = 3
# pg_stat_statements keeps each distinct COPY with its literals. Only a superuser may turn that off.
_KEEP_OUT_OF_STATISTICS = set_up("""
    SELECT pg_catalog.set_config('pg_stat_statements.track_utility', 'off', true)
    WHERE pg_catalog.current_setting('is_superuser')::bool
      AND pg_catalog.current_setting('pg_stat_statements.track_utility', true) = 'on'
""")


class Rider(Protocol):
    """Has queries of its own go out ahead of a read, in the same flight. Their failure must not be the read's."""

    def steps(self, session: Session, verdict: Verdict) -> Sequence[Step]: ...

    def take(self, answers: Sequence[Answer]) -> None: ...


@dataclass(frozen=True)
class Sent:
    """A read that the guard has passed, and that PostgreSQL has answered."""

    binding: Binding
    answers: Sequence[Answer]
    columns: Sequence[Column]


async def run_read(
    job: Job,
    read: Read,
    limits: Limits,
    quota: Quota,
    rider: Rider,
    *,
    settings: Sequence[Query] = (),
    is_bulk: bool = False,
) -> KeptRows:
    """Runs a read into the job's spool.

    `settings` are `set_up` queries, which give no answer. `is_bulk` says that a great many of its rows will be shown at once.
    """
    spool = job.new_spool(quota)

    def steps(binding: Binding) -> list[Step]:
        if is_bulk and read.can_be_wrapped and not binding.values:
            return [*settings, describing(binding), *copying(binding.sql, spool)]
        return [*settings, running(binding, spool)]

    try:
        async with borrow(job, Purpose.READ, limits) as session:
            sent = await send_read(job.database, session, read, steps, last=True, rider=rider)
    except Error as error:
        raise await with_advice(job, error, read.statement) from None
    await spool.seal()
    notices = sent.answers[-1].notices.lines(job.database.settings.max_reply_bytes)
    return KeptRows(sent.columns, spool.rows, spool.left_out, after=notices)


async def send_read(
    database: Database, session: Session, read: Read, steps: Steps, *, last: bool, rider: Rider | None = None
) -> Sent:
    """Has the guard judge a read, then sends `steps`, whose first answer must be to the caller's own text.

    With names that the guard knows, all this is one round trip: BEGIN, the settings, the test of the guard's facts,
    the steps and, if they are the `last`, ROLLBACK.
    """
    local_settings.check(read.statement.settings, database.settings.allow_settings)
    adopt_settings(session, read.statement.settings)
    sender = _GuardedSender(database, session, read, steps, last, rider)
    binding = bind(read.statement)
    verdict, answers = await sender.send(binding)
    # PostgreSQL may be unable to type the parameters as they stand, and then another way is tried.
    while other_binding := _another_way(binding, answers[0]):
        session.roll_back()
        binding = other_binding
        verdict, answers = await sender.send(binding)
    _raise_errors(binding, answers)
    columns = answers[0].columns
    # If the verdict is a cached one, a type that it did not foresee then needs no round trip next time.
    verdict.types.update(column.oid for column in columns)
    labelled = await sender.type_names.label(session, columns)
    return Sent(binding, answers, labelled)


class _GuardedSender:
    def __init__(
        self, database: Database, session: Session, read: Read, steps: Steps, last: bool, rider: Rider | None
    ) -> None:
        self._verdicts = database.scope(read.statement.settings).verdicts
        self._session = session
        self._read = read
        self._steps = steps
        self._last = last
        self._rider = rider
        self.type_names = TypeNames(database.built_in_types)

    async def send(self, binding: Binding) -> tuple[Verdict, list[Answer]]:
        """Raises the guard's refusal. Otherwise it gives the answers to the steps, which may hold errors."""
        uses, policy = self._read.uses, self._read.policy
        cached = self._verdicts.recall(uses, policy)
        look_ups = 0
        while True:
            if cached:
                answers = await self._send_unless_stale(binding, cached)
                if answers:
                    return cached.verdict, answers
            verdict = await self._verdicts.look_up(self._session, uses, policy)
            look_ups += 1
            if verdict.refusal:
                raise verdict.refusal
            # If someone redefines its objects without pause, facts that are one round trip old must do.
            is_worth_testing = verdict.runs_users_code and look_ups < _MOST_LOOK_UPS
            cached = self._verdicts.recall(uses, policy) if is_worth_testing else None
            if not cached:
                _, answers = await self._send(binding, verdict, checks=[])
                return verdict, answers

    async def _send_unless_stale(self, binding: Binding, cached: CachedPass) -> list[Answer] | None:
        checked, answers = await self._send(binding, cached.verdict, tests_of(cached, binding))
        failed = next((answer.query for answer in checked if answer.error), None)
        if failed is cached.raise_if_stale:
            self._session.roll_back()
            return None
        return answers

    async def _send(self, binding: Binding, verdict: Verdict, checks: list[Query]) -> tuple[list[Answer], list[Answer]]:
        """Gives the answers to `checks`, and those to the steps. If a check fails, PostgreSQL skips the steps."""
        self._session.may_leave(leftovers_of(verdict))
        naming = self.type_names.queries(verdict.types)
        riding = self._rider.steps(self._session, verdict) if self._rider else ()
        steps = *tuning(self._read.statement.settings), *self._steps(binding)
        answers = await self._session.try_send(*riding, *naming, *checks, *steps, last=self._last)
        if self._rider and riding:
            riders = sum(isinstance(step, Query) and not step.is_quiet for step in riding)
            self._rider.take(answers[:riders])
            answers = answers[riders:]
        named, answers = answers[: len(naming)], answers[len(naming) :]
        self.type_names.learn(named)
        return answers[: len(checks)], answers[len(checks) :]


def tests_of(cached: CachedPass, binding: Binding) -> list[Query]:
    """To go ahead of the statement. PostgreSQL skips it if its pass has gone stale."""
    test = cached.raise_if_stale
    if not cached.verdict.runs_users_code:
        return [test]
    # The statement may wait for a migration's lock, and then meet new definitions. Describing it takes its locks, so
    # the second test comes after any such wait. The first is needed because parsing can run code.
    return [test, describing(binding), test]


def _another_way(binding: Binding, answer: Answer) -> Binding | None:
    return binding.after(answer.error) if answer.error and not answer.was_parsed else None


def running(binding: Binding, sink: Sink | None = None) -> Query:
    return Query(binding.sql, binding.values, binding.types, sink=sink)


def describing(binding: Binding) -> Query:
    return Query(binding.sql, types=binding.types, action=Action.DESCRIBE)


def copying(sql: str, sink: Sink, options: str = "") -> list[Query]:
    """PostgreSQL writes the text itself, which is quicker than our doing it. COPY takes no parameters.

    `sql` must be described earlier in the transaction, since only that proves that it cannot close the bracket.
    If that fails, so does the COPY. It goes as a script, which is the only form that Pgpool-II can pass on.
    """
    copy = Query(f"COPY ({sql}) TO STDOUT {options}", action=Action.RUN_AS_SCRIPT, sink=sink)
    return [_KEEP_OUT_OF_STATISTICS, copy]


async def send_wrapped(session: Session, *steps: Query) -> Answer:
    """Ends the transaction of `send_read` with a query of ours that has the caller's text inside it."""
    [answer] = await session.try_send(*steps, last=True)
    if answer.error:
        raise _without_position(answer.error)
    return answer


async def in_thread_if_long(sql: str, analysis: Callable[[], T]) -> T:
    """So that other calls go on while long SQL is analysed."""
    return await asyncio.to_thread(analysis) if len(sql) > _LONG_SQL else analysis()


def _raise_errors(binding: Binding, answers: Sequence[Answer]) -> None:
    for answer in answers:
        if answer.error and answer is answers[0]:
            raise binding.locate(answer.error)
        if answer.error:
            raise _without_position(answer.error)


def _without_position(error: Error) -> Error:
    error.position = None  # it is a place in our text, not the caller's
    return error
