"""What the statements of a write have done so far: their counts, their notices and the rows to show."""

from collections.abc import Sequence
from itertools import groupby

from sql_helper.db.query import Answer
from sql_helper.db.rows import Rows
from sql_helper.errors import Code, Error
from sql_helper.features.writes import ledger
from sql_helper.features.writes.outcomes import Effects
from sql_helper.features.writes.request import Request
from sql_helper.jobs.job import Job
from sql_helper.jobs.spool import Quota, Spool
from sql_helper.results.copy_text import Column
from sql_helper.results.notices import Notices
from sql_helper.sql.commands import RowChange
from sql_helper.sql.writes import Write
from sql_helper.text.wording import MB

RETURNED_ROWS = Quota(10_000, 16 * MB, "read them with a query", whole_row_bytes=ledger.KEPT_BYTES)
_MOST_REPEATS = 5


class ReturnedRows:
    """The sink of one statement. Its rows replace those of any earlier one, since only the last are shown."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._spool: Spool | None = None
        self.count = 0

    @property
    def spool(self) -> Spool:
        self._spool = self._spool or self._job.new_spool(RETURNED_ROWS)
        return self._spool

    async def add(self, rows: Rows) -> bool:
        self.count += rows.row_count
        await self.spool.add(rows)
        return True  # the write must run to its end, whether or not its rows are kept


class Tally:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._tags: list[str] = []
        self._reported = 0
        """The sum of the statements' own counts."""
        self._returned: tuple[Sequence[Column], ReturnedRows] | None = None
        self.touched = 0
        self.truncated = 0
        self.notices = Notices()

    def add_statement(self, write: Write, answer: Answer, truncated: int | None) -> int:
        """Gives the number of rows that PostgreSQL reports it to have changed."""
        self.notices += answer.notices
        if truncated is not None:
            ceiling = self._request.ceiling
            self._tags.append(f"TRUNCATE {truncated}" if truncated <= ceiling else f"TRUNCATE more than {ceiling}")
            self.truncated += truncated
            self.touched += truncated
            return 0
        self._tags.append(answer.tag.replace("INSERT 0 ", "INSERT "))
        fills_a_table = not write.only_changes_rows and answer.tag.startswith("SELECT ")
        reported = answer.count if isinstance(write.command, RowChange) or fills_a_table else 0
        self._reported += reported
        return reported

    def show(self, columns: Sequence[Column], rows: ReturnedRows) -> None:
        self._returned = columns, rows

    async def effects(self) -> Effects:
        if not self._returned:
            return Effects(self._counts())
        columns, returned = self._returned
        await returned.spool.seal()
        text = await returned.spool.read(0, returned.count, ledger.KEPT_BYTES)
        whole_rows = text[: text.rfind(b"\n", 0, ledger.KEPT_BYTES) + 1]
        return Effects(self._counts(), columns, returned.count, whole_rows)

    def too_many_rows(self) -> Error:
        request = self._request
        is_partial = self.truncated > request.ceiling or len(self._tags) < len(request.writes)
        touched = f"at least {self.touched}" if is_partial else self.touched
        return Error(
            Code.TOO_MANY_ROWS,
            f"rolled back: it would have touched {touched} rows, and the limit is {request.limit}",
            detail=self._counts(),
            next_step=f"If that is meant, {request.how_to_allow(self.touched)}. Otherwise narrow it.",
        )

    def _counts(self) -> str:
        tags = []
        for tag, same in groupby(self._tags):
            repeats = list(same)
            tags += [f"{tag} ({len(repeats)} times)"] if len(repeats) > _MOST_REPEATS else repeats
        lines = ["; ".join(tags)]
        if self.touched != self._reported + self.truncated:
            lines.append(f"{self.touched} rows changed in all, with those of CTEs, cascades, triggers and functions")
        if any(write.is_opaque for write in self._request.writes):
            lines.append("rows that DO or CALL removed with TRUNCATE or DROP, if any, are not counted")
        return "\n".join(lines)
