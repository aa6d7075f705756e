"""Splits names and prose into comparable words."""

import re
import unicodedata
from collections.abc import Sequence

from sql_helper.caching import cached

# Scripts that are written without spaces.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(rf"(?P<unspaced>[{_UNSPACED}]+)|\d+|[^\W\d_{_UNSPACED}]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Unicode does not split these into a letter and a mark, so they are mapped by name.
_STROKED = str.maketrans("øłđıς", "oldiσ")
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman", "indices": "index"}


@cached(most=65536)
def split(text: str) -> tuple[str, ...]:
    """Lower-case singular words. Unspaced text gives each pair of neighbouring characters."""
    if not text.isascii():
        text = _without_accents(text)
    words: list[str] = []
    for run in _RUN.finditer(_CAMEL_HUMP.sub(" ", text)):
        characters = run["unspaced"]
        if characters:
            words += (characters[i : i + 2] for i in range(max(1, len(characters) - 1)))
        else:
            words.append(_singular(run[0].casefold()))
    return tuple(words)


def folded(text: str) -> str:
    """Its letters and digits alone, without case or accents."""
    return "".join(filter(str.isalnum, unaccented(text))) or text.strip()


def unaccented(text: str) -> str:
    """Without accents, and in lower case."""
    if text.isascii():
        return text.lower()
    return _without_accents(text).lower().translate(_STROKED)


def runs(words: Sequence[str], longest: int) -> set[str]:
    """Every stretch of up to `longest` neighbouring words, written together."""
    found = set()
    for start in range(len(words)):
        for length in range(1, longest + 1):
            found.add("".join(words[start : start + length]))
    return found


def is_unspaced(word: str) -> bool:
    return bool(re.match(f"[{_UNSPACED}]", word))


def _without_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", _ACCENTS.sub("", decomposed))


def _singular(word: str) -> str:
    """Need not be English, so long as singular and plural come out the same: both `movie` and `movies` give `movy`."""
    word = _IRREGULAR.get(word, word)
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    if len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if len(word) > 3 and word.endswith("ie"):
        return word[:-2] + "y"
    return word
