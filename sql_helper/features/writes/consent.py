"""Whether a person has agreed to all that a write destroys.

A yes is for one call and one list of losses. If running the write shows another, they are asked again.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping

from sql_helper.db.session import Session
from sql_helper.errors import Code, Unconfirmed
from sql_helper.features.writes import approvals, sizes
from sql_helper.features.writes.losses import Loss
from sql_helper.features.writes.memory import Findings
from sql_helper.features.writes.question import loss_line, question
from sql_helper.features.writes.request import USUAL_ROWS, Request
from sql_helper.features.writes.sizes import Size
from sql_helper.text.wording import first_few

MANY_ROWS = Loss("changes many rows")


class Consent:
    def __init__(self, request: Request, findings: Findings) -> None:
        self._request = request
        self._findings = findings
        self._mode = request.call.database.settings.confirm
        self._agreed: set[Loss] | None = None
        self.losses = dict(findings.losses)
        """All that are known of, in the order in which they were found."""

    @property
    def is_off(self) -> bool:
        return self._mode == "off"

    @property
    def is_needed_to_commit(self) -> bool:
        return self._mode == "always" or (bool(self.losses) and not self.is_off)

    @property
    def rows_without_asking(self) -> float:
        """A person who has been shown a table's size has agreed to about that many rows."""
        if self._covers(MANY_ROWS):
            return math.inf
        shown = sum(size.rows for loss, size in self.losses.items() if size and loss.changes_its_rows)
        return USUAL_ROWS + 2 * shown

    def take_as_given(self) -> None:
        """For one batch of a write that the person has been asked about as a whole."""
        self._agreed = {MANY_ROWS}

    def foresee(self, losses: Iterable[Loss]) -> None:
        for loss in losses:
            self.losses.setdefault(loss)

    def find(self, losses: Iterable[Loss]) -> None:
        """For those that only running has shown. The next call with this key then asks before it runs anything."""
        for loss in losses:
            if loss not in self.losses:
                self.losses[loss] = self._findings.losses[loss] = None

    async def measure(self, session: Session) -> None:
        """Call this before the losses happen."""
        if not self.is_off and not self._request.dry_run:
            measured = await sizes.measure(session, [loss for loss, size in self.losses.items() if not size])
            self.losses.update(measured)
            self._findings.losses.update({loss: measured[loss] for loss in self._findings.losses.keys() & measured})

    async def lacking(self, session: Session) -> Unconfirmed | None:
        """The question, unless nobody need be asked or someone has agreed."""
        request = self._request
        await self.measure(session)
        # A dry run is rolled back, but that is sure to undo only what can be seen.
        at_stake = {
            loss: size or Size() for loss, size in self.losses.items() if loss.outlasts_a_dry_run or not request.dry_run
        }
        always_asks = self._mode == "always" and not request.dry_run and self._agreed is None
        if all(map(self._covers, at_stake)) and not always_asks:
            return None
        digest = self._digest(at_stake)
        if digest == request.call.approved or approvals.take(digest):
            self._agreed = set(at_stake)
            return None
        lines = [loss_line(loss, size) for loss, size in at_stake.items()]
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

    def _covers(self, loss: Loss) -> bool:
        return self.is_off or loss in (self._agreed or ())

    def _digest(self, at_stake: Mapping[Loss, Size]) -> str:
        request = self._request
        target = request.call.database.target
        where = target.place, target.database, target.user, target.search_path, target.startup_settings
        call = request.call.person, request.key, request.digest, request.limit, request.dry_run
        lost = sorted((loss.what, loss.which or 0, size.magnitude) for loss, size in at_stake.items())
        return hashlib.sha256(json.dumps([where, call, lost]).encode()).hexdigest()
