"""Failures that a user or a model can act on."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from difflib import get_close_matches
from enum import StrEnum, auto


class Code(StrEnum):
    """The first word of an error. Callers match on these, so they never change."""

    INVALID_SETTING = auto()
    INVALID_ARGUMENT = auto()
    UNKNOWN_TOOL = auto()
    SYNTAX_ERROR = auto()
    MULTIPLE_STATEMENTS = auto()
    NOT_READ_ONLY = auto()
    TOO_LARGE = auto()
    UNKNOWN_SCHEMA = auto()
    UNKNOWN_TABLE = auto()
    UNKNOWN_COLUMN = auto()
    UNKNOWN_FUNCTION = auto()
    UNKNOWN_OBJECT = auto()
    AMBIGUOUS_NAME = auto()
    INVALID_VALUE = auto()
    CONSTRAINT_VIOLATION = auto()
    PERMISSION_DENIED = auto()
    TRANSACTION_CONFLICT = auto()
    SQL_ERROR = auto()
    WRITE_NOT_ALLOWED = auto()
    TOO_MANY_ROWS = auto()
    KEY_CONFLICT = auto()
    CONFIRMATION_REQUIRED = auto()
    DECLINED = auto()
    INTERRUPTED = auto()
    OUTCOME_UNKNOWN = auto()
    LEDGER_ERROR = auto()
    TIMEOUT = auto()
    CANCELLED = auto()
    BUSY = auto()
    UNKNOWN_TASK = auto()
    FILE_EXISTS = auto()
    DISK_ERROR = auto()
    CONNECTION_FAILED = auto()
    INTERNAL_ERROR = auto()


@dataclass(eq=False)
class Error(Exception):
    code: Code
    message: str
    _: KW_ONLY
    sqlstate: str | None = None
    position: int | None = None
    """Index into the statement that PostgreSQL was given; `place` is the same for a reader."""
    place: str | None = None
    detail: str | None = None
    hint: str | None = None
    context: str | None = None
    next_step: str | None = None

    def __str__(self) -> str:
        return self.render()

    def render(self, limit: int = 24000) -> str:
        """The error in at most `limit` bytes. Long parts give way, so that the next step always shows."""
        labelled = [
            (f"{self.code}: ", self.message),
            ("SQLSTATE ", self.sqlstate),
            ("At ", self.place),
            ("Detail: ", self.detail),
            ("Hint: ", self.hint),
            ("Context: ", self.context),
            ("Next: ", self.next_step),
        ]
        parts = [label + text for label, text in labelled if text]
        room = limit - len(parts)
        for count, index in enumerate(sorted(range(len(parts)), key=lambda i: len(parts[i]))):
            parts[index] = shorten(parts[index], min(room // (len(parts) - count), 3000))
            room -= len(parts[index].encode())
        return "\n".join(parts)


@dataclass(eq=False)
class Unconfirmed(Error):
    """The call may go ahead once a person has said yes to `question`."""

    question: str = ""


def shorten(text: str, limit: int) -> str:
    """`text` as valid Unicode of at most `limit` bytes, ending in an ellipsis if it was cut."""
    data = text.encode(errors="replace")
    return data.decode() if len(data) <= limit else data[: limit - 3].decode(errors="ignore") + "…"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of a few fixed names."""
    nearest = get_close_matches(word[:100], list(choices), n=1, cutoff=0)
    return f"Did you mean {nearest[0]}?" if nearest else ""
