"""Sends a group of a write's statements in one flight.

Statements that only change rows can share a group. Any other is alone in its own, because it may change what the
names in the next one mean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from sql_helper.db.limits import Limits
from sql_helper.db.query import Action, Answer, Mark, Query, Step, raise_first_error, set_up
from sql_helper.db.session import BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT, SAVEPOINT, Leftovers, Session
from sql_helper.errors import Error
from sql_helper.features.writes.changes.recorder import Recorder
from sql_helper.features.writes.tally import ReturnedRows
from sql_helper.jobs.job import Job
from sql_helper.jobs.read import describing, running
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.writes import Write

_MOST_STATEMENTS = 100
# A script may lower the timeouts, but not raise them.
_KEEP_TIMEOUTS = """
SELECT pg_catalog.set_config(name, most::text, $3)
FROM pg_catalog.pg_settings
JOIN (VALUES ('statement_timeout', $1::int), ('lock_timeout', $2)) AS ours (name, most) USING (name)
WHERE setting::int NOT BETWEEN 1 AND most
"""


@dataclass(frozen=True)
class GroupAnswers:
    before: Sequence[Answer]
    statements: Sequence[Answer]
    after: Sequence[Answer]


@dataclass(frozen=True)
class Tripped:
    """One of the tripwires failed, and nothing has run."""

    place: int
    error: Error


class Group:
    def __init__(self, job: Job, writes: Sequence[Write]) -> None:
        self._job = job
        self.writes = writes
        self.uses = frozenset(use for write in writes for use in write.uses)
        self.only_changes_rows = writes[0].only_changes_rows
        self.returned = {write: ReturnedRows(job) for write in writes}
        self.at_fault: Write | None = None
        """The statement that an error is about."""
        self._bindings = {write: write.binding for write in writes}

    @property
    def leftovers(self) -> Leftovers:
        first = self.writes[0]
        # A setting of the user's own, once it is set, is an empty string and no longer NULL for that backend.
        defines_a_setting = isinstance(first.command, SetVariable) and "." in first.command.name
        if first.runs_a_body or defines_a_setting:
            return Leftovers.ANYTHING
        return Leftovers.SEQUENCE_VALUES if self.only_changes_rows else Leftovers.TEMPORARY_TABLES

    def split(self, second_starts: Write) -> tuple["Group", "Group"]:
        place = self.writes.index(second_starts)
        return Group(self._job, self.writes[:place]), Group(self._job, self.writes[place:])

    def blame(self, name: str) -> None:
        """Puts the fault on the first statement that uses this name."""
        naming = (write for write in self.writes if any(use.name.name == name for use in write.uses))
        self.at_fault = next(naming, self.writes[0])

    async def check(self, session: Session) -> None:
        """Has PostgreSQL parse the statements, and run none."""
        while await self._try(session, self.writes, []) is None:
            pass

    async def run(
        self,
        session: Session,
        tripwires: Sequence[Query],
        before: Sequence[Query],
        after: Sequence[Query],
        recorder: Recorder,
        *,
        has_rules: bool,
    ) -> GroupAnswers | Tripped:
        """The queries are ours, and go out around the statements."""
        for write in self.writes:
            self._bindings[write] = replace(self._bindings[write], addition=recorder.addition(write))
        # Those that may need another binding are parsed before any runs, so that the flight can simply be sent again.
        to_parse = [write for write in self.writes if write.binding.placeholders or has_rules]
        answers = None
        while answers is None:
            steps = [step for write in self.writes for step in self._steps(session, write, recorder, has_rules)]
            answers = await self._try(session, to_parse, [*tripwires, *before, *steps, *after])
        wires = _answered(tripwires)
        for place, answer in enumerate(answers[:wires]):
            if answer.error:
                return Tripped(place, answer.error)
        answers = answers[wires:]
        start = _answered(before)
        end = start + len(self.writes)
        raise_first_error(answers[:start])
        for write, answer in zip(self.writes, answers[start:end], strict=True):
            if answer.error:
                raise self._located(write, answer.error)
        raise_first_error(answers[end:])
        return GroupAnswers(answers[:start], answers[start:end], answers[end:])

    async def _try(self, session: Session, to_parse: Sequence[Write], steps: Sequence[Step]) -> list[Answer] | None:
        """The answers to `steps`. None if they were skipped, and a statement has been given another binding."""
        parsing = [describing(self._bindings[write]) for write in to_parse]
        if not parsing:
            return await session.try_send(*steps)
        answers = await session.try_send(SAVEPOINT, *parsing, RELEASE_SAVEPOINT, *steps)
        for write, answer in zip(to_parse, answers, strict=False):
            if answer.error:
                other_binding = self._bindings[write].after(answer.error)
                if not other_binding:
                    raise self._located(write, answer.error)
                self._bindings[write] = other_binding
                await session.send(BACK_TO_SAVEPOINT, RELEASE_SAVEPOINT)
                return None
        return answers[len(parsing) :]

    def _steps(self, session: Session, write: Write, recorder: Recorder, has_rules: bool) -> list[Step]:
        binding = self._bindings[write]
        sink = recorder.sink(write, self.returned[write])
        if isinstance(write.command, SetVariable):
            return [Query(f"SET LOCAL {write.command.assignment}"), keep_timeouts(session.limits, is_local=True)]
        if write.runs_a_body:
            return [running(binding, sink), keep_timeouts(session.limits, is_local=True)]
        query = running(binding, sink)
        if has_rules and not binding.values:
            # PostgreSQL sends the rows of a rule's SELECT only to a client that asks as psql does.
            query = Query(binding.sql, action=Action.RUN_AS_SCRIPT, sink=sink)
        # Word that each statement has ended keeps a long flight from being taken for a dead connection.
        return [query] if write is self.writes[0] else [Mark.FLUSH, query]

    def _located(self, write: Write, error: Error) -> Error:
        self.at_fault = write
        if isinstance(write.command, SetVariable):
            error.position = None  # it is a place in our text, not the caller's
        return self._bindings[write].locate(error)


def keep_timeouts(limits: Limits, *, is_local: bool) -> Query:
    return set_up(_KEEP_TIMEOUTS, str(limits.statement.milliseconds), str(limits.lock.milliseconds), str(is_local))


def _answered(queries: Sequence[Query]) -> int:
    return sum(not query.is_quiet for query in queries)


def groups(job: Job, writes: Sequence[Write]) -> Iterator[Group]:
    for only_changes_rows, alike in groupby(writes, key=lambda write: write.only_changes_rows):
        run = list(alike)
        size = _MOST_STATEMENTS if only_changes_rows else 1
        for start in range(0, len(run), size):
            yield Group(job, run[start : start + size])
