"""Foresees a very large page, which is the only kind of reply for which a read is worth wrapping in COPY."""

from collections import deque

from sql_helper.sql.reads import Read
from sql_helper.sql.uses import Use

_MANY_ROWS = 500
_LARGE_CAP = 100_000  # well above the default


class LargeReads:
    """Remembers the names in recent reads that gave many rows."""

    def __init__(self) -> None:
        self._recent: deque[frozenset[Use]] = deque(maxlen=20)

    def expects(self, read: Read, max_rows: int, reply_cap: int) -> bool:
        return max_rows >= _MANY_ROWS and reply_cap >= _LARGE_CAP and read.uses in self._recent

    def note(self, read: Read, rows: int) -> None:
        if read.uses in self._recent:
            self._recent.remove(read.uses)
        if rows >= _MANY_ROWS:
            self._recent.append(read.uses)
