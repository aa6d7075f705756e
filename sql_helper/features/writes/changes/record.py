"""The changes that a write made, row by row, in private temporary storage."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.db.rows import TextRows
from sql_helper.features.writes.changes.images import Change, Values
from sql_helper.features.writes.target import Target
from sql_helper.jobs.spool import Quota, Spool
from sql_helper.text.wording import MB

MOST_ROWS = 10_000
MOST_BYTES = 64 * MB

Key = tuple[str | None, ...]


@dataclass(frozen=True)
class RecordedStatement:
    number: int
    """Its place in the script, from 1."""
    verb: str
    target: Target
    assigned: frozenset[str]
    """The columns that it sets."""
    first_row: int
    rows: int
    all_rows: int
    """With those that are not in the record."""

    def key(self, values: Values) -> Key:
        return tuple(values[part.place] for part in self.target.key)


class Record:
    def __init__(self) -> None:
        quota = Quota(MOST_ROWS, MOST_BYTES, whole_row_bytes=MOST_BYTES)
        self._spool = Spool(quota, reply_cap=0, make_room=lambda _: None)
        self.statements: list[RecordedStatement] = []

    @property
    def rows(self) -> int:
        return self._spool.rows

    @property
    def size(self) -> int:
        return self._spool.size

    @property
    def is_in_a_file(self) -> bool:
        return self._spool.memory < self._spool.size

    async def add(self, lines: Sequence[bytes]) -> bool:
        """Tells whether all were kept. Raises if the disk is full."""
        return await self._spool.add(TextRows(b"\n".join([*lines, b""]), len(lines)))

    async def changes(self, statement: RecordedStatement, most: int = MOST_ROWS) -> list[Change]:
        await self._spool.seal()
        text = await self._spool.read(statement.first_row, min(most, statement.rows), MOST_BYTES + 1)
        return [Change(line.decode()) for line in text.splitlines()]

    async def put_away(self) -> None:
        await self._spool.seal()
        await self._spool.leave_memory()

    def close(self) -> None:
        self._spool.close()
