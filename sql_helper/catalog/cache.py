"""Keeps the latest snapshot of the schema, and checks at every use that it is still true."""

import asyncio
from collections.abc import Callable
from decimal import Decimal

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.db.session import Session

_PARTS = "relations", "comments", "keys", "functions", "enums", "view_inputs"


class SnapshotCache:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        """Held around `refresh`, so that callers who arrive together share one load."""
        self.on_change: Callable[[], None] = lambda: None
        self.latest: Snapshot | None = None
        self._token: str | None = None
        self._structure: str | None = None
        self.estimates_sum: Decimal | None = None
        """It changes with nearly every ANALYZE."""

    async def refresh(self, session: Session) -> Snapshot:
        if self.latest:
            [fingerprint] = await session.fetch(_fingerprint(self._token, self.estimates_sum), last=True)
            if fingerprint["structure"] in (None, self._structure):
                return self._adopt(self.latest, fingerprint)
        # The fingerprint goes first: a change made meanwhile then causes one load too many, and never one too few.
        queries = [_fingerprint(None, None), *(own(sql_file(__package__, part)) for part in _PARTS)]
        first, *parts = await session.send(*queries, last=True)
        snapshot = await asyncio.to_thread(lambda: Snapshot(*(part.records for part in parts)))
        if self.latest:
            self.on_change()
        return self._adopt(snapshot, first.records[0])

    def _adopt(self, snapshot: Snapshot, fingerprint: Record) -> Snapshot:
        self.latest = snapshot
        self._token = fingerprint["token"]
        if fingerprint["structure"]:
            self._structure = fingerprint["structure"]
            self.estimates_sum = fingerprint["estimates_sum"]
        estimates = fingerprint["estimates"]
        if estimates:
            for oid, relation in snapshot.by_oid.items():
                relation.own_rows = estimates.get(str(oid))
        return snapshot


def _fingerprint(token: str | None, estimates_sum: Decimal | None) -> Query:
    return own(sql_file(__package__, "fingerprint"), token, estimates_sum)
