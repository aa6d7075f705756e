"""Gets the guard's verdict on each group of a write, as things stand when that group is about to run."""

from collections.abc import Sequence

from sql_helper.db.query import Answer, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes.group import Group
from sql_helper.jobs.database import Database
from sql_helper.sql.commands import Do
from sql_helper.sql.guard import Policy, Verdict
from sql_helper.sql.refusals import LEDGER_SCHEMA, ledger_refusal

_IS_ON_THE_PATH = "SELECT WHERE $1 = ANY (pg_catalog.current_schemas(false))"


class Judge:
    def __init__(self, database: Database, groups: Sequence[Group], *, dry_run: bool) -> None:
        self._cache = database.verdicts
        self._dry_run = dry_run
        self._first = groups[0] if groups else None
        self._cached = self._first and self._cache.recall(self._first.uses, self._policy(self._first))
        self._is_cache_fresh = False
        self._first_verdict: Verdict | None = None

    def test_of_facts(self) -> list[Query]:
        """For an earlier flight to carry. If it passes, the first group's names need not be looked up."""
        return [self._cached.ask_if_fresh] if self._cached else []

    def take_test_result(self, answers: Sequence[Answer]) -> None:
        if self._cached and answers[0].records == [(True,)]:
            self._is_cache_fresh = True

    async def first_verdict(self, session: Session) -> Verdict:
        """On the group with which the script begins. It is given once."""
        if self._first and not self._first_verdict:
            self._first_verdict = await self._judge(session, self._first, follows_ddl=False)
        return self._first_verdict or Verdict()

    async def verdict(self, session: Session, group: Group, *, follows_ddl: bool) -> Verdict:
        """Raises its refusal."""
        if group is self._first:
            return await self.first_verdict(session)
        return await self._judge(session, group, follows_ddl=follows_ddl)

    async def _judge(self, session: Session, group: Group, *, follows_ddl: bool) -> Verdict:
        if group.writes[0].may_name_the_ledger and await session.fetch(own(_IS_ON_THE_PATH, LEDGER_SCHEMA)):
            raise ledger_refusal()
        if not group.uses:
            return Verdict()
        if self._cached and self._is_cache_fresh and group is self._first:
            verdict = self._cached.verdict
        else:
            verdict = await self._cache.look_up(session, group.uses, self._policy(group), cache=not follows_ddl)
        if verdict.refusal:
            group.blame(verdict.refused_name)
            raise verdict.refusal
        for relation in verdict.changed_relations:
            if relation.schema == LEDGER_SCHEMA:
                group.blame(relation.name)
                raise ledger_refusal()
            if relation.schema == "pg_catalog":
                group.blame(relation.name)
                raise Error(Code.WRITE_NOT_ALLOWED, "PostgreSQL's own catalogs and settings cannot be changed as rows")
        return verdict

    def _policy(self, group: Group) -> Policy:
        policy = Policy.DRY_RUN if self._dry_run else Policy.WRITE
        return policy | Policy.BLOCK if isinstance(group.writes[0].command, Do) else policy
