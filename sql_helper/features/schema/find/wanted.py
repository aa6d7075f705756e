"""The value that is sought: how PostgreSQL can pick what may match it, and how well a text does."""

import re
from collections import defaultdict
from contextlib import suppress
from enum import IntEnum, auto
from functools import cached_property
from uuid import UUID

from sql_helper.caching import cached
from sql_helper.text import words
from sql_helper.text.near import typos_allowed

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}", re.ASCII)
_DECIMAL = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?![-\d])", re.ASCII)
_LEAST_FOR_A_LONG_NUMBER = 5
_LEAST_FOR_A_PART = 3
_LEAST_FOR_A_TYPO = 5
_MOST_LETTERS = 60
# The spaces, punctuation and accents that may stand between two letters.
# PostgreSQL runs these patterns. They are spelt in ASCII, so that any server encoding takes them.
_BETWEEN = r"[\u0020-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u007e\u00a0\u0300-\u036f\u2010-\u2019]*"


class Likeness(IntEnum):
    EXACT = auto()
    CASE = auto()
    ACCENTS = auto()
    """Or punctuation, or spaces."""
    KEY = auto()
    """In JSON, it is the name of a value."""
    PART = auto()
    TYPO = auto()


class Wanted:
    def __init__(self, text: str) -> None:
        self.text = text
        self._folded = words.folded(text)

    @cached_property
    def number(self) -> str | None:
        digits = self.text.removeprefix("#")
        return str(int(digits)) if _WHOLE_NUMBER.fullmatch(digits) else None

    @cached_property
    def uuid(self) -> str | None:
        with suppress(ValueError):
            return str(UUID(self.text))
        return None

    @property
    def is_a_long_number(self) -> bool:
        """Nearly any short one is among the counts and amounts of a large table."""
        return len(self.number or "") >= _LEAST_FOR_A_LONG_NUMBER

    @property
    def unsearched_types(self) -> str | None:
        """The columns that could hold it, and are left out."""
        if _DATE.match(self.text):
            return "dates and times"
        if _DECIMAL.fullmatch(self.text) and not self.is_a_long_number:
            return "counts and amounts"
        return None

    @property
    def variants(self) -> list[str]:
        """The spellings that are worth asking an index for."""
        text = self.text
        return sorted({text, text.lower(), text.upper(), text.title(), text.capitalize(), self.uuid or text})

    @property
    def may_have_typos(self) -> bool:
        """An id with a typo is another id."""
        is_mostly_letters = sum(map(str.isdigit, self._folded)) < len(self._folded) / 2
        return len(self._folded) >= _LEAST_FOR_A_TYPO and is_mostly_letters and not self.uuid

    @cached_property
    def pattern(self) -> str:
        """Matches it in any case, with any accents and any punctuation."""
        return _pattern(self._folded[:_MOST_LETTERS])

    @property
    def exact_pattern(self) -> str:
        return f"^{''.join(map(_in_ascii, self.text))}$"

    @property
    def whole_pattern(self) -> str:
        start = f"^{_BETWEEN}{self.pattern}"
        is_cut = len(self._folded) > _MOST_LETTERS
        return start if is_cut else f"{start}{_BETWEEN}$"

    @cached_property
    def loose_pattern(self) -> str:
        """Matches all that `likeness` would take. One typo leaves either half of it as it was."""
        if self.may_have_typos:
            letters = self._folded[:_MOST_LETTERS]
            half = (len(letters) - 1) // 2
            return f"{_pattern(letters[:half])}|{_pattern(letters[-half:])}"
        return self.pattern if self.may_be_a_part else self.whole_pattern

    @property
    def may_be_a_part(self) -> bool:
        if self.number:
            return len(self.number) > _LEAST_FOR_A_PART
        return len(self._folded) >= _LEAST_FOR_A_PART or words.is_unspaced(self._folded)

    def likeness(self, value: str) -> Likeness | None:
        if value == self.text:
            return Likeness.EXACT
        if value.casefold() == self.text.casefold():
            return Likeness.CASE
        folded = words.folded(value)
        if folded == self._folded and not (self.number and value.strip() != self.number):
            return Likeness.ACCENTS
        if self.may_be_a_part and self._folded in folded and self._is_a_part_of(value):
            return Likeness.PART
        return Likeness.TYPO if self.may_have_typos and self._is_a_typo_of(value) else None

    def spelling_in(self, text: str) -> str:
        """Its part of a longer text, or the start of that if it is only near."""
        found = re.search(self.pattern, text)
        return found[0] if found else text[:_MOST_LETTERS]

    def _is_a_part_of(self, value: str) -> bool:
        """Not letters that merely follow each other across words, nor digits within a longer number."""
        if self.number:
            return self.number in re.findall(r"\d+", value)
        return words.unaccented(self.text) in words.unaccented(value) or self._folded in self._runs_of_words(value)

    def _is_a_typo_of(self, value: str) -> bool:
        from rapidfuzz.distance import OSA  # slow to load, and most runs never need it

        most = typos_allowed(self._folded)
        digits = re.sub(r"\D", "", self._folded)
        runs = (run for run in self._runs_of_words(value[:200]) if re.sub(r"\D", "", run) == digits)
        return any(OSA.distance(self._folded, run, score_cutoff=most) <= most for run in runs)

    def _runs_of_words(self, value: str) -> set[str]:
        parts = re.findall(r"[^\W_]+", words.unaccented(value))
        return words.runs(parts, longest=len(self.text.split()) + 2)


def _pattern(letters: str) -> str:
    return _BETWEEN.join(map(_letter, letters))


def _letter(letter: str) -> str:
    forms = sorted({letter, letter.upper()[0], *_accented_forms().get(letter, "")})
    return f"[{''.join(map(_in_ascii, forms))}]"


def _in_ascii(character: str) -> str:
    return character if character.isascii() and character.isalnum() else f"\\U{ord(character):08x}"


@cached()
def _accented_forms() -> dict[str, str]:
    """For each plain letter of the Latin, Greek and Cyrillic alphabets."""
    forms: dict[str, str] = defaultdict(str)
    for code in (*range(0xC0, 0x500), *range(0x1E00, 0x1F00)):
        forms[words.unaccented(chr(code))] += chr(code)
    return forms
