"""Whether a person has agreed to all that a write destroys.

A yes is for one call and one list of losses. If running the write shows another, they are asked again.
"""

import hashlib
import json
from collections.abc import Iterable

from sql_helper.db.session import Session
from sql_helper.errors import Code, Unconfirmed
from sql_helper.features.writes import approvals
from sql_helper.features.writes.losses import Loss
from sql_helper.features.writes.memory import Findings
from sql_helper.features.writes.question import question, with_sizes
from sql_helper.features.writes.request import Request
from sql_helper.text.wording import first_few

MANY_ROWS = Loss("changes many rows")


class Consent:
    def __init__(self, request: Request, findings: Findings) -> None:
        self._request = request
        self._findings = findings
        self._mode = request.call.database.settings.confirm
        self._agreed: set[Loss] | None = None
        self.losses = dict.fromkeys(findings.losses)
        """All that are known of, in the order in which they were found."""

    @property
    def is_off(self) -> bool:
        return self._mode == "off"

    @property
    def is_needed_to_commit(self) -> bool:
        return self._mode == "always" or (bool(self.losses) and not self.is_off)

    def covers(self, loss: Loss) -> bool:
        return self.is_off or loss in (self._agreed or ())

    def foresee(self, losses: Iterable[Loss]) -> None:
        self.losses.update(dict.fromkeys(losses))

    def find(self, losses: Iterable[Loss]) -> None:
        """For those that only running has shown. The next call with this key then asks before it runs anything."""
        for loss in losses:
            if loss not in self.losses:
                self.losses[loss] = None
                self._findings.losses.append(loss)

    async def lacking(self, session: Session) -> Unconfirmed | None:
        """The question, unless nobody need be asked or someone has agreed."""
        request = self._request
        # A dry run is rolled back, but that is sure to undo only what can be seen.
        at_stake = [loss for loss in self.losses if loss.outlasts_a_dry_run or not request.dry_run]
        always_asks = self._mode == "always" and not request.dry_run and self._agreed is None
        if all(map(self.covers, at_stake)) and not always_asks:
            return None
        digest = self._digest(at_stake)
        if digest == request.call.approved or approvals.take(digest):
            self._agreed = set(at_stake)
            return None
        lines = await with_sizes(session, at_stake)
        why = f"is destructive: it {first_few(lines, '; ')}" if lines else "needs approval, as every write here does"
        return Unconfirmed(
            Code.CONFIRMATION_REQUIRED,
            f"nothing was changed, as a person must agree first. This write {why}",
            next_step="Send the same execute_write call again, to have them asked.",
            question=question(request, lines),
            digest=digest,
        )

    async def require(self, session: Session) -> None:
        """Raises the question, which is asked once the transaction has ended."""
        unconfirmed = await self.lacking(session)
        if unconfirmed:
            raise unconfirmed

    def _digest(self, at_stake: Iterable[Loss]) -> str:
        request = self._request
        target = request.call.database.target
        where = target.place, target.database, target.user, target.search_path, target.startup_settings
        what = request.key, request.digest, request.limit, request.dry_run, sorted(loss.what for loss in at_stake)
        return hashlib.sha256(json.dumps([where, what]).encode()).hexdigest()
