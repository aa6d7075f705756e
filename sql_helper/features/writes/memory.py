"""What this process remembers of a database's writes. These are conveniences: the ledger alone says what happened."""

import asyncio
import time
from collections import deque
from weakref import WeakValueDictionary

_EXPIRY_SECONDS = 3600


class WriteMemory:
    def __init__(self) -> None:
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._large_writes: deque[tuple[str, int]] = deque(maxlen=100)
        self._next_expiry = 0.0

    def turn(self, key: str) -> asyncio.Lock:
        """Calls with one key wait here, and not on a connection each."""
        return self._turns.setdefault(key, asyncio.Lock())

    def note_large(self, request_id: str, rows: int) -> None:
        """Only running a write tells how many rows it touches. With this, a slow one asks before its next run."""
        self._large_writes.appendleft((request_id, rows))

    def rows_found(self, request_id: str) -> int:
        return next((rows for known, rows in self._large_writes if known == request_id), 0)

    @property
    def is_expiry_due(self) -> bool:
        return time.monotonic() >= self._next_expiry

    def put_off_expiry(self) -> None:
        self._next_expiry = time.monotonic() + _EXPIRY_SECONDS
