"""Keeps the indexes of one database between searches, and makes each again when what it was made of has changed."""

import asyncio
import time

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.notes.folder import NoteFiles
from sql_helper.features.schema.notes.index import NotesIndex
from sql_helper.features.schema.search.contents import read_contents
from sql_helper.features.schema.search.ranking import SearchIndex
from sql_helper.jobs.job import Job

# At most this share of the time goes to reading contents again: in a busy database, the statistics always change.
_SHARE_OF_THE_TIME = 0.05
_SURELY_WORTH_IT_SECONDS = 0.1
_LONGEST_KEPT_SECONDS = 600


class SearchMemory:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._index: SearchIndex | None = None
        self._notes: NotesIndex | None = None
        self._snapshot: Snapshot | None = None
        self._estimates: object = None
        self._made_at = 0.0
        self._seconds_to_make = 0.0

    async def index(self, job: Job, snapshot: Snapshot) -> SearchIndex:
        async with job.holding(self._lock):
            estimates = job.database.schema.estimates_sum
            if not self._index or snapshot is not self._snapshot or self._is_old(estimates):
                started = time.monotonic()
                self._index = await asyncio.to_thread(SearchIndex, snapshot, await read_contents(job, snapshot))
                self._snapshot, self._estimates, self._made_at = snapshot, estimates, time.monotonic()
                self._seconds_to_make = self._made_at - started
            return self._index

    def notes_index(self, notes: NoteFiles, snapshot: Snapshot) -> NotesIndex:
        """It blocks."""
        index = self._notes
        if not index or index.notes != notes.files or index.snapshot is not snapshot:
            index = self._notes = NotesIndex(notes.files, snapshot)
        return index

    def _is_old(self, estimates: object) -> bool:
        age = time.monotonic() - self._made_at
        is_cheap = self._seconds_to_make < max(_SURELY_WORTH_IT_SECONDS, age * _SHARE_OF_THE_TIME)
        return age > _LONGEST_KEPT_SECONDS or (estimates != self._estimates and is_cheap)
