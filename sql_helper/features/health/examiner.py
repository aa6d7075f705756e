"""Runs checks. Each round borrows a connection anew, so that a long diagnosis does not keep it from another."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from sql_helper.catalog.files import sql_file
from sql_helper.db.batch import Batch
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.errors import Code, Error
from sql_helper.features.health.history import History, Watched
from sql_helper.features.health.probe import Check, Probe, Results, Unchecked
from sql_helper.features.health.thresholds import Thresholds
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.job import Job
from sql_helper.results.findings import Finding
from sql_helper.text.wording import one_line

T = TypeVar("T")
Result = Finding | Unchecked | str


class Examiner:
    def __init__(self, job: Job, limits: Limits, thresholds: Thresholds) -> None:
        self.job = job
        self.limits = limits
        self._thresholds = thresholds
        self._server: Record | None = None
        self.role = ""

    async def run(self, checks: Mapping[str, Check], watched: Watched | None) -> dict[str, list[Result]]:
        def running(check: Check) -> Callable[[Probe], Coroutine[Any, Any, list[Result]]]:
            return lambda probe: collect(check(probe), probe.role)

        results = await self.ask(*map(running, checks.values()), watched=watched)
        return dict(zip(checks, results, strict=True))

    async def ask(
        self, *questions: Callable[[Probe], Coroutine[Any, Any, T]], watched: Watched | None = None
    ) -> list[T]:
        """Runs the questions side by side on one connection, and gives their answers in order."""
        async with borrow(self.job, Purpose.CATALOG, self.limits) as session:
            if not self._server:
                [self._server] = await session.fetch(own(sql_file(__package__, "server")), last=True)
            batch = Batch(session)
            probe = Probe(batch, self._thresholds, self._server, self.job.database.memory(History), watched)
            self.role = probe.role
            return await batch.run(question(probe) for question in questions)


async def collect(results: Results, role: str) -> list[Result]:
    """A check that fails keeps what it has found, and costs the others nothing."""
    found: list[Result] = []
    try:
        async for result in results:
            found.append(result)
    except Error as error:
        is_refused = error.code is Code.PERMISSION_DENIED
        fix = f"Have its owner grant that to {role}." if is_refused else "Call again."
        found.append(Unchecked(one_line(error.message, 200), fix))
    return found
