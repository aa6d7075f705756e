"""Lets several coroutines ask their own questions of the catalog, and sends those of each round together."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

from sql_helper.db.query import Answer, Query, raise_first_error
from sql_helper.db.records import Record
from sql_helper.db.session import Session

T = TypeVar("T")


class Batch:
    """A query that fails raises in the coroutine that asked, and costs the others nothing."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._answers: dict[tuple[str | None, ...], asyncio.Future[Answer]] = {}
        self._unsent: list[tuple[Query, asyncio.Future[Answer]]] = []

    async def run(self, coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """They may wait for nothing but this batch. It takes as many round trips as the longest has fetches."""
        tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
        try:
            while not all(task.done() for task in tasks):
                await asyncio.sleep(0)  # each runs up to its next fetch
                if self._unsent:
                    await self._send()
        finally:
            for task in tasks:
                task.cancel()
        return await asyncio.gather(*tasks)

    async def fetch(self, query: Query) -> list[Record]:
        [records] = await self.fetch_all([query])
        return records

    async def fetch_all(self, queries: Iterable[Query]) -> list[list[Record]]:
        futures = [self._ask(query) for query in queries]
        answers = [await future for future in futures]
        raise_first_error(answers)
        return [answer.records for answer in answers]

    def _ask(self, query: Query) -> asyncio.Future[Answer]:
        """The same question is sent only once."""
        question = query.sql, *query.values
        if question not in self._answers:
            self._answers[question] = asyncio.get_running_loop().create_future()
            self._unsent.append((query, self._answers[question]))
        return self._answers[question]

    async def _send(self) -> None:
        unsent, self._unsent = self._unsent, []
        answers = await self._session.try_each([query for query, _ in unsent])
        for (_, future), answer in zip(unsent, answers, strict=True):
            future.set_result(answer)
