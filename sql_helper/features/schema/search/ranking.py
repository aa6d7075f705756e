"""Ranks tables, views and functions for a question: by their own words, by their neighbours', and by how used they are."""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sql_helper.catalog.model import Function, Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.schema.data.profile import TableProfile
from sql_helper.features.schema.search.contents import Contents, HeldValue
from sql_helper.features.schema.search.terms import TermIndex, terms_of
from sql_helper.text import words

Entry = Relation | Function

# The weights of an entry's texts.
_NAME = 2.5
_COMMENT = 1.2
_COLUMN = 1.0
_LABEL = 0.9
_COLUMN_COMMENT = 0.5
_SCHEMA = 0.5
_VALUE = 0.8
# BM25's b: how far a wide table's columns count for less.
_WIDTH = 0.5
_USUAL_WIDTH = 10
# The best few lend their words to the tables that join them.
_LENDERS = 15
_NEIGHBOUR = 0.55
_SHARE = 0.15
_GUESS = 0.9
_SAME_SCHEMA = 0.2
_MOST_NEIGHBOURS = 200
_MEANING = 0.6
_NOTED = 0.8
_USE = 0.1
# What the score is multiplied by for each of these.
_FUNCTION = 0.7
_COPY = 0.8
_VIEW = 0.9
# Matches that score less than this share of the best are noise.
_WEAKEST = 0.15
_DATED = re.compile(r"20\d\d_?\d\d_?\d\d$")
_COPY_WORDS = frozenset(
    words.split("old bak backup bkp copy tmp temp test dev scratch sandbox deprecated archive legacy raw stg staging")
)


@dataclass(frozen=True)
class Hints:
    """What is known of a question besides its words."""

    noted: Collection[Relation] = ()
    """The tables that its notes name."""
    ever_noted: Collection[Relation] = ()
    synonyms: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    nearness: Mapping[int, float] = field(default_factory=dict)
    """From 0 to 1, for the entries that are nearest to it in meaning."""


@dataclass(frozen=True)
class Matches:
    ranked: list[Entry]
    texts: set[str]
    """The names, comments, labels and JSON keys that matched."""
    values: Sequence[HeldValue]
    profiles: Mapping[Relation, TableProfile]


def entries_of(snapshot: Snapshot) -> list[Entry]:
    return [*snapshot.listed, *(function for function in snapshot.functions if not function.internal)]


class SearchIndex:
    def __init__(self, snapshot: Snapshot, contents: Contents) -> None:
        self._entries = snapshot.derived(entries_of)
        self._numbers = {entry: number for number, entry in enumerate(self._entries)}
        self.contents = contents
        self.terms = TermIndex(_texts(entry, snapshot.enums, contents) for entry in self._entries)
        self._neighbours = _neighbours(snapshot.listed, self._numbers)
        self._priors = [_prior(entry, contents) for entry in self._entries]

    def search(self, question: str, hints: Hints) -> Matches:
        scores = self.terms.score(terms_of(question), hints.synonyms)
        values = self.contents.values_in(question)
        by_term = [*scores.by_term, *self._score_values(values)]
        own: dict[int, float] = defaultdict(float)
        for term in by_term:
            for number, score in term.items():
                own[number] += score
        best = max(own.values(), default=1)
        # Meaning counts a little less than one rare word: all that a short question may have, and little in a long one.
        rare_word = math.log(1 + len(self._entries))
        for number, nearness in hints.nearness.items():
            own[number] += _MEANING * rare_word * nearness
        for relation in hints.noted:
            own[self._numbers[relation]] += _NOTED * best
        for number in own:
            own[number] *= self._priors[number]
        for relation in hints.ever_noted:
            if self._numbers[relation] in own:
                own[self._numbers[relation]] *= 1 + _USE
        final = self._with_neighbours(own, by_term)
        floor = max(final.values(), default=0) * _WEAKEST
        order = [number for number, score in final.items() if score > floor]
        order.sort(key=final.__getitem__, reverse=True)
        return Matches([self._entries[number] for number in order], scores.texts, values, self.contents.profiles)

    def _score_values(self, values: Sequence[HeldValue]) -> Iterator[dict[int, float]]:
        by_value = defaultdict(set)
        for held in values:
            by_value[words.split(held.value)].add(self._numbers[held.relation])
        for numbers in by_value.values():
            yield dict.fromkeys(numbers, _VALUE * math.log(1 + len(self._entries) / len(numbers)))

    def _with_neighbours(self, own: Mapping[int, float], by_term: Sequence[Mapping[int, float]]) -> dict[int, float]:
        """A question's words are spread over tables that join. Each gains those that it lacks and a neighbour has."""
        lenders = heapq.nlargest(_LENDERS, own, key=own.__getitem__)
        borrowed: dict[int, dict[int, float]] = defaultdict(dict)
        shares: dict[int, float] = defaultdict(float)
        in_schema: dict[str, dict[int, float]] = defaultdict(dict)
        for lender in lenders:
            has = [(place, term[lender]) for place, term in enumerate(by_term) if lender in term]
            _keep_greatest(in_schema[self._entries[lender].schema], has, 1)
            neighbours = self._neighbours.get(lender, {})
            if len(neighbours) > _MOST_NEIGHBOURS:
                continue
            for number, sureness in neighbours.items():
                closeness = _NEIGHBOUR * sureness
                _keep_greatest(borrowed[number], has, closeness)
                shares[number] = max(shares[number], closeness * own[lender])
        final = dict(own)
        for number in borrowed.keys() | lenders:
            nearby = dict(borrowed[number])
            _keep_greatest(nearby, list(in_schema[self._entries[number].schema].items()), _SAME_SCHEMA)
            gained = sum(max(0, score - by_term[place].get(number, 0)) for place, score in nearby.items())
            final[number] = own.get(number, 0) + (gained + _SHARE * shares[number]) * self._priors[number]
        return final


