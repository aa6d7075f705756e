"""Finds the parts of notes that a question is about, and the tables that they name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.notes.folder import Note
from sql_helper.features.schema.notes.mark import Author
from sql_helper.features.schema.notes.parts import Part
from sql_helper.features.schema.search.terms import TermIndex, terms_of

_TITLE = 3.0
_FILE_NAME = 1.5
_PROSE = 1.0
_SQL = 0.3
_MODEL = 0.8
_MOST_FOUND = 3
# Of the best part's score.
_WEAKEST = 0.5
_NAME = r'(?:"[^"\n]+"|[^\W\d][\w$]*)'
_DOTTED_NAME = re.compile(rf"{_NAME}(?:\.{_NAME})*")


class Found(NamedTuple):
    note: Note
    part: Part


class NotesIndex:
    def __init__(self, notes: tuple[Note, ...], snapshot: Snapshot) -> None:
        self.notes = notes
        self.snapshot = snapshot
        self._parts = [Found(note, part) for note in notes for part in note.parts]
        self._terms = TermIndex(map(_texts, self._parts))

    def search(self, question: str) -> list[Found]:
        terms = terms_of(question)
        scores = self._terms.score(terms)
        totals: dict[int, float] = defaultdict(float)
        hits: dict[int, int] = defaultdict(int)
        for term in scores.by_term:
            for number, score in term.items():
                totals[number] += score * (1 if self._parts[number].note.author is Author.TEAM else _MODEL)
                hits[number] += 1
        # One word of a long question, somewhere in a note's text, is chance.
        about_it = [
            number
            for number in totals
            if hits[number] >= min(2, len(terms) / 3) or self._parts[number].part.title in scores.texts
        ]
        about_it.sort(key=totals.__getitem__, reverse=True)
        return [
            self._parts[number] for number in about_it[:_MOST_FOUND] if totals[number] >= _WEAKEST * totals[about_it[0]]
        ]

    @cached_property
    def all_tables(self) -> set[Relation]:
        return self.tables_in(self._parts)

    def tables_in(self, found: Sequence[Found]) -> set[Relation]:
        names = {name for each in found for name in _DOTTED_NAME.findall(each.part.text)}
        tables = (self._table_named([part.strip('"').lower() for part in name.split(".")]) for name in names)
        return {table.root for table in tables if table and not table.internal}

    def _table_named(self, parts: Sequence[str]) -> Relation | None:
        """As `schema.table`, `table.column` or `table`."""
        qualified = self.snapshot.by_lower_name.get(parts[1], ()) if parts[1:] else ()
        found = [table for table in qualified if table.schema.lower() == parts[0]]
        found = found or self.snapshot.by_lower_name.get(parts[0], [])
        return found[0] if len(found) == 1 else next((table for table in found if table.on_search_path), None)


def _texts(found: Found) -> Iterator[tuple[str, float]]:
    yield found.part.title, _TITLE
    yield PurePosixPath(found.note.name).stem, _FILE_NAME
    yield found.part.text, _SQL if found.part.is_sql else _PROSE
