"""Plans statements again, with indexes that exist only in one backend's memory.

Each flight is a transaction that removes those indexes before it ends. So none is left behind, no lock is held for
long, and a pooler may give each flight to another backend.
"""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer, Mark, Query, Step, clean_up, own, set_up
from sql_helper.db.session import BACK_TO_SAVEPOINT, SAVEPOINT
from sql_helper.errors import Error, SqlState
from sql_helper.jobs.own_settings import tuning
from sql_helper.jobs.read import tests_of
from sql_helper.sql import quote
from sql_helper.sql.reads import Read
from sql_helper.text.wording import one_line
from sql_helper.tuning.index import Index
from sql_helper.tuning.plan import Plan, explaining, read_plan
from sql_helper.tuning.planning import Planner, schema_is_changing
from sql_helper.tuning.workload import Planned, WhatIf

SECONDS = 20
_FLIGHT_SECONDS = 1
_SECONDS_FOR_A_TRIAL = 0.001
"""Besides its planning."""
_GRACE_SECONDS = 3
_CREATE = """
SELECT made.indexname, wanted.place::int
FROM pg_catalog.unnest($1::text[]) WITH ORDINALITY AS wanted (sql, place), {schema}.hypopg_create_index(wanted.sql) AS made
"""
_NOT_THE_INDEXES_FAULT = SqlState.LOCK_NOT_AVAILABLE, SqlState.QUERY_CANCELED


class Trial(NamedTuple):
    query: Planned
    indexes: frozenset[Index]


class Outcome(NamedTuple):
    cost: float
    used: frozenset[Index]


