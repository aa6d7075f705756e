"""What a transaction may take: which share of the pool, and how much time."""

from enum import IntEnum, auto
from typing import NamedTuple


class Lane(IntEnum):
    SHORT = auto()
    LONG = auto()
    """At most half the pool."""
    DIAGNOSIS = auto()
    """Has a slot of its own, so that it works when the others are full."""


class Timeout(NamedTuple):
    seconds: float
    source: str
    """The setting that an error names."""

    @property
    def milliseconds(self) -> int:
        return round(self.seconds * 1000)

    def within(self, role_ms: int, role_setting: str) -> "Timeout":
        """A stricter limit that the database's owner set is never lifted."""
        if 0 < role_ms < self.milliseconds:
            return Timeout(role_ms / 1000, f"this role's {role_setting} in the database")
        return self


class Limits(NamedTuple):
    lane: Lane
    statement: Timeout
    lock: Timeout

    def with_short_lock_wait(self, seconds: float) -> "Limits":
        return self._replace(lock=self.lock._replace(seconds=min(seconds, self.lock.seconds)))