def _keep_greatest(kept: dict[int, float], scores: Sequence[tuple[int, float]], factor: float) -> None:
    for place, score in scores:
        if score * factor > kept.get(place, 0):
            kept[place] = score * factor


def _neighbours(relations: Sequence[Relation], numbers: Mapping[Entry, int]) -> dict[int, dict[int, float]]:
    """How surely each joins each other: by a declared key, or by a guessed one."""
    found: dict[int, dict[int, float]] = defaultdict(dict)
    for relation in relations:
        for key in relation.references:
            one, other = numbers[relation], numbers.get(key.target.root)
            if other is not None and other != one:
                found[one][other] = found[other][one] = 1 if key.oid else _GUESS
    return found


def _prior(entry: Entry, contents: Contents) -> float:
    """Between like matches: a table before a view or a function, and the one that is in use before its copy."""
    if isinstance(entry, Function):
        return _FUNCTION
    is_a_copy = not _COPY_WORDS.isdisjoint([*words.split(entry.schema), *words.split(entry.name)])
    is_a_copy |= bool(_DATED.search(entry.name))
    rows, scans = contents.use.get(entry, (0, 0))
    # Each is 1 at a million.
    use = min(1, math.log10(1 + rows) / 6) + min(1, math.log10(1 + scans) / 6)
    if entry.relkind == "v":
        use = 0.5  # nothing counts its use
    standing = 0.01 * min(5, len(entry.referenced_by)) + 0.01 * entry.on_search_path
    prior = 1 + _USE * use + standing
    if is_a_copy:
        prior *= _COPY
    if entry.relkind == "v":
        prior *= _VIEW
    return prior * (0.9 if entry.relkind == "v" else 1)


def _texts(entry: Entry, enums: Mapping[str, Sequence[str]], contents: Contents) -> Iterator[tuple[str | None, float]]:
    yield from [(entry.name, _NAME), (entry.comment, _COMMENT)]
    if entry.schema != "public":
        yield entry.schema, _SCHEMA
    if isinstance(entry, Function):
        return
    columns = {column.name: column for member in reversed([*entry.family()]) for column in member.columns}
    scale = 1 / (1 - _WIDTH + _WIDTH * max(len(columns) / _USUAL_WIDTH, 1))
    for column in columns.values():
        yield column.name, scale * _COLUMN
        yield column.comment, scale * _COLUMN_COMMENT
        yield from ((label, _LABEL) for label in enums.get(column.element_type, ()))
    yield from ((key, scale * _LABEL) for key in contents.json_keys(entry))
    for member in entry.family():
        if member.parent and member.parent.relkind != "p":
            yield from [(member.name, _COLUMN), (member.comment, _COLUMN_COMMENT)]
