"""Scores entries by the words of a question: BM25 over their weighted texts, with stems, typos and abbreviations."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from sql_helper.caching import cached
from sql_helper.text import words
from sql_helper.text.near import typos_allowed

Texts = Iterable[tuple[str | None, float]]
"""An entry's names, comments and the like, each with its weight."""

# They say how to ask, and not what about.
_STOP_WORDS = frozenset(
    words.split("""
    a about above across after again against all along also am among an and any are as at be because been before being
    below between both but by can could did do does doing during each either ever every few for from get give had has
    have having he her here him his how i if in into is it its just least less many me more most much my neither never
    no nor not of off on once one only or other our out over own per please same she should since so some such than that
    the their them then there these they this those through to too under until up us very via was we were what when
    where whether which while who whom whose why will with within without would you your
    show list find tell display return provide include including calculate compute table column
    average avg maximum minimum max min highest lowest largest smallest top distinct different unique
    sorted ordered descending ascending corresponding respective
    """)
)
# These are as often how one asks as what a column is called.
_WEAK_WORDS = frozenset(words.split("number count total sum amount first last information"))
_WEAK = 0.4
_MOST_TERMS = 32
# How well a word of the schema matches a term, where the term itself is 1.
_SAME_STEM = 0.9
_INSIDE = 0.7
_STARTS_WITH_THE_STEM = 0.6
_ABBREVIATION = 0.55
_SYNONYM_OF_A_KNOWN_WORD = 0.3
# BM25's k1: how soon more weight stops adding to a score.
_K1 = 1.5
# The share of a text's weight that depends on how much of it matched.
_WHOLE_TEXT = 0.5


@dataclass(frozen=True)
class Scores:
    by_term: Sequence[Mapping[int, float]]
    """For each word of the question, what it gives to each entry that has it."""
    texts: set[str]
    """Those that matched."""


def is_stop_word(word: str) -> bool:
    return word in _STOP_WORDS


def terms_of(question: str) -> list[str]:
    typed = list(dict.fromkeys(words.split(question)))
    terms = [term for term in typed if term not in _STOP_WORDS] or typed
    return terms[:_MOST_TERMS]


