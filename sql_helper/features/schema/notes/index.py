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
from sql_helper.features.schema.notes.parts import NotePart
from sql_helper.features.schema.search.terms import TermIndex, terms_of

# The weights of a part's texts, and of a note that a model wrote.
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
    part: NotePart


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
                is_the_teams = self._parts[number].note.author is Author.TEAM
                totals[number] += score if is_the_teams else score * _MODEL
                hits[number] += 1
        # One word of a long question, somewhere in a note's text, is chance.
        least_hits = min(2, len(terms) / 3)
        relevant = [
            number for number in totals if hits[number] >= least_hits or self._parts[number].part.title in scores.texts
        ]
        best = sorted(relevant, key=totals.__getitem__, reverse=True)[:_MOST_FOUND]
        return [self._parts[number] for number in best if totals[number] >= _WEAKEST * totals[best[0]]]

    @cached_property
    def all_tables(self) -> set[Relation]:
        return self.tables_in(self._parts)

    def tables_in(self, found: Sequence[Found]) -> set[Relation]:
        names = {name for each in found for name in _DOTTED_NAME.findall(each.part.text)}
        tables = map(self._table_named, names)
        return {table.root for table in tables if table and not table.internal}

    def _table_named(self, name: str) -> Relation | None:
        """As `schema.table`, `table.column` or `table`."""
        first, *rest = (part.strip('"').lower() for part in name.split("."))
        by_name = self.snapshot.by_lower_name
        found = []
        if rest:
            found = [table for table in by_name.get(rest[0], ()) if table.schema.lower() == first]
        if not found:
            found = by_name.get(first, [])
        if len(found) == 1:
            return found[0]
        return next((table for table in found if table.on_search_path), None)


def _texts(found: Found) -> Iterator[tuple[str, float]]:
    yield found.part.title, _TITLE
    yield PurePosixPath(found.note.name).stem, _FILE_NAME
    yield found.part.text, _SQL if found.part.is_sql else _PROSE
