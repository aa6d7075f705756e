"""What this process remembers of a database's writes. These are conveniences: the ledger alone says what happened."""

import asyncio
import time
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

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
    made: float = field(default_factory=time.monotonic)


class WriteMemory:
    def __init__(self) -> None:
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._findings: dict[str, Findings] = {}
        self._next_expiry = 0.0

    def turn(self, key: str) -> asyncio.Lock:
        """Calls with one key wait here, and not on a connection each."""
        return self._turns.setdefault(key, asyncio.Lock())

    def take_findings(self, request_id: str) -> Findings:
        findings = self._findings.pop(request_id, None)
        is_recent = findings and time.monotonic() - findings.made < _FINDINGS_SECONDS
        return findings if findings and is_recent else Findings()

    def keep_findings(self, request_id: str, findings: Findings) -> None:
        """For the call that follows a question."""
        self._findings[request_id] = findings
        if len(self._findings) > _MOST_FINDINGS:
            del self._findings[next(iter(self._findings))]

    @property
    def is_expiry_due(self) -> bool:
        return time.monotonic() >= self._next_expiry

    def put_off_expiry(self) -> None:
        self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
