"""What a question is near to in meaning: whole tables, and single words of the schema."""

from collections.abc import Callable, Sequence

import numpy as np

from sql_helper.catalog.model import Function
from sql_helper.features.schema.search.encoder import Encoder
from sql_helper.features.schema.search.ranking import Entry
from sql_helper.features.schema.search.terms import terms_of
from sql_helper.text import words

_NEAREST_ENTRIES = 80
_SYNONYMS = 8
# Cosines. Below the first, two words are merely about the same things.
_LEAST_FOR_A_SYNONYM = 0.55
_LEAST_FOR_AN_ENTRY = 0.15
_SYNONYM_WEIGHT = 0.9
_MOST_WORDS = 20_000


class Meanings:
    def __init__(
        self, encoder: Encoder, entries: Sequence[Entry], vocabulary: Sequence[str], should_stop: Callable[[], bool]
    ) -> None:
        self._encoder = encoder
        self._words = [word for word in vocabulary if len(word) > 2][:_MOST_WORDS]
        vectors = encoder.encode_and_keep([*map(_as_prose, entries), *self._words, ""], should_stop)
        self._of_entries, self._of_words = vectors[: len(entries)], vectors[len(entries) : -1]

    def nearness(self, question: str) -> dict[int, float]:
        """From 0 to 1, for the nearest entries."""
        cosines = self._of_entries @ self._encoder.encode([question])[0]
        nearest = np.argsort(-cosines)[:_NEAREST_ENTRIES]
        floor = _LEAST_FOR_AN_ENTRY
        if len(nearest) == _NEAREST_ENTRIES:
            floor = max(floor, cosines[nearest[-1]])
        return {
            int(number): float((cosines[number] - floor) / (cosines[nearest[0]] - floor))
            for number in nearest
            if cosines[number] > floor
        }

    def synonyms(self, question: str) -> dict[str, dict[str, float]]:
        terms = [term for term in terms_of(question) if len(term) > 2 and not term.isdigit()]
        if not terms:
            return {}
        found = {}
        for term, cosines in zip(terms, self._encoder.encode(terms) @ self._of_words.T, strict=True):
            nearest = [number for number in np.argsort(-cosines)[:_SYNONYMS] if cosines[number] > _LEAST_FOR_A_SYNONYM]
            found[term] = {self._words[number]: _SYNONYM_WEIGHT * float(cosines[number]) for number in nearest}
        return found


def _as_prose(entry: Entry) -> str:
    """The model was trained on sentences, and not on snake_case."""
    columns = [] if isinstance(entry, Function) else entry.columns
    names = ", ".join(" ".join(words.split(column.name)) for column in columns)
    return f"{' '.join(words.split(entry.name))}: {(entry.comment or '')[:200]} {names}"
