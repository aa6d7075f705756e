"""Gets the plans of statements. Each passes the guard first, since even planning runs functions."""

from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from sql_helper.catalog.type_names import TypeNames
from sql_helper.db.limits import Limits
from sql_helper.db.profile import Purpose
from sql_helper.db.query import Answer, Query, Step
from sql_helper.db.session import Leftovers, Session, undone
from sql_helper.errors import Code, Error
from sql_helper.jobs.borrow import borrow
from sql_helper.jobs.database import Scope
from sql_helper.jobs.job import Job
from sql_helper.jobs.own_settings import adopt_settings, tuning
from sql_helper.jobs.read import describing, send_read, tests_of
from sql_helper.jobs.verdicts import CachedPass, leftovers_of
from sql_helper.sql import blanks
from sql_helper.sql.binding import Binding
from sql_helper.sql.guard import Policy
from sql_helper.sql.local_settings import Setting
from sql_helper.sql.reads import Read
from sql_helper.tuning.plan import Plan, explaining, read_plan

_MOST_GUESSES = 8


@dataclass(frozen=True)
class Planner:
    job: Job
    limits: Limits
    settings: tuple[Setting, ...] = ()
    """Those of the read that it is to plan. They must have passed `local_settings.check`."""

    @property
    def scope(self) -> Scope:
        return self.job.database.scope(self.settings)

    @asynccontextmanager
    async def session(self, purpose: Purpose) -> AsyncIterator[Session]:
        """One in which names mean what they mean to the read."""
        async with borrow(self.job, purpose, self.limits) as session:
            adopt_settings(session, self.settings)
            yield session

    async def plan(self, read: Read, *, analyze: bool) -> Plan:
        """For a statement that has a value for each placeholder."""

        def steps(binding: Binding) -> list[Query]:
            return [describing(binding), explaining(binding, analyze=analyze)]

        async with self.session(Purpose.READ) as session:
            sent = await send_read(self.job.database, session, read, steps, last=True)
        return read_plan(sent.answers[-1], sent.binding)

    async def plan_without_values(self, reads: Collection[Read]) -> dict[Read, Plan | Error]:
        """Nothing is run. All share the round trips: one for the types, one for each round of guesses, one to plan."""
        outcomes: dict[Read, Plan | Error] = {}
        async with self.session(Purpose.READ) as session:
            bindings = {}
            for read, typed in (await self._find_types(session, reads)).items():
                if isinstance(typed, Error):
                    outcomes[read] = typed
                else:
                    bindings[read] = typed
            for read, answer in (await self._send_each(session, bindings, explaining)).items():
                if isinstance(answer, Error):
                    answer.position = None  # it is a place in our text
                    outcomes[read] = answer
                else:
                    is_generic = bindings[read].sql != read.statement.text
                    outcomes[read] = read_plan(answer, bindings[read], is_generic=is_generic)
        return {read: outcomes[read] for read in reads}

    def leftovers(self, read: Read) -> Leftovers:
        """What a statement that has just been planned may leave in a backend."""
        cached = self.scope.verdicts.recall(read.uses, read.policy)
        return leftovers_of(cached.verdict) if cached else Leftovers.ANYTHING

    async def passes(
        self, session: Session, reads: Collection[Read], *, afresh: bool = False
    ) -> dict[Read, CachedPass | Error]:
        """The guard's pass or refusal for each. A pass holds only if its tests go out ahead of the statement."""
        verdicts = self.scope.verdicts
        unknown = [read for read in reads if afresh or not verdicts.recall(read.uses, read.policy)]
        if len(unknown) > 1 or afresh:
            await verdicts.look_up(session, frozenset().union(*(read.uses for read in unknown)), Policy.WRITE)
        judged: dict[Read, CachedPass | Error] = {}
        for read in reads:
            refusal = None
            if not verdicts.recall(read.uses, read.policy):
                refusal = (await verdicts.look_up(session, read.uses, read.policy)).refusal
            cached = verdicts.recall(read.uses, read.policy)
            judged[read] = refusal or cached or schema_is_changing()
            if cached:
                session.may_leave(leftovers_of(cached.verdict))
        return judged

    async def _find_types(self, session: Session, reads: Collection[Read]) -> dict[Read, Binding | Error]:
        """Gives each with stand-ins for its placeholders."""
        usual = {read: blanks.with_usual_values(read.statement) for read in reads}
        first = {read: blanks.bind_blanks(spliced.as_statement()) for read, spliced in usual.items()}
        bindings = dict(first)
        answers = await self._send_each(session, bindings, describing)
        latest = answers
        for _ in range(_MOST_GUESSES):
            failed = {read: answer for read, answer in latest.items() if isinstance(answer, Error)}
            guesses = {read: blanks.another_guess(bindings[read], error) for read, error in failed.items()}
            again = {read: binding for read, binding in guesses.items() if binding}
            latest = await self._send_each(session, again, describing)
            bindings |= again
            answers |= latest

        described = [answer for answer in answers.values() if isinstance(answer, Answer)]
        oids = list({oid for answer in described for oid in answer.parameter_types})
        type_names = await TypeNames(self.job.database.built_in_types).find(session, oids)
        names = dict(zip(oids, type_names, strict=True))
        typed: dict[Read, Binding | Error] = {}
        for read, answer in answers.items():
            if isinstance(answer, Answer):
                types = [names[oid].sql_name for oid in answer.parameter_types]
                typed[read] = blanks.with_stand_ins(bindings[read], types)
                continue
            position = bindings[read].locate(answer).position
            if position is not None and bindings[read] is first[read]:
                answer.position = usual[read].original_position(position)
            else:
                answer.position = None  # it is a place in one of our guesses
            typed[read] = answer
        return typed

    async def _send_each(
        self,
        session: Session,
        bindings: Mapping[Read, Binding],
        query_for: Callable[[Binding], Query],
        *,
        afresh: bool = False,
    ) -> dict[Read, Answer | Error]:
        """One flight, in which each statement follows the tests of its pass, and fails alone."""
        outcomes: dict[Read, Answer | Error] = {}
        sent: dict[Read, tuple[CachedPass, list[Query]]] = {}
        steps: list[Step] = []
        for read, judged in (await self.passes(session, bindings, afresh=afresh)).items():
            if isinstance(judged, Error):
                outcomes[read] = judged
                continue
            queries = [*tests_of(judged, bindings[read]), query_for(bindings[read])]
            sent[read] = judged, queries
            steps += undone(*tuning(self.settings), *queries)
        if not steps:
            return outcomes
        answers = iter(await session.try_send(*steps, last=True))
        stale = {}
        for read, (cached, queries) in sent.items():
            its_answers = [next(answers) for _ in queries]
            failed = next((answer for answer in its_answers if answer.error), None)
            outcomes[read] = its_answers[-1].error or its_answers[-1]
            if failed and failed.query is cached.raise_if_stale:
                outcomes[read] = schema_is_changing()
                stale[read] = bindings[read]
        if stale and not afresh:
            outcomes |= await self._send_each(session, stale, query_for, afresh=True)
        return outcomes


def schema_is_changing() -> Error:
    return Error(Code.BUSY, "the schema is changing")
