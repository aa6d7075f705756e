"""Short looks at the data, of our own making. Each passes the guard like any read, and all are soon over."""

from collections.abc import Sequence

from sql_helper.db.pipeline import signed
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer, Query, Step, set_up
from sql_helper.db.records import Record
from sql_helper.db.session import Session, undone
from sql_helper.errors import Code, Error, SqlState
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job
from sql_helper.jobs.own_settings import adopt_settings
from sql_helper.jobs.read import tests_of
from sql_helper.jobs.verdicts import CachedPass, VerdictCache, leftovers_of
from sql_helper.sql.binding import Binding, bind
from sql_helper.sql.guard import Policy
from sql_helper.sql.local_settings import Setting
from sql_helper.sql.reads import Read
from sql_helper.text.wording import one_line

Seen = list[Record] | Error

_MOST_SECOND_TRIES = 5
# Most looks take next to no time, so an even share would starve the few that do.
_MOST_SHARES = 3
# A table that is locked is passed over. A look that waited would hold up others behind it.
_LOCK_SECONDS = 0.02

# Gives the next statement its share, 1/$2, of what is left of $1 ms. now() is when the transaction began.
_SHARE_OF_THE_TIME = """
SELECT pg_catalog.set_config('statement_timeout', greatest(
  5, ($1::int - 1000 * pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - pg_catalog.now())) / $2::int
)::int::text, true)
"""


async def look(job: Job, reads: Sequence[Read], seconds: float, settings: Sequence[Setting] = ()) -> list[Seen]:
    """The rows of each, or what kept it from giving any. With names that the guard knows, it is one round trip."""
    verdicts = job.database.scope(settings).verdicts
    async with borrow(job, Purpose.CATALOG, job.database.limits().with_short_lock_wait(_LOCK_SECONDS)) as session:
        adopt_settings(session, settings)
        milliseconds = min(round(seconds * 1000), session.limits.statement.milliseconds)
        seen = await _send(session, await _judge(session, verdicts, reads, afresh=False), milliseconds)
        if None in seen.values():
            seen = await _send(session, await _judge(session, verdicts, reads, afresh=True), milliseconds)
    stale = Error(Code.BUSY, "the schema is changing")
    return [stale if found is None else found for found in seen.values()]


def why_unseen(error: Error) -> str:
    """PostgreSQL's own message could quote a value."""
    return f"a look at the data failed with {error.code}" if error.sqlstate else one_line(error.message, 100)


async def _judge(
    session: Session, verdicts: VerdictCache, reads: Sequence[Read], *, afresh: bool
) -> dict[Read, CachedPass | Error]:
    unknown = [read for read in reads if afresh or not verdicts.recall(read.uses, Policy.READ)]
    if unknown:
        await verdicts.look_up(session, frozenset().union(*(read.uses for read in unknown)), Policy.READ)
        # A look-up ends at the first refusal, which must not cost the others their turn.
        refused = [read for read in unknown if not verdicts.recall(read.uses, Policy.READ)]
        if len(refused) > 1:
            for read in refused[:_MOST_SECOND_TRIES]:
                await verdicts.look_up(session, read.uses, Policy.READ)
        session.roll_back()  # so that the looks' clock starts with them
    return {read: _unless_unsafe(verdicts.recall(read.uses, Policy.READ)) for read in reads}


def _unless_unsafe(cached: CachedPass | None) -> CachedPass | Error:
    if not cached:
        return Error(Code.NOT_READ_ONLY, "the guard refused a look at the data")
    if cached.verdict.may_leave_anything:
        return Error(Code.NOT_READ_ONLY, "a look at the data would call a function with side effects again")
    return cached


async def _send(session: Session, judged: dict[Read, CachedPass | Error], milliseconds: int) -> dict[Read, Seen | None]:
    """None stands for a look whose pass had gone stale."""
    passed = {read: cached for read, cached in judged.items() if isinstance(cached, CachedPass)}
    queries: dict[Read, list[Query]] = {}
    steps: list[Step] = []
    for read, cached in passed.items():
        binding = bind(read.statement)
        shares = min(_MOST_SHARES, len(passed) - len(queries))
        timeout = set_up(_SHARE_OF_THE_TIME, str(milliseconds), str(shares))
        queries[read] = [*tests_of(cached, binding), _as_ours(binding.parted() if binding.values else binding)]
        steps += undone(timeout, *queries[read])
        session.may_leave(leftovers_of(cached.verdict))
    answers = iter(await session.try_send(*steps, last=True) if steps else ())
    seen: dict[Read, Seen | None] = {}
    for read, judgement in judged.items():
        if isinstance(judgement, CachedPass):
            seen[read] = _outcome(judgement, [next(answers) for _ in queries[read]])
        else:
            seen[read] = judgement
    return seen


def _as_ours(binding: Binding) -> Query:
    """So that diagnosis and index advice do not take it for the application's."""
    return Query(signed(binding.sql.rstrip()), binding.values, binding.types)


def _outcome(cached: CachedPass, answers: Sequence[Answer]) -> Seen | None:
    failed = next((answer for answer in answers if answer.error), None)
    if not failed:
        return answers[-1].records
    if failed.error and failed.error.sqlstate == SqlState.QUERY_CANCELED:
        return Error(Code.TIMEOUT, "a look at the data took too long")
    if failed.error and failed.error.sqlstate == SqlState.LOCK_NOT_AVAILABLE:
        return Error(Code.BUSY, "a table is locked")
    return None if failed.query is cached.raise_if_stale else failed.error
