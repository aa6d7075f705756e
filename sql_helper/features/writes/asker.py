"""Chooses the moment at which to ask: as early as the question can be true and whole.

That is before anything runs, unless the script renames or moves something and may then lose data. What its names will
mean is then found by running it up to its last such statement, which is all rolled back before the question.
"""

from collections.abc import Awaitable, Callable, Sequence

from sql_helper.db.session import Session
from sql_helper.features.writes import losses
from sql_helper.features.writes.consent import Consent
from sql_helper.features.writes.memory import Findings
from sql_helper.sql import hazards
from sql_helper.sql.guard import Verdict
from sql_helper.sql.writes import Write


class Asker:
    def __init__(self, writes: Sequence[Write], consent: Consent, findings: Findings) -> None:
        self._consent = consent
        self._opaque = [write for write in writes if write.is_opaque]
        self._foreseeable = writes
        self._waits_for: Write | None = None
        rearranging = [place for place, write in enumerate(writes) if any(map(hazards.rearranges, write.commands))]
        if rearranging:
            self._foreseeable = writes[: rearranging[0] + 1]
            later = [write for write in writes[rearranging[0] + 1 :] if any(map(hazards.may_lose_data, write.commands))]
            # Nothing opaque may run unasked, and with findings the script has been through this already.
            if later and not self._opaque and not findings.losses:
                self._waits_for = later[-1]

    async def beforehand(self, session: Session, check: Callable[[Session], Awaitable[None]]) -> None:
        """Raises the question, unless `check` raises: a person is not troubled with a write that fails at once."""
        if self._consent.is_off:
            return
        self._consent.foresee(await losses.foresee(session, self._foreseeable))
        self._consent.foresee(map(losses.unseen_code, self._opaque))
        unconfirmed = await self._consent.lacking(session)
        if unconfirmed and not self._waits_for:
            await check(session)
            raise unconfirmed

    async def just_before(
        self, session: Session, writes: Sequence[Write], verdict: Verdict, *, follows_ddl: bool
    ) -> None:
        """Earlier DDL may have changed what their names mean, and only the guard can tell that a block is opaque."""
        if self._consent.is_off:
            return
        if follows_ddl:
            self._consent.find(await losses.foresee(session, writes))
        if writes[0].runs_a_body and verdict.runs_unseen_code:
            self._consent.find([losses.unseen_code(writes[0])])
        # What cannot be seen may do something that a rollback does not undo.
        if self._waits_for in writes or verdict.changes_unknown_tables:
            self._waits_for = None
        if self._waits_for:
            await self._consent.measure(session)
        else:
            await self._consent.require(session)
