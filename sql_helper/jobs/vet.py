"""Applies the guard to a caller's SQL, with facts that are no older than the transaction."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from typing import TypeVar

from sql_helper.catalog.facts import KnownFacts
from sql_helper.catalog.freshness import unchanged_since
from sql_helper.db.limits import Limits
from sql_helper.db.session import Session
from sql_helper.jobs.job import Job
from sql_helper.jobs.transaction import transaction
from sql_helper.sql import guard
from sql_helper.sql.uses import Use

T = TypeVar("T")

_MOST_NAMES = 20_000
_LONG_SQL = 10_000


async def analysed(size: int, analyse: Callable[[], T]) -> T:
    """Long SQL is analysed in a thread, so that other calls go on meanwhile."""
    return await asyncio.to_thread(analyse) if size > _LONG_SQL else analyse()


@asynccontextmanager
async def vetted(job: Job, limits: Limits, uses: Collection[Use]) -> AsyncIterator[Session]:
    """A transaction in which the guard has passed `uses`."""
    database = job.database
    known, allowed = database.known_facts, database.settings.allow_functions
    async with transaction(job, limits, unchanged_since(known.token)) as session:
        verdict = guard.judge(uses, known.facts, allowed)
        if stale := not session.condition_held or len(known.facts) > _MOST_NAMES:
            # The old facts still tell which names will be needed, so one query usually renews them all.
            known = KnownFacts()
        while missing := verdict.reached.difference(known.facts):
            await known.learn(session, missing)
            verdict = guard.judge(uses, known.facts, allowed)
        if stale:
            database.known_facts = known
        if verdict.refusal:
            raise verdict.refusal
        session.reusable = not verdict.vouched
        yield session
