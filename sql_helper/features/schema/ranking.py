"""Ranks tables, views and functions by how well their names, columns, comments and enum labels match a search."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sql_helper.catalog.model import Function, Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.text import words

_NAME, _COMMENT, _COLUMN, _LABEL, _COLUMN_COMMENT, _CHILD, _SCHEMA = 3.0, 1.6, 1.5, 1.4, 1.2, 1.0, 0.8
_FILLER = frozenset(
    words.split("a an and are by for from how in is of on or per the to what where which who with table")
)
_MOST_TERMS = 24
# Matches that score less than this share of the best are noise.
_WEAKEST = 0.2


@dataclass(frozen=True)
class Matches:
    ranked: list[Relation | Function]
    texts: set[str]
    """The names, comments and labels that matched."""


class SearchIndex:
    def __init__(self, snapshot: Snapshot) -> None:
        functions = [function for function in snapshot.functions if not function.internal]
        self._entries: list[Relation | Function] = [*snapshot.listed, *functions]
        # Large schemas repeat their column names, so each distinct text is split and scored once.
        self._holders: dict[str, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, entry in enumerate(self._entries):
            for text, weight in _texts(entry, snapshot.enums):
                if text:
                    self._holders[text][weight].append(number)
        self._texts_with: dict[str, list[str]] = defaultdict(list)
        self._words = {text: words.split(text) for text in self._holders}
        for text, parts in self._words.items():
            for word in set(parts):
                self._texts_with[word].append(text)
        self._vocabulary = [word for word in self._texts_with if not word.isdigit()]
        self._priors = list(map(_prior, self._entries))

    def search(self, search: str) -> Matches:
        typed = list(dict.fromkeys(words.split(search[:1000])))[:_MOST_TERMS]
        terms = [term for term in typed if term not in _FILLER] or typed
        similar = [self._similar_words(term) for term in terms]
        by_term = [self._best_by_text(near) for near in similar]
        matched_words = set(typed).union(*similar)
        # A text that is all matched words is what was meant; one that matches several terms even more so.
        boost = {}
        for text in set[str]().union(*by_term):
            parts = self._words[text]
            share = sum(map(matched_words.__contains__, parts)) / len(parts)
            boost[text] = (0.7 + 0.3 * share) * (0.85 + 0.15 * sum(text in texts for texts in by_term))
        scores = [0.0] * len(self._entries)
        hits = Counter[int]()
        for texts in by_term:
            holders: dict[float, list[int]] = defaultdict(list)
            for text, quality in texts.items():
                for weight, numbers in self._holders[text].items():
                    holders[weight * quality * boost[text]] += numbers
            best = {number: score for score in sorted(holders) for number in holders[score]}
            rarity = 1 + math.log1p(len(self._entries) / (1 + len(best))) / 2
            for number, score in best.items():
                scores[number] += score * rarity
            hits.update(best.keys())
        for number, count in hits.items():
            scores[number] *= (1 + count / len(terms)) * self._priors[number]
        floor = max(scores, default=0) * _WEAKEST
        order = [number for number, score in enumerate(scores) if score > floor]
        order.sort(key=scores.__getitem__, reverse=True)
        return Matches([self._entries[number] for number in order], set(boost))

    def _best_by_text(self, similar: Mapping[str, float]) -> dict[str, float]:
        ascending = sorted(similar, key=similar.__getitem__)
        return {text: similar[word] for word in ascending for text in self._texts_with[word]}

    def _similar_words(self, term: str) -> dict[str, float]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        found = {}
        if words.is_unspaced(term):
            found = {word: 0.7 for word in self._vocabulary if term in word or word == term[0] or word == term[-1]}
        elif len(term) >= 3 and not term.isdigit():
            for word in self._vocabulary:
                if (term in word or word[0] == term[0]) and (quality := _kinship(term, word)):
                    found[word] = quality
            # A word that exists is seldom a typo.
            if len(term) >= 4 and term not in self._texts_with:
                typos = 1 if len(term) < 8 else 2
                near = process.extract(term, self._vocabulary, scorer=OSA.distance, score_cutoff=typos, limit=20)
                found |= {word: 0.95 - 0.1 * distance for word, distance, _ in near}
        return found | ({term: 1.0} if term in self._texts_with else {})


def _kinship(term: str, word: str) -> float:
    shorter, longer = sorted((term, word), key=len)
    if len(shorter) < 3:
        return 0
    if longer.startswith(shorter):  # cust, customer
        return 0.45 + 0.4 * len(shorter) / len(longer)
    if len(term) >= 4 and term in word:  # mail, email; name, firstname
        return 0.6
    stem = shorter.removesuffix("ing").removesuffix("ed").removesuffix("e")
    if len(stem) >= 4 and longer.startswith(stem):  # rented, rental
        return 0.55
    letters = iter(longer)
    is_skeleton = len(shorter) <= 5 and not set(shorter[1:]) & set("aeiou")
    return 0.55 if is_skeleton and all(letter in letters for letter in shorter) else 0  # qty, quantity


def _prior(entry: Relation | Function) -> float:
    """Between equal matches: a table before a view or a function, and a well-used table first."""
    if isinstance(entry, Function):
        return 0.7
    return (0.9 if entry.relkind == "v" else 1) + 0.01 * min(5, len(entry.referenced_by)) + 0.01 * entry.on_search_path


def _texts(entry: Relation | Function, enums: Mapping[str, Sequence[str]]) -> Iterator[tuple[str | None, float]]:
    yield from [(entry.name, _NAME), (entry.comment, _COMMENT), (entry.schema, _SCHEMA)]
    if isinstance(entry, Relation):
        columns = {column.name: column for member in reversed([*entry.family()]) for column in member.columns}
        for column in columns.values():
            yield from [(column.name, _COLUMN), (column.comment, _COLUMN_COMMENT)]
            yield from ((label, _LABEL) for label in enums.get(column.type.removesuffix("[]"), ()))
        for member in entry.family():
            if member.parent and member.parent.relkind != "p":
                yield from [(member.name, _COLUMN), (member.comment, _CHILD)]
