"""The one path by which a caller's read reaches PostgreSQL."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sql_helper.db.limits import Limits
from sql_helper.db.session import Session, Sink
from sql_helper.errors import Code, Error
from sql_helper.jobs.job import Job
from sql_helper.jobs.schema import with_fix
from sql_helper.jobs.spool import Quota
from sql_helper.jobs.vet import analysed, guarded
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.page import Extent
from sql_helper.sql import quote
from sql_helper.sql.guard import Policy
from sql_helper.sql.reads import plans_a_write, single_read
from sql_helper.sql.statement import Params, Statement, parse
from sql_helper.sql.uses import Use, changes, scan

# Past the quota, most results end within this time by themselves, which is cheaper than a cancel request.
_DRAIN_SECONDS = 0.02


@dataclass(frozen=True)
class Read:
    statement: Statement
    uses: frozenset[Use]
    policy: Policy = Policy.READ


@dataclass(frozen=True)
class Cursor:
    """A read that the guard and PostgreSQL have both accepted, and that has not run yet."""

    session: Session
    statement: Statement
    columns: list[Column]

    @property
    def is_query(self) -> bool:
        """SHOW and EXPLAIN are not: neither COPY nor a subquery can wrap them."""
        return self.statement.tokens[0].key not in ("show", "explain")

    async def stream(self, sink: Sink) -> int:
        """Runs it, and gives PostgreSQL's count of the rows."""
        if self.is_query:
            return await self.session.copy(self.statement.text, sink)
        rows = await self.session.fetch_once(self.statement.text)
        await sink("".join(copy_text.line(row) + "\n" for row in rows).encode())
        return len(rows)

    async def as_query(self) -> str:
        """SQL that gives its rows and can be wrapped. For SHOW and EXPLAIN, that means running it now."""
        if self.is_query:
            return self.statement.text
        rows = await self.session.fetch_once(self.statement.text)
        values = (", ".join("NULL" if cell is None else quote.literal(cell) for cell in row) for row in rows)
        return (
            f"SELECT * FROM (VALUES ({'), ('.join(values)})) AS t ({quote.identifiers(c.name for c in self.columns)})"
        )


async def parse_read(sql: str, params: Params) -> Read:
    def analyse() -> Read:
        statement = single_read(parse(sql, params))
        if plans_a_write(statement):  # it does not run, but planning may run what it names
            return Read(statement, scan(statement.tokens) | changes(statement.tokens), Policy.WRITE)
        return Read(statement, scan(statement.tokens))

    return await analysed(len(sql), analyse)


@asynccontextmanager
async def opened(job: Job, read: Read, limits: Limits) -> AsyncIterator[Cursor]:
    try:
        async with guarded(job, limits) as (session, guard):
            await guard.check(read.uses, read.policy)
            columns = await guard.describe(read.statement)
            yield Cursor(session, read.statement, columns)
    except Error as error:
        raise await with_fix(job, error, read.statement) from None


async def keep_rows(job: Job, read: Read, limits: Limits, quota: Quota) -> Extent:
    """Runs a read into the job's spool."""
    async with opened(job, read, limits) as cursor:
        spool = job.new_spool(quota)

        async def finish() -> Extent:
            await spool.seal()
            job.finish(extent := Extent(cursor.columns, spool.rows, spool.left_out))
            return extent

        async def sink(chunk: bytes) -> None:
            await spool.add(chunk)
            if spool.left_out and not job.outcome:
                await finish()
                asyncio.get_running_loop().call_later(_DRAIN_SECONDS, _stop_if_streaming, job)

        sent = await cursor.stream(sink)
        check_count(sent, spool.rows if not spool.left_out else sent)
        extent = await finish()
        # Lets the reply go out before the ROLLBACK does.
        await asyncio.sleep(0)
        return extent


def check_count(sent: int, received: int) -> None:
    if sent != received:
        raise Error(Code.INTERNAL_ERROR, f"PostgreSQL sent {sent} rows, but {received} arrived")


def _stop_if_streaming(job: Job) -> None:
    if job.session:
        job.stop()
