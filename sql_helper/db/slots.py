"""Shares out a pool's slots, among lanes and among people."""

import asyncio
from collections.abc import Sequence
from weakref import WeakValueDictionary

from sql_helper.db.limits import Lane, Limits
from sql_helper.errors import Code, Error


class Share:
    """The gates of each lane: those of the whole pool, or those of one person."""

    def __init__(self, slots: int, long_slots: int, has_diagnosis_slot: bool) -> None:
        shared = asyncio.Semaphore(slots)
        self.gates = {
            Lane.SHORT: [shared],
            Lane.LONG: [asyncio.Semaphore(long_slots), shared],
            Lane.DIAGNOSIS: [asyncio.Semaphore(1) if has_diagnosis_slot else shared],
        }


class Slot:
    """A place in one lane, to be taken once and released once."""

    def __init__(self, gates: Sequence[asyncio.Semaphore], share: Share | None) -> None:
        self._gates = gates
        self._share = share  # which lasts as long as any of its slots
        self._passed: list[asyncio.Semaphore] = []

    @property
    def is_free(self) -> bool:
        return not any(gate.locked() for gate in self._gates)

    async def take(self, limits: Limits) -> None:
        """Call `release` even if this fails."""
        # A long query's turn comes when those before it end, and each of them has a deadline.
        if self.is_free or limits.lane is Lane.LONG:
            return await self._pass_gates()
        limit = limits.statement
        try:
            async with asyncio.timeout(limit.seconds):
                await self._pass_gates()
        except TimeoutError:
            raise Error(
                Code.TIMEOUT,
                f"no connection came free in {limit.seconds:g} s, the limit set by {limit.source}",
                detail="One person may use half of the connections." if self._share else None,
                next_step="Wait for or cancel running tasks, or have the owner raise SQL_HELPER_MAX_CONNECTIONS.",
            ) from None

    def release(self) -> None:
        while self._passed:
            self._passed.pop().release()

    async def _pass_gates(self) -> None:
        for gate in self._gates:
            await gate.acquire()
            self._passed.append(gate)


class Slots:
    def __init__(self, size: int) -> None:
        self.long = _half(size)
        # A pool of one or two cannot spare a slot for diagnosis.
        self._has_diagnosis_slot = size > 2
        self._per_person = _half(size)
        self._everyone = Share(size - 1 if self._has_diagnosis_slot else size, self.long, self._has_diagnosis_slot)
        self._shares: WeakValueDictionary[str, Share] = WeakValueDictionary()

    def slot(self, lane: Lane, person: str | None) -> Slot:
        if person is None:
            return Slot(self._everyone.gates[lane], None)
        share = self._shares.get(person)
        if not share:
            share = self._shares[person] = Share(self._per_person, _half(self._per_person), self._has_diagnosis_slot)
        # Their own gates come first, so that their queries queue there and not ahead of other people's.
        return Slot([*share.gates[lane], *self._everyone.gates[lane]], share)


def _half(slots: int) -> int:
    return max(1, slots // 2)
