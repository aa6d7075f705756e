"""find_value: statistics and indexes first, then scans, the smallest table first, for as long as there is time."""

import asyncio
import time
from collections.abc import Iterator, Sequence

from sql_helper.catalog import names
from sql_helper.catalog.model import Relation, TableColumn
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.records import Record
from sql_helper.errors import Code, Error
from sql_helper.features.schema.find import queries
from sql_helper.features.schema.find.hits import Hit, hits_in
from sql_helper.features.schema.find.report import SearchOutcome, report
from sql_helper.features.schema.find.targets import CellForm, SearchTarget, form_of, measured
from sql_helper.features.schema.find.wanted import Wanted
from sql_helper.features.schema.search.contents import Contents
from sql_helper.features.schema.search.memory import SearchMemory
from sql_helper.jobs.call import Call
from sql_helper.jobs.job import Job
from sql_helper.jobs.looks import look, why_unseen
from sql_helper.jobs.schema import current_schema
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import check_text

_SECONDS = 2
_LONGEST_VALUE = 500
_PROBE_SECONDS = 0.4
_VIEWS_SECONDS = 0.5
_MOST_IN_A_FLIGHT = 100
# A flight is planned to take no more than this, so that a wrong estimate costs little.
_FLIGHT_SECONDS = 0.3
# A scan that runs out of time gives nothing, and a busy server may be this much slower than the estimate.
_MARGIN = 3
_MOST_SHARERS = 4
_LEAST_SECONDS = 0.05
_LARGE_SECONDS = 0.02
_LEAST_ROWS = 20_000


async def find_value(call: Call, value: str, tables: Sequence[str] = ()) -> Reply:
    check_text("value", value)
    if not value.strip() or len(value) > _LONGEST_VALUE:
        raise Error(Code.INVALID_ARGUMENT, f"value must have 1 to {_LONGEST_VALUE} characters")
    wanted = Wanted(_without_quotes(value.strip()))

    async def work(job: Job) -> Reply:
        snapshot = await current_schema(job)
        named = list(dict.fromkeys(names.resolve(snapshot, typed)[0] for typed in tables))
        outcome = SearchOutcome(wanted)
        targets = await asyncio.to_thread(_targets, snapshot, named or snapshot.listed, outcome)
        targets = await measured(job, targets)
        contents = (await call.database.memory(SearchMemory).index(job, snapshot)).contents
        await _Finder(job, outcome, contents).search(targets, are_named=bool(named))
        return report(outcome, call.database.settings.max_reply_bytes, are_named=bool(named))

    return await call.run(work)


def _without_quotes(value: str) -> str:
    """As it may be copied from a question or a query."""
    is_quoted = len(value) > 2 and value[0] == value[-1] and value[0] in "'\"" and value[0] not in value[1:-1]
    return value[1:-1] if is_quoted else value


def _targets(snapshot: Snapshot, relations: Sequence[Relation], outcome: SearchOutcome) -> list[SearchTarget]:
    targets = []
    for relation, own_columns in _with_children(relations):
        columns = {}
        for column in own_columns:
            form = form_of(relation, column, outcome.wanted, snapshot.enums)
            if form and form is not CellForm.NUMBER and relation.is_secret(column.name):
                outcome.secret_columns += 1
            elif form:
                columns[column.name] = form
        if columns:
            targets.append(SearchTarget(relation, columns))
    return targets


def _with_children(relations: Sequence[Relation]) -> Iterator[tuple[Relation, Sequence[TableColumn]]]:
    """A scan of a parent takes in its children's rows, but not the columns that they add."""
    for relation in relations:
        yield relation, relation.columns
        if relation.relkind == "p":
            continue
        for child in relation.family():
            if child.parent and child is not relation:
                yield child, [column for column in child.columns if not child.parent.column(column.name)]


def _has_rows_of_its_own(relation: Relation) -> bool:
    """As far as this role can see."""
    return relation.relkind in "rpm" or relation.reads_hidden_columns


