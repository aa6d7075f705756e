"""Keeps the old values of recent writes, in this process alone. They never go in the ledger."""

import asyncio
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from sql_helper.features.writes.changes.record import Record
from sql_helper.sql.statement import Params
from sql_helper.text.wording import MB

KEPT_SECONDS = 3600
_MOST_WRITES = 1000
_MOST_BYTES = 512 * MB
# Each holds a file open, and macOS allows a process 256.
_MOST_IN_FILES = 30


class Owner(NamedTuple):
    """The person who made a write, and its key."""

    person: str | None
    key: str


@dataclass(frozen=True)
class Undoable:
    record: Record
    sql: str
    params: Params
    """The start of each, for a question to a person."""


@dataclass(frozen=True)
class NotUndoable:
    why: str


class UndoStore:
    """One for each database."""

    def __init__(self) -> None:
        self._writes: dict[Owner, Undoable | NotUndoable] = {}
        """The oldest first."""
        self._timers: dict[Owner, asyncio.TimerHandle] = {}
        self._in_files: dict[Owner, Record] = {}

    def find(self, owner: Owner) -> Undoable | NotUndoable | None:
        return self._writes.get(owner)

    def keep(self, owner: Owner, write: Undoable | NotUndoable) -> None:
        self.forget(owner)
        self._writes[owner] = write
        self._timers[owner] = asyncio.get_running_loop().call_later(KEPT_SECONDS, self.forget, owner)
        if isinstance(write, Undoable) and write.record.is_in_a_file:
            self._in_files[owner] = write.record
        while len(self._in_files) > _MOST_IN_FILES or sum(each.size for each in self._in_files.values()) > _MOST_BYTES:
            self.forget(_first_to_go(self._in_files))
        if len(self._writes) > _MOST_WRITES:
            self.forget(_first_to_go(self._writes))

    def forget(self, owner: Owner) -> None:
        write = self._writes.pop(owner, None)
        self._in_files.pop(owner, None)
        if write:
            self._timers.pop(owner).cancel()
        if isinstance(write, Undoable):
            write.record.close()


def _first_to_go(owners: Collection[Owner]) -> Owner:
    """The oldest of whoever has the most, so that a busy person does not cost others their undo."""
    [(busiest, _)] = Counter(owner.person for owner in owners).most_common(1)
    return next(owner for owner in owners if owner.person == busiest)
