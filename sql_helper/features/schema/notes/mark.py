"""The first line by which a model's note is told from a person's."""

import hashlib
import re
from enum import Enum

_MARK = re.compile(r"(?:<!--|--) Saved by a model with save_note, and not checked by a person\. \[(\w+)\](?: -->)?\n")


class Author(Enum):
    TEAM = "by the team"
    MODEL = "saved by a model, unchecked"
    BOTH = "saved by a model, edited since"


def marked(text: str, *, is_sql: bool) -> str:
    line = f"Saved by a model with save_note, and not checked by a person. [{_digest(text)}]"
    return f"-- {line}\n{text}" if is_sql else f"<!-- {line} -->\n{text}"


def unmarked(text: str) -> tuple[Author, str]:
    """The digest tells whether a person has edited it, which makes it theirs."""
    mark = _MARK.match(text)
    if not mark:
        return Author.TEAM, text
    rest = text[mark.end() :]
    return Author.MODEL if mark[1] == _digest(rest) else Author.BOTH, rest


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
