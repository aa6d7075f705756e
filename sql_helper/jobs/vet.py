"""Applies the guard to a caller's SQL, with facts that are no older than the transaction."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from typing import TypeVar

from sql_helper.catalog.facts import KnownFacts
from sql_helper.db.limits import Limits
from sql_helper.db.session import Session
from sql_helper.jobs.database import Database
from sql_helper.jobs.job import Job
from sql_helper.jobs.transaction import transaction
from sql_helper.results.copy_text import Column
from sql_helper.sql.guard import Policy, Verdict, judge
from sql_helper.sql.statement import Statement
from sql_helper.sql.uses import Use

T = TypeVar("T")

_MOST_NAMES = 20_000
_LONG_SQL = 10_000


async def analysed(size: int, analyse: Callable[[], T]) -> T:
    """Long SQL is analysed in a thread, so that other calls go on meanwhile."""
    return await asyncio.to_thread(analyse) if size > _LONG_SQL else analyse()


class Guard:
    """Judges the statements of one transaction."""

    def __init__(self, database: Database, session: Session, known: KnownFacts) -> None:
        self._database, self._session = database, session
        # Even stale facts tell which names will be needed, so that one query usually renews them all.
        self._hints = known
        fresh = session.unchanged and len(known.facts) < _MOST_NAMES
        self._known = known if fresh else KnownFacts()
        self._publishes = not fresh

    async def check(self, uses: Collection[Use], policy: Policy) -> Verdict:
        """Raises a refusal."""
        known, allowed = self._known, self._database.settings.allow_functions
        verdict = judge(uses, self._hints.facts, allowed, policy)
        while missing := verdict.reached.difference(known.facts):
            await known.learn(self._session, missing)
            verdict = judge(uses, known.facts, allowed, policy)
        self._hints = known
        if self._publishes:
            self._database.known_facts = known
        if verdict.refusal:
            raise verdict.refusal
        self._session.reusable &= not verdict.vouched
        return verdict

    async def describe(self, statement: Statement) -> list[Column]:
        return await self._known.named(self._session, await self._session.describe(statement.text))

    def forget(self) -> None:
        """The transaction has changed the catalog or the search path, so its facts are now its own."""
        self._known = self._hints = KnownFacts()
        self._publishes = False


@asynccontextmanager
async def guarded(job: Job, limits: Limits, *, writes: bool = False) -> AsyncIterator[tuple[Session, Guard]]:
    known = job.database.known_facts
    async with transaction(job, limits, known.token, writes=writes) as session:
        yield session, Guard(job.database, session, known)
