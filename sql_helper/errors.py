"""Failures that a user or a model can act on."""

from dataclasses import KW_ONLY, dataclass
from enum import StrEnum, auto

from sql_helper.text.wording import shorten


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
    UNDO_REFUSED = auto()
    TIMEOUT = auto()
    CANCELLED = auto()
    BUSY = auto()
    UNKNOWN_TASK = auto()
    FILE_EXISTS = auto()
    DISK_ERROR = auto()
    CONNECTION_FAILED = auto()
    INTERNAL_ERROR = auto()


class SqlState(StrEnum):
    """The SQLSTATEs that we act on, under PostgreSQL's names. A class is the first two characters."""

    CLASS_FEATURE_NOT_SUPPORTED = "0A"
    CARDINALITY_VIOLATION = "21000"
    CLASS_DATA_EXCEPTION = "22"
    DIVISION_BY_ZERO = "22012"
    CHARACTER_NOT_IN_REPERTOIRE = "22021"
    INVALID_TEXT_REPRESENTATION = "22P02"
    UNTRANSLATABLE_CHARACTER = "22P05"
    CLASS_INTEGRITY_CONSTRAINT_VIOLATION = "23"
    UNIQUE_VIOLATION = "23505"
    ACTIVE_SQL_TRANSACTION = "25001"
    READ_ONLY_SQL_TRANSACTION = "25006"
    CLASS_INVALID_AUTHORIZATION = "28"
    INVALID_CATALOG_NAME = "3D000"
    INVALID_SCHEMA_NAME = "3F000"
    CLASS_TRANSACTION_ROLLBACK = "40"
    SERIALIZATION_FAILURE = "40001"
    DEADLOCK_DETECTED = "40P01"
    INSUFFICIENT_PRIVILEGE = "42501"
    SYNTAX_ERROR = "42601"
    AMBIGUOUS_COLUMN = "42702"
    UNDEFINED_COLUMN = "42703"
    UNDEFINED_OBJECT = "42704"
    AMBIGUOUS_FUNCTION = "42725"
    GROUPING_ERROR = "42803"
    DATATYPE_MISMATCH = "42804"
    CANNOT_COERCE = "42846"
    UNDEFINED_FUNCTION = "42883"
    UNDEFINED_TABLE = "42P01"
    DUPLICATE_TABLE = "42P07"
    AMBIGUOUS_PARAMETER = "42P08"
    INVALID_COLUMN_REFERENCE = "42P10"
    INDETERMINATE_DATATYPE = "42P18"
    CLASS_INSUFFICIENT_RESOURCES = "53"
    TOO_MANY_CONNECTIONS = "53300"
    CLASS_PROGRAM_LIMIT_EXCEEDED = "54"
    LOCK_NOT_AVAILABLE = "55P03"
    QUERY_CANCELED = "57014"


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
    digest: str = ""
    """What a yes is good for."""
