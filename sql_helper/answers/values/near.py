"""Which of a column's values may be shown, and which are near one that matches nothing."""

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from glob import escape

from rapidfuzz.distance import OSA

from sql_helper.answers.tree.model import Ref
from sql_helper.answers.tree.nodes import json_path
from sql_helper.sql import quote
from sql_helper.text import private, words
from sql_helper.text.near import typos_allowed

_MOST_NEAR = 3
_LISTED_BYTES = 220
LONGEST_VALUE = 100
_WORD = re.compile(r"[^\W\d_]+")
_WILDCARDS = {"%": "*", "_": "?"}
_NOT_A_DIGIT = re.compile(r"\D")


def is_secret(ref: Ref) -> bool:
    """Under any of its names, or if it is made of a column that is."""
    for link in ref.chain():
        table = link.source.table
        is_named_so = table.is_secret(link.name) if table else private.is_secret("", link.name)
        if is_named_so:
            return True
    inner, expression = ref.base.source.inner, ref.expression
    if not inner or not expression:
        return False
    path = json_path(expression)
    is_by_key = path is not None and any(private.is_secret("", key) for key in path[1])
    return is_by_key or any(part and inner.query.once(is_secret, part) for part in inner.refs_in(expression))


def near_values(wanted: str, values: Collection[str], *, only_as_written: bool = False) -> list[str]:
    """The best kind that there is: the same but for case, accents and spaces; a typo away; or with it as a part."""
    plain = words.folded(wanted)
    candidates = {value: words.folded(value) for value in values if value != wanted and len(value) <= LONGEST_VALUE}
    same = [value for value, other in candidates.items() if other == plain]
    if same or only_as_written or not plain:
        return same[:_MOST_NEAR]
    return (_typos_of(wanted, candidates) or _with_its_words(wanted, candidates))[:_MOST_NEAR]


def _typos_of(wanted: str, folded: Mapping[str, str]) -> list[str]:
    """The nearest first. Codes that differ in a digit are different things."""
    plain = words.folded(wanted)
    digits = _NOT_A_DIGIT.sub("", plain)
    alike = [value for value, other in folded.items() if _NOT_A_DIGIT.sub("", other) == digits]
    distances = {value: OSA.distance(plain, folded[value]) for value in alike}
    allowed = typos_allowed(plain)
    typos = [value for value in alike if distances[value] <= allowed or words.split(value) == words.split(wanted)]
    return sorted(typos, key=distances.__getitem__)


def _with_its_words(wanted: str, values: Collection[str]) -> list[str]:
    """The shortest first."""
    if len(words.folded(wanted)) < 4:
        return []
    wanted_words = set(words.split(wanted))
    return sorted((value for value in values if wanted_words < set(words.split(value))), key=len)


def listed(values: Sequence[str]) -> str:
    shown: list[str] = []
    for value in values:
        if shown and len(", ".join([*shown, quote.shown(value)]).encode()) > _LISTED_BYTES:
            return f"{', '.join(shown)} and {len(values) - len(shown)} more"
        shown.append(quote.shown(value))
    return ", ".join(shown)


def near_patterns(pattern: str, values: Sequence[str], *, ignore_case: bool) -> list[str]:
    """A LIKE pattern with its longest word mended, if that makes it match."""
    word = max(_WORD.findall(pattern), key=len, default="")
    near = near_values(word, {found for value in values for found in _WORD.findall(value)})
    patterns = [pattern.replace(word, other) for other in near]
    return [other for other in patterns if matching(other, values, ignore_case=ignore_case)]


def matching(pattern: str, values: Sequence[str], *, ignore_case: bool) -> list[str]:
    """Those that a LIKE pattern matches."""
    parts = re.findall(r"\\.|.", pattern, re.DOTALL)
    glob = "".join(_WILDCARDS.get(part) or escape(part[-1]) for part in parts)
    if ignore_case:
        return [value for value in values if fnmatchcase(value.lower(), glob.lower())]
    return [value for value in values if fnmatchcase(value, glob)]
