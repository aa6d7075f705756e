"""Runs the statements of a write in a transaction that is already open, and keeps the limit on rows."""

from itertools import groupby

from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes import counting, ledger
from sql_helper.features.writes.request import Request
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import check_count
from sql_helper.jobs.spool import Quota
from sql_helper.jobs.vet import Guard
from sql_helper.results.copy_text import Column
from sql_helper.results.listing import one_line
from sql_helper.settings import variable
from sql_helper.sql.guard import Policy, Verdict
from sql_helper.sql.shape import ROW_CHANGES
from sql_helper.sql.writes import Write, as_local, untouchable

RETURNED_ROWS = Quota(10_000, 16_000_000, "read them with a query")
_KEEP_TIMEOUTS = """
SELECT pg_catalog.set_config(name, most::text, true)
FROM pg_catalog.pg_settings
JOIN (VALUES ('statement_timeout', $1::int), ('lock_timeout', $2)) AS ours (name, most) USING (name)
WHERE setting::int NOT BETWEEN 1 AND most
"""


def warning_lines(session: Session) -> str:
    """PostgreSQL says only in a warning that it skipped a GRANT, a REVOKE or a VACUUM."""
    return "".join(f"\nwarning: {one_line(text, 300)}" for text in session.warnings)


class Script:
    def __init__(self, job: Job, request: Request, session: Session, guard: Guard) -> None:
        self._job, self._request, self._session, self._guard = job, request, session, guard
        self._counter = counting.Counter(session)
        self._tags: list[str] = []
        self._reported = self._truncated = 0
        self._changes_something = False
        self.entry = ledger.Entry()
        self.current: Write | None = None
        """The statement that an error is about."""

    @property
    def touched(self) -> int:
        return max(self._counter.total, self._reported) + self._truncated

    @property
    def how_to_commit(self) -> str:
        if self.touched > self._ceiling:
            return f"make the change in batches, as {variable('max_affected_rows')} allows {self._ceiling} rows"
        return f"give max_affected_rows={self.touched}"

    async def vet(self, write: Write) -> tuple[Verdict, list[Column]]:
        self.current = write
        verdict = await self._guard.check(write.uses, Policy.DRY_RUN if self._request.dry_run else Policy.WRITE)
        if any(path[-1].schema == "sql_helper" for path in verdict.changes):
            raise untouchable()
        if any(path[0].is_change and path[0].schema == "pg_catalog" for path in verdict.changes):
            raise Error(Code.WRITE_NOT_ALLOWED, "PostgreSQL's own catalogs and settings cannot be changed as rows")
        return verdict, await self._guard.describe(write.statement)

    async def run(self, known_rows: int) -> None:
        request = self._request
        for number, write in enumerate(request.writes):
            verdict, columns = await self.vet(write)
            if not number:  # a person is not troubled with a write that fails at once
                request.require_consent(known_rows)
            # A plain statement's own count is exact. Anything else costs a look at every table's counters.
            if verdict.indirect or write.in_ctes or write.opaque or (write.verb not in ROW_CHANGES and verdict.changes):
                await self._counter.start(self._reported)
            self._changes_something |= bool(verdict.changes) or verdict.vouched or not write.only_rows
            await self._run(write, columns)
            if self._truncated > request.limit and not request.dry_run:
                break
        self.current = None
        if not self._changes_something:
            raise Error(Code.INVALID_ARGUMENT, "this SQL only reads", next_step="Send it to run_read_query.")
        # Deferred triggers fire now, so that their rows are counted and a dry run meets their errors.
        # A dump turns row security off, under which the ledger could not be used.
        await self._session.execute("SET CONSTRAINTS ALL IMMEDIATE; SET LOCAL row_security = on")
        await self._counter.update()
        self.entry.counts = self._counts()
        if self.touched > request.limit and not request.dry_run:
            raise self._too_many()

    async def _run(self, write: Write, columns: list[Column]) -> None:
        session, statement = self._session, write.statement
        loses_counts = write.verb in ("truncate", "drop") or write.opaque
        if loses_counts:
            await self._counter.update()
        if write.verb == "truncate":
            rows = await counting.truncated_rows(session, statement, self._ceiling + 1)
            self._truncated += rows
            await session.execute(statement.text)
            tag = f"TRUNCATE {rows}" if rows <= self._ceiling else f"TRUNCATE more than {self._ceiling}"
        elif columns and not write.opaque:
            tag = f"{write.verb.upper()} {await self._copy(write, columns)}"
        elif write.verb == "set" and not write.only_rows:
            tag = await session.execute(as_local(statement))
            limits = session.limits
            await session.fetch(
                _KEEP_TIMEOUTS, round(limits.statement.seconds * 1000), round(limits.lock.seconds * 1000)
            )
        else:
            tag = (await session.execute(statement.text)).replace("INSERT 0 ", "INSERT ")
        if write.verb in ROW_CHANGES or (not write.only_rows and tag.startswith("SELECT ")):  # CREATE TABLE AS
            self._reported += int(tag.split()[-1])
        self._tags.append(tag)
        if not write.only_rows:
            self._guard.forget()
            session.reusable = False
        if write.opaque:  # it could have changed how the next statement is read
            await session.execute("SET LOCAL standard_conforming_strings = on")
        if loses_counts:
            await self._counter.update()

    async def _copy(self, write: Write, columns: list[Column]) -> int:
        """The rows of the last statement that returns any are the ones shown."""
        spool = self._job.new_spool(RETURNED_ROWS)
        kept, lines = bytearray(), 0

        async def sink(chunk: bytes) -> None:
            nonlocal lines
            lines += chunk.count(b"\n")
            kept.extend(chunk[: ledger.KEPT_BYTES - len(kept)])
            await spool.add(chunk)

        try:
            count = await self._session.copy(write.statement.text, sink)
        except Error as error:
            if error.sqlstate == "0A000" and "COPY" in error.message:
                error.next_step = "Leave out RETURNING: exact values cannot be had from a table with such rules."
            raise
        check_count(count, lines)
        await spool.seal()
        self.entry = ledger.Entry("", columns, count, bytes(kept[: kept.rfind(b"\n") + 1]))
        return count

    @property
    def _ceiling(self) -> int:
        return self._job.database.settings.max_affected_rows

    def _counts(self) -> str:
        runs = [(tag, len(list(same))) for tag, same in groupby(self._tags)]
        counts = "; ".join(f"{tag} ({times} times)" if times > 5 else "; ".join([tag] * times) for tag, times in runs)
        if self.touched != self._reported + self._truncated:
            counts += f"\n{self.touched} rows changed in all, with those of CTEs, cascades, triggers and functions"
        if any(write.opaque for write in self._request.writes):
            counts += "\nrows that DO or CALL removed with TRUNCATE or DROP, if any, are not counted"
        return counts + warning_lines(self._session)

    def _too_many(self) -> Error:
        at_least = "at least " if self._truncated > self._ceiling or len(self._tags) < len(self._request.writes) else ""
        return Error(
            Code.TOO_MANY_ROWS,
            f"rolled back: it would have touched {at_least}{self.touched} rows, and the limit is {self._request.limit}",
            detail=self.entry.counts,
            next_step=f"If that is meant, {self.how_to_commit}. Otherwise narrow it.",
        )