class Lab:
    """Makes each trial once, and stops for good when its time is up."""

    def __init__(self, planner: Planner, schema: str) -> None:
        self._planner = planner
        self._create = _CREATE.format(schema=schema)
        self._reset = f"SELECT {schema}.hypopg_reset()"
        self._deadline = time.monotonic() + SECONDS
        self._outcomes: dict[Trial, Outcome] = {}
        self._failed: set[Trial] = set()
        self._unplannable: set[Planned] = set()
        """Statements whose EXPLAIN fails once there are hypothetical indexes."""
        self._calling_functions: set[Read] = set()
        self.stopped_by = ""

    def outcome(self, trial: Trial) -> Outcome | None:
        """None unless it has been made."""
        if not trial.indexes or trial.query in self._unplannable:
            return Outcome(trial.query.plan.cost, frozenset())
        return self._outcomes.get(trial)

    def could_not_judge(self, trial: Trial) -> bool:
        """HypoPG refuses some indexes, and silently stands aside for others."""
        if trial in self._failed or trial.query in self._unplannable:
            return True
        outcome = self.outcome(trial)
        if not outcome or outcome.used:
            return False
        # It matches an expression only for a statement's first table, so not in a partition, a view or most joins.
        has_expression = any(index.definition.has_expression for index in trial.indexes)
        return has_expression or trial.query.read in self._calling_functions

    async def run(self, trials: Iterable[Trial]) -> None:
        waiting = list(dict.fromkeys(trials))
        while not self.stopped_by:
            waiting = [trial for trial in waiting if not self.outcome(trial) and trial not in self._failed]
            if not waiting:
                return
            try:
                await self._run_in_time(list(_one_flight(waiting)))
            except TimeoutError:
                self.stopped_by = f"its {SECONDS} s were up"
            except Error as error:
                self.stopped_by = one_line(error.message, 200)

    async def plan_assuming(self, query: Planned) -> Plan:
        """Its plan with the indexes that it assumes. Raises if HypoPG cannot make one of them."""
        trial = Trial(query, frozenset())
        [(created, explained)] = await self._send([trial], is_what_if=True)
        if explained.error:
            raise explained.error
        plan = read_plan(explained, query.plan.binding, is_generic=query.plan.is_generic)
        by_name = _by_name(trial, created)
        for node in plan.root.walk():
            index = by_name.get(node.facts.get("Index Name", ""))
            if isinstance(index, WhatIf):
                node.what_if = index.label
        return plan

    async def _run_in_time(self, trials: Sequence[Trial]) -> None:
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        async with asyncio.timeout(seconds_left + _GRACE_SECONDS):
            answers = await self._send(trials)
        for trial, (created, explained) in zip(trials, answers, strict=True):
            if not explained.error:
                self._outcomes[trial] = _outcome(trial, created, explained)
                continue
            if explained.error.sqlstate in _NOT_THE_INDEXES_FAULT:
                raise explained.error
            if created.error:
                self._failed.add(trial)
            else:
                self._unplannable.add(trial.query)
            return  # PostgreSQL has skipped the rest, which go in the next flight

    async def _send(self, trials: Sequence[Trial], *, is_what_if: bool = False) -> list[tuple[Answer, Answer]]:
        """Gives the answers to making each trial's indexes and to its EXPLAIN."""
        bindings = {trial.query.read: trial.query.plan.binding for trial in trials}
        async with self._planner.session(Purpose.READ) as session:
            tests: list[Query] = []
            for read, judged in (await self._planner.passes(session, bindings, afresh=is_what_if)).items():
                if isinstance(judged, Error):
                    raise judged
                tests += tests_of(judged, bindings[read])
                if judged.verdict.runs_users_functions:
                    self._calling_functions.add(read)
            # With no Sync among the trials, one cancel request skips them all.
            steps: list[Step] = [SAVEPOINT, *tests, *tuning(self._planner.settings)]
            for trial in trials:
                create = own(self._create, [sql for sql, _ in _statements(trial)])
                steps += set_up(self._reset), create, explaining(trial.query.plan.binding, verbose=is_what_if)
            # Hypothetical indexes outlive a rollback. After a Sync the reset runs whatever has failed, and it is
            # sent twice since a cancel request may land on the first.
            undo: list[Step] = [Mark.SYNC, BACK_TO_SAVEPOINT, clean_up(self._reset)]
            answers = await session.try_send(*steps, *undo, *undo, last=True)
        for answer in answers[: len(tests)]:
            if answer.error:
                is_stale = answer.error.sqlstate not in _NOT_THE_INDEXES_FAULT
                raise schema_is_changing() if is_stale else answer.error
        answers = answers[len(tests) :]
        return list(zip(answers[::2], answers[1::2], strict=True))


def _one_flight(trials: Sequence[Trial]) -> Iterator[Trial]:
    seconds = 0.0
    for trial in trials:
        yield trial
        seconds += trial.query.plan.planning_seconds + _SECONDS_FOR_A_TRIAL
        if seconds >= _FLIGHT_SECONDS:
            return


def _statements(trial: Trial) -> list[tuple[str, Index | WhatIf]]:
    # In a fixed order, since that settles the planner's ties.
    tried = sorted(trial.indexes, key=lambda index: (index.table.oid, str(index.definition)))
    indexes: list[Index | WhatIf] = [*trial.query.assumed, *tried]
    statements = []
    for index in indexes:
        for part in trial.query.parts_read(index.table):
            sql = f"CREATE INDEX ON {quote.qualified(part.schema, part.name)} {index.definition}"
            statements.append((sql, index))
    return statements


def _by_name(trial: Trial, created: Answer) -> dict[str, Index | WhatIf]:
    statements = _statements(trial)
    return {name: statements[place - 1][1] for name, place in created.records}


def _outcome(trial: Trial, created: Answer, explained: Answer) -> Outcome:
    plan = read_plan(explained, trial.query.plan.binding)
    names = {node.facts.get("Index Name") for node in plan.root.walk()}
    used = (index for name, index in _by_name(trial, created).items() if name in names)
    return Outcome(plan.cost, frozenset(index for index in used if isinstance(index, Index)))
