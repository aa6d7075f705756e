"""Rows that other clients changed while a write was running. Its next attempt locks them before it begins."""

from collections.abc import Iterable

from sql_helper.db.query import Query
from sql_helper.db.session import Session
from sql_helper.features.writes.changes.record import Key
from sql_helper.features.writes.target import Target

_MOST_ROUNDS = 3


class Rivalry:
    def __init__(self) -> None:
        self.rounds = 0
        self._wanted: dict[Target, set[Key]] = {}
        self._locked: dict[Target, set[Key]] = {}

    @property
    def is_given_up(self) -> bool:
        return self.rounds >= _MOST_ROUNDS

    def add(self, target: Target, keys: Iterable[Key]) -> None:
        self._wanted.setdefault(target, set()).update(keys)

    def locked(self, target: Target) -> set[Key]:
        """Nobody else can have changed these since before the script began."""
        return self._locked.get(target, set())

    async def lock(self, session: Session) -> None:
        for target, keys in self._wanted.items():
            keys_given, is_given = target.given_keys("t", first_parameter=1)
            # They come back as they were given, since this session may write a time in another style.
            sql = f"SELECT given.* FROM {target.own_rows} AS t, {keys_given} WHERE {is_given}"
            query = Query(f"{sql} ORDER BY {target.key_of('t')} FOR NO KEY UPDATE OF t", target.as_arrays(keys))
            self._locked[target] = {tuple(key) for key in await session.fetch(query)}
