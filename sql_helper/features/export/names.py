"""Names for the formats in which no two columns may share one."""

from collections.abc import Sequence
from itertools import count

from sql_helper.text.wording import shorten

_STEM_BYTES = 57  # PostgreSQL cuts a name at 63, and the number needs room


def distinct(names: Sequence[str]) -> list[str]:
    """A repeated name gets _2, _3 and so on, passing over any that another column has."""
    taken = set(names)
    chosen: list[str] = []
    for name in names:
        if name in chosen:
            numbered = (f"{shorten(name, _STEM_BYTES)}_{number}" for number in count(2))
            name = next(candidate for candidate in numbered if candidate not in taken)
            taken.add(name)
        chosen.append(name)
    return chosen
