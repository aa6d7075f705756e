"""What can come of one attempt at a write. Anything else is an error, and leaves the key free."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.db.query import Answer
from sql_helper.errors import Error
from sql_helper.results.copy_text import Column
from sql_helper.results.notices import Notices
from sql_helper.sql.writes import Write


@dataclass(frozen=True)
class Effects:
    """What a write did, as the ledger keeps it."""

    counts: str
    columns: Sequence[Column] = ()
    returned: int = 0
    rows: bytes | None = b""
    """The first of the returned rows as COPY text, or None if the ledger does not have them."""


@dataclass(frozen=True)
class Claimed:
    """This transaction has the key."""

    key: str
    transaction_start: str
    search_path: str
    is_exposed: bool
    """Another role could read its entry, which must then hold no data."""
    other_answers: Sequence[Answer]


@dataclass(frozen=True)
class Committed:
    effects: Effects
    notices: Notices


@dataclass(frozen=True)
class Replayed:
    """An earlier call with this key has committed."""

    effects: Effects
    transaction_start: str
    committed_at: str
    has_expired: bool
    undone_at: str | None


@dataclass(frozen=True)
class Busy:
    """Another call's transaction has held the key for longer than the lock timeout, or past our snapshot."""

    error: Error


@dataclass(frozen=True)
class Unfinished:
    """An earlier call took the key for batches, or for a statement outside a transaction, and has recorded no end."""

    claim: Claimed
    """With the start of that call's transaction."""


@dataclass(frozen=True)
class WrongLedgerVersion:
    version: int
    """0 if there is no ledger."""


@dataclass(frozen=True)
class LostAtCommit:
    """The connection was lost when COMMIT may have been on its way."""

    if_committed: Committed
    transaction_start: str


@dataclass(frozen=True)
class FoundMore:
    """It was rolled back, so that the next attempt can start from what this one found."""


@dataclass(frozen=True)
class Conflict:
    """At REPEATABLE READ or above, another transaction got in its way. PostgreSQL's advice is to try again."""

    error: Error


@dataclass(frozen=True)
class NeedsNoTransaction:
    """PostgreSQL will not run the statement in a transaction."""

    statement: Write


KeyNotClaimed = Replayed | Busy | Unfinished | WrongLedgerVersion
Attempt = Committed | LostAtCommit | FoundMore | Conflict | NeedsNoTransaction | KeyNotClaimed