class _Finder:
    def __init__(self, job: Job, outcome: SearchOutcome, contents: Contents) -> None:
        self._job = job
        self._outcome = outcome
        self._wanted = outcome.wanted
        self._contents = contents
        self._deadline = time.monotonic() + _SECONDS
        self._slowness = 1.0
        """How the scans so far have taken longer than their estimates."""

    async def search(self, targets: Sequence[SearchTarget], *, are_named: bool) -> None:
        hinted = await asyncio.to_thread(self._ask_statistics, targets)
        first = [target for target in targets if are_named or _has_rows_of_its_own(target.relation)]
        await self._ask_indexes([target for target in first if target.seconds > _LARGE_SECONDS])
        likely = {hit.relation for hit in hinted}
        # The smallest first. Among those that are all small, the statistics' hints go before size.
        first.sort(
            key=lambda target: (max(target.seconds, _LARGE_SECONDS), target.relation not in likely, target.seconds)
        )
        await self._scan(first)
        # A view may compute what no table holds, such as a full name. A foreign table is in another system.
        others = [target for target in targets if not are_named and not _has_rows_of_its_own(target.relation)]
        views = []
        if not self._outcome.hits and not hinted:
            views = [target for target in others if target.relation.relkind == "v"]
        self._deadline = min(self._deadline, time.monotonic() + _VIEWS_SECONDS)
        await self._scan(views)
        self._outcome.leave_out([target for target in others if target not in views], "views and foreign tables")
        for hit in hinted:
            if hit.relation not in self._outcome.searched:
                self._outcome.add(hit)

    def _ask_statistics(self, targets: Sequence[SearchTarget]) -> list[Hit]:
        """They stand in for a table that there is no time to scan."""
        columns = {target.relation: target.columns for target in targets}
        large = [target.relation for target in targets if target.seconds > _LARGE_SECONDS]
        values = dict.fromkeys([*self._contents.values_in(self._wanted.text), *self._contents.values_of(large)])
        return [
            hit
            for relation, column, value in values
            if column in columns.get(relation, ())
            for hit in hits_in(relation, column, CellForm.TEXT, value, self._wanted)
        ]

    async def _ask_indexes(self, targets: Sequence[SearchTarget]) -> None:
        indexed = [target for target in targets if target.indexed or target.indexed_in_lower_case][:_MOST_IN_A_FLIGHT]
        if not indexed:
            return
        reads = [queries.probe(target, self._wanted) for target in indexed]
        all_seen = await look(self._job, reads, _PROBE_SECONDS)
        for target, seen in zip(indexed, all_seen, strict=True):
            if not isinstance(seen, Error):
                self._outcome.probed.add(target.relation)
                self._take(target, seen, is_whole=False)

    async def _scan(self, targets: Sequence[SearchTarget]) -> None:
        waiting = list(targets)
        while waiting and self._seconds_left > _LEAST_SECONDS:
            flight = self._next_flight(waiting)
            del waiting[: len(flight)]
            await self._scan_together(flight)
        self._outcome.leave_out(waiting, "no time was left")

    def _next_flight(self, waiting: Sequence[SearchTarget]) -> dict[SearchTarget, int]:
        """Each table with the most rows that it is given time for."""
        flight: dict[SearchTarget, int] = {}
        planned = 0.0
        for place, target in enumerate(waiting[:_MOST_IN_A_FLIGHT]):
            seconds = target.seconds * self._slowness
            if flight and planned + seconds > min(_FLIGHT_SECONDS, self._seconds_left / _MARGIN):
                break
            # A large table leaves those after it their share.
            sharers = 1 if seconds < _FLIGHT_SECONDS else min(_MOST_SHARERS, len(waiting) - place)
            share = self._seconds_left / _MARGIN / sharers
            flight[target] = max(_LEAST_ROWS, int(target.rows * share / seconds))
            planned += seconds
        return flight

    async def _scan_together(self, flight: dict[SearchTarget, int]) -> None:
        reads = await asyncio.to_thread(
            lambda: [queries.scan(target, self._wanted, rows) for target, rows in flight.items()]
        )
        started = time.monotonic()
        all_seen = await look(self._job, reads, self._seconds_left)
        for (target, most_rows), seen in zip(flight.items(), all_seen, strict=True):
            if isinstance(seen, Error):
                self._outcome.leave_out([target], why_unseen(seen))
                continue
            found = [record for record in seen if record[0] is not None]
            [rows_left] = [rows for number, _, rows in seen if number is None]
            self._take(target, found, is_whole=not rows_left)
            if rows_left:
                self._outcome.in_part[target] = most_rows
            else:
                self._outcome.searched.add(target.relation)
        expected = sum(target.seconds * min(1, rows / max(1, target.rows)) for target, rows in flight.items())
        if expected > _LEAST_SECONDS:
            self._slowness = (time.monotonic() - started) / expected

    def _take(self, target: SearchTarget, records: Sequence[Record], *, is_whole: bool) -> None:
        columns = list(target.columns.items())
        for number, value, rows in records:
            name, form = columns[number]
            # Only some of the documents that hold it were fetched.
            is_counted = is_whole and form not in (CellForm.JSON, CellForm.ARRAY)
            for hit in hits_in(target.relation, name, form, value, self._wanted):
                self._outcome.add(hit._replace(rows=rows, is_counted=is_counted))

    @property
    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()
