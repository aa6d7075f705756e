"""What this process remembers of a database's writes. These are conveniences: the ledger alone says what happened."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from sql_helper.errors import Unconfirmed
from sql_helper.features.writes.changes.recorder import Lessons
from sql_helper.features.writes.losses import Loss
from sql_helper.features.writes.sizes import Size

_EXPIRY_SECONDS = 3600
_MOST_FINDINGS = 100
# Long enough to ask and be answered. After that the data may have changed.
_FINDINGS_SECONDS = 1200


@dataclass
class Findings:
    """What only running a write has shown of it."""

    losses: dict[Loss, Size | None] = field(default_factory=dict)
    """Each with its size from before it happened, once that has been measured."""
    emptied: list[str] = field(default_factory=list)
    """The tables that a trigger, a function or a block empties."""
    recording: Lessons = field(default_factory=Lessons)
    made: float = field(default_factory=time.monotonic)


class WriteMemory:
    def __init__(self) -> None:
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._findings: dict[str, Findings] = {}
        self._next_expiry = 0.0

    @asynccontextmanager
    async def turn(self, key: str, request_id: str) -> AsyncIterator[Findings]:
        """Calls with one key wait here, and not on a connection each. Findings are kept across a question."""
        async with self._turns.setdefault(key, asyncio.Lock()):
            findings = self._findings.pop(request_id, None)
            if not findings or time.monotonic() - findings.made >= _FINDINGS_SECONDS:
                findings = Findings()
            try:
                yield findings
            except Unconfirmed:
                self._findings[request_id] = findings
                if len(self._findings) > _MOST_FINDINGS:
                    del self._findings[next(iter(self._findings))]
                raise

    @property
    def is_expiry_due(self) -> bool:
        return time.monotonic() >= self._next_expiry

    def put_off_expiry(self) -> None:
        self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
