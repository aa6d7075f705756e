"""Text from the database, made fit to stand on a chart."""

import re
from collections import Counter
from collections.abc import Iterable

_SURELY_SHOWN = 28  # characters of a label, before an axis or a legend cuts it
_MIDNIGHT = re.compile(r" 00:00:00([-+][\d:]+)?$")
_WHOLE_MINUTE = re.compile(r"(?<=\d\d:\d\d):00([-+][\d:]+)?$")
_FIRST_OF_THE_MONTH = re.compile(r"(?<=^\d{4}-\d\d)-01$")


def labels_for(texts: Iterable[str]) -> dict[str, str]:
    """Short and printable, and still distinct."""
    originals = list(texts)
    labels = originals
    for ending in _MIDNIGHT, _WHOLE_MINUTE, _FIRST_OF_THE_MONTH:
        shorter = [ending.sub("", label) for label in labels]
        all_have_it = all(ending.search(label) for label in labels if label != "NULL")
        if all_have_it and len(set(shorter)) == len(labels):
            labels = shorter
    starts = Counter(label[:_SURELY_SHOWN] for label in labels)
    chosen = []
    for label in labels:
        if len(label) > _SURELY_SHOWN and starts[label[:_SURELY_SHOWN]] > 1:
            label = f"{label[:10]}…{label[-15:]}"
        chosen.append(printable(label) or "(empty)")
    numbered = [label if chosen.count(label) == 1 else f"{place}. {label}" for place, label in enumerate(chosen, 1)]
    return dict(zip(originals, numbered, strict=True))


def printable(text: str) -> str:
    spaced = "".join(char if char.isprintable() else " " for char in text[:200])
    return " ".join(spaced.split())