class TermIndex:
    def __init__(self, entries: Iterable[Texts]) -> None:
        # Large schemas repeat their column names, so each distinct text is split and scored once.
        self._holders: dict[str, dict[float, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._size = 0
        for number, texts in enumerate(entries):
            self._size += 1
            for text, weight in texts:
                if text:
                    self._holders[text][weight].append(number)
        self._words = {
            text: [word for word in words.split(text) if word not in _STOP_WORDS] or words.split(text)
            for text in self._holders
        }
        self._texts_with: dict[str, list[str]] = defaultdict(list)
        for text in self._holders:
            for word in set(words.split(text)):
                self._texts_with[word].append(text)
        self.vocabulary = [word for word in self._texts_with if not word.isdigit()]
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for word in self.vocabulary:
            self._by_stem[_stem(word)].append(word)

    def score(self, terms: Sequence[str], synonyms: Mapping[str, Mapping[str, float]] | None = None) -> Scores:
        """`synonyms` gives, for a term, other words and how near each is."""
        similar = [self._with_synonyms(term, (synonyms or {}).get(term, {})) for term in terms]
        for first, second, near in zip(terms, terms[1:], similar, strict=False):
            if first + second in self._texts_with:  # first name, firstname
                near[first + second] = 1
        matched: dict[str, float] = {}
        for near in similar:
            matched |= near
        texts = {text for word in matched for text in self._texts_with[word]}
        wholeness = {text: self._matched_share(text, matched) for text in texts}
        by_term = [self._score_one(term, near, wholeness) for term, near in zip(terms, similar, strict=True)]
        return Scores(by_term, set(wholeness))

    def _matched_share(self, text: str, matched: Mapping[str, float]) -> float:
        """A text whose words all matched is likely what was meant."""
        its_words = self._words[text]
        return sum(matched.get(word, 0) for word in its_words) / len(its_words)

    def _score_one(self, term: str, similar: Mapping[str, float], wholeness: Mapping[str, float]) -> dict[int, float]:
        ascending = sorted(similar, key=similar.__getitem__)
        qualities = {text: similar[word] for word in ascending for text in self._texts_with[word]}
        # Entries are handled in lists, by the score that they share, since thousands may have one column.
        by_score: dict[float, list[int]] = defaultdict(list)
        held: dict[int, float] = {}
        for text, quality in sorted(qualities.items(), key=lambda pair: pair[1]):
            factor = quality * (1 - _WHOLE_TEXT + _WHOLE_TEXT * wholeness[text])
            for weight, numbers in self._holders[text].items():
                frequency = weight * factor
                by_score[math.sqrt(quality) * frequency * (_K1 + 1) / (frequency + _K1)] += numbers
                held.update(dict.fromkeys(numbers, quality))
        holders = sum(held.values())
        rarity = math.log(1 + (self._size - holders + 0.5) / (holders + 0.5))
        if term in _WEAK_WORDS:
            rarity *= _WEAK
        scores: dict[int, float] = {}
        for score in sorted(by_score):  # so that an entry is left with its best
            scores.update(dict.fromkeys(by_score[score], rarity * score))
        return scores

    def _with_synonyms(self, term: str, synonyms: Mapping[str, float]) -> dict[str, float]:
        """Where the schema has the word itself, another is less likely to be what was meant."""
        factor = _SYNONYM_OF_A_KNOWN_WORD if _stem(term) in self._by_stem else 1
        return {word: quality * factor for word, quality in synonyms.items()} | self._similar_words(term)

    def _similar_words(self, term: str) -> dict[str, float]:
        """The schema's words that may be meant, each with how well it matches."""
        found = {}
        if words.is_unspaced(term):
            found = {word: _INSIDE for word in self.vocabulary if term in word or word in (term[0], term[-1])}
        elif len(term) >= 3 and not term.isdigit():
            likely = [word for word in self.vocabulary if term in word or word[0] == term[0]]
            for word in likely:
                quality = _kinship(term, word)
                if quality:
                    found[word] = quality
            same_stem = self._by_stem.get(_stem(term), ())
            # A word that exists is seldom a typo.
            if len(term) >= 4 and not same_stem:
                found |= self._corrections(term)
            found |= dict.fromkeys(same_stem, _SAME_STEM)
        if term in self._texts_with:
            found[term] = 1.0
        return found

    def _corrections(self, term: str) -> dict[str, float]:
        """The words of which the term may be a typo."""
        from rapidfuzz import process  # slow to load, and most runs never need it
        from rapidfuzz.distance import OSA

        typos = typos_allowed(term)
        near = process.extract(term, self.vocabulary, scorer=OSA.distance, score_cutoff=typos, limit=20)
        # The first letter is seldom mistyped: `rate` is not `date`.
        return {word: 0.9 - 0.1 * distance for word, distance, _ in near if word[0] in term[:2]}


@cached(most=65536)
def _stem(word: str) -> str:
    # A stemmer has state, so threads cannot share one.
    from snowballstemmer.english_stemmer import EnglishStemmer

    return str(EnglishStemmer().stemWord(word))


def _kinship(term: str, word: str) -> float:
    shorter, longer = sorted((term, word), key=len)
    if len(shorter) < 3:
        return 0
    if longer.startswith(shorter):  # cust, customer
        return 0.45 + 0.4 * len(shorter) / len(longer)
    if len(term) >= 4 and term in word:  # mail, email; name, firstname
        return _INSIDE + (0.95 - _INSIDE) * len(term) / len(word)
    if len(_stem(term)) >= 4 and word.startswith(_stem(term)):  # rented, rental
        return _STARTS_WITH_THE_STEM
    return _ABBREVIATION if _abbreviates(shorter, longer) else 0


def _abbreviates(short: str, word: str) -> bool:
    """As `qty` does `quantity`: some of its letters in order, with no vowel after the first."""
    if len(short) > 5 or set(short[1:]) & set("aeiou"):
        return False
    rest_of_the_word = iter(word)  # each search goes on from where the last one stopped
    return all(letter in rest_of_the_word for letter in short)
