"""What the statements of a write have done so far: their counts, their notices and the rows to show."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from sql_helper.db.query import Answer
from sql_helper.db.rows import Rows
from sql_helper.errors import Code, Error
from sql_helper.features.writes import ledger
from sql_helper.features.writes.counting import Counted
from sql_helper.features.writes.outcomes import Effects
from sql_helper.features.writes.request import Request
from sql_helper.jobs.job import Job
from sql_helper.jobs.spool import Quota, Spool
from sql_helper.results.copy_text import Column
from sql_helper.results.notices import Notices
from sql_helper.sql.commands import RowChange
from sql_helper.sql.writes import Write
from sql_helper.text.wording import MB, count, first_few, plural

RETURNED_ROWS = Quota(10_000, 16 * MB, "read them with a query", whole_row_bytes=ledger.KEPT_BYTES)
_MOST_REPEATS = 5
_LONGEST_TAGS = 1500
# Django prints this in place of a step that is Python.
_LEFT_OUT_BY_DJANGO = "THIS OPERATION CANNOT BE WRITTEN AS SQL"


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
        self.reported = 0
        """The sum of the statements' own counts."""
        self._reported_by_group = 0
        self.by_table = Counted()
        self._returned: tuple[Sequence[Column], ReturnedRows] | None = None
        self.touched = 0
        self.truncated = 0
        self.emptied: set[str] = set()
        self.notices = Notices()
        self.remark: str | None = None
        """A further line for the status and the ledger."""

    def add_statement(self, write: Write, answer: Answer, truncated: int | None) -> None:
        self.notices += answer.notices
        if truncated is not None:
            ceiling = self._request.ceiling
            self._tags.append(f"TRUNCATE {truncated}" if truncated <= ceiling else f"TRUNCATE more than {ceiling}")
            self.reported += truncated
            return
        self._tags.append(answer.tag.replace("INSERT 0 ", "INSERT "))
        fills_a_table = not write.only_changes_rows and answer.tag.startswith("SELECT ")
        if isinstance(write.command, RowChange) or fills_a_table:
            self.reported += answer.count
            self._reported_by_group += answer.count

    def end_group(self, counted: Counted) -> None:
        """`counted` is what PostgreSQL's counters show of the statements since the last call, if they were read."""
        self.by_table += counted
        self.touched += max(self._reported_by_group, counted.total())
        self._reported_by_group = 0

    def add_emptied(self, tables: Iterable[str], rows: int) -> None:
        self.emptied.update(tables)
        self.truncated += rows
        self.touched += rows

    def rows_by_table(self) -> str:
        total = f"{self.touched - self.truncated} rows"
        return f"{total}: {self.shares()}" if self.by_table else total

    def shares(self) -> str:
        return ", ".join(f"{rows} {done} in {name}" for (name, done), rows in self.by_table.most_common())

    @property
    def has_indirect_changes(self) -> bool:
        """CTEs, cascades, triggers or functions have changed rows that no statement's own count shows."""
        return self.touched != self.reported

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
            detail=self._counts() if self._tags else f"Code that it runs empties {first_few(sorted(self.emptied))}.",
            next_step=f"If that is meant, {request.how_to_allow(self.touched)}. Otherwise narrow it.",
        )

    def far_too_many_rows(self, rows: int, *, is_exact: bool) -> Error:
        """For a statement that has not been run."""
        request = self._request
        matched = rows if is_exact else f"more than {rows - 1}"
        return Error(
            Code.TOO_MANY_ROWS,
            f"stopped before it ran: it would have touched {matched} rows, and the limit is {request.limit}",
            next_step=f"If that is meant, {request.how_to_allow(self.touched + rows)}. Otherwise narrow it.",
        )

    def _counts(self) -> str:
        """The first line is kept short, so that no reply has to cut those after it."""
        room = min(_LONGEST_TAGS, self._request.call.database.settings.max_reply_bytes // 8)
        forms = _in_order(self._tags), _by_kind(self._tags), count(len(self._tags), "statement")
        lines = [next(form for form in forms if form and len(form) <= room)]
        if self.has_indirect_changes:
            rows = f"{self.touched} {plural(self.touched, 'row')}"
            lines.append(f"{rows} changed in all, with those of CTEs, cascades, triggers and functions")
        if self.remark:
            lines.append(self.remark)
        if _LEFT_OUT_BY_DJANGO in self._request.sql:
            lines.append("warning: this migration has a step that is not SQL, and that step has not been run")
        return "\n".join(lines)


def _in_order(tags: Sequence[str]) -> str:
    shown = []
    for tag, same in groupby(tags):
        repeats = list(same)
        shown += [f"{tag} ({len(repeats)} times)"] if len(repeats) > _MOST_REPEATS else repeats
    return "; ".join(shown)


def _by_kind(tags: Sequence[str]) -> str:
    times, rows = Counter[str](), Counter[str]()
    for tag in tags:
        kind = tag.rstrip("0123456789 ")
        times[kind] += 1
        if kind != tag:
            rows[kind] += int(tag.removeprefix(kind))
    shown = []
    for kind, number in times.items():
        total = f"{kind} {rows[kind]}" if kind in rows else kind
        shown.append(f"{total} ({number} statements)" if number > 1 else total)
    return "; ".join(shown)
