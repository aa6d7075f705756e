"""The one path by which a caller's read reaches PostgreSQL."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sql_helper.catalog.type_names import TypeNames
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Action, Answer, Query, Sink, Step, set_up
from sql_helper.db.session import Leftovers, Session
from sql_helper.errors import Error
from sql_helper.jobs.database import Database
from sql_helper.jobs.guard import leftovers_of
from sql_helper.jobs.job import Job
from sql_helper.jobs.schema import with_advice
from sql_helper.jobs.sessions import borrow
from sql_helper.jobs.spool import Quota
from sql_helper.results.copy_text import Column
from sql_helper.results.page import KeptRows
from sql_helper.sql.binding import Binding, bind
from sql_helper.sql.reads import Read

T = TypeVar("T")

_LONG_SQL = 10_000
# pg_stat_statements keeps each distinct COPY with its literals. Only a superuser may turn that off.
_KEEP_OUT_OF_STATISTICS = set_up("""
    SELECT pg_catalog.set_config('pg_stat_statements.track_utility', 'off', true)
    WHERE pg_catalog.current_setting('is_superuser')::bool
      AND pg_catalog.current_setting('pg_stat_statements.track_utility', true) = 'on'
""")


@dataclass(frozen=True)
class Sent:
    """A read that the guard has passed, and that PostgreSQL has answered."""

    binding: Binding
    answers: Sequence[Answer]
    type_names: TypeNames
    columns: Sequence[Column]
    leftovers: Leftovers


async def run_read(
    job: Job, read: Read, limits: Limits, quota: Quota, *, first: Sequence[Query] = (), is_bulk: bool = False
) -> KeptRows:
    """Runs a read into the job's spool.

    `first` are settings for it. `is_bulk` says that a great many of its rows will be shown at once.
    """
    spool = job.new_spool(quota)

    def steps(binding: Binding) -> list[Step]:
        if is_bulk and read.can_be_wrapped and not binding.values:
            return [*first, describing(binding), *copying(binding.sql, spool)]
        return [*first, running(binding, spool)]

    try:
        async with borrow(job, Purpose.READ, limits) as session:
            sent = await send_read(job.database, session, read, steps, last=True)
    except Error as error:
        raise await with_advice(job, error, read.statement) from None
    await spool.seal()
    notices = sent.answers[-1].notices.lines(job.database.settings.max_reply_bytes)
    return KeptRows(sent.columns, spool.rows, spool.left_out, after=notices)


async def send_read(
    database: Database, session: Session, read: Read, steps: Callable[[Binding], Sequence[Step]], *, last: bool
) -> Sent:
    """Has the guard judge a read, then sends `steps`, whose first answer must be to the caller's own text.

    With names that the guard knows, all this is one flight: BEGIN, the settings, the test of the guard's facts, the
    steps and, if they are the `last`, ROLLBACK.
    """
    binding = bind(read.statement)
    type_names = TypeNames(database.built_in_types)
    recalled = database.guard.recall(read.uses, read.policy)
    verdict = recalled.verdict if recalled else await database.guard.look_up(session, read.uses, read.policy)
    while True:
        if verdict.refusal:
            raise verdict.refusal
        session.may_leave(leftovers_of(verdict))
        test = [recalled.stopping_test] if recalled else []
        naming = type_names.queries(verdict.types)
        answers = await session.try_send(*test, *naming, *steps(binding), last=last)
        if recalled and answers[0].error:
            # The catalog has changed, and PostgreSQL has skipped the statement.
            session.roll_back()
            recalled = None
            verdict = await database.guard.look_up(session, read.uses, read.policy)
            continue
        type_names.learn(answers[len(test) : len(test) + len(naming)])
        answers = answers[len(test) + len(naming) :]
        first = answers[0]
        other_binding = binding.after(first.error) if first.error and not first.was_parsed else None
        if not other_binding:
            break
        session.roll_back()
        binding = other_binding
    _raise_errors(binding, answers)
    # Next time, a type that the guard did not foresee is named in the same flight.
    verdict.types.update(column.oid for column in first.columns)
    return Sent(binding, answers, type_names, await type_names.label(session, first.columns), leftovers_of(verdict))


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


async def analyse(sql: str, analysis: Callable[[], T]) -> T:
    """Long SQL is analysed in a thread, so that other calls go on meanwhile."""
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
