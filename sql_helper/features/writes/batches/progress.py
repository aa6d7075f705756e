"""How far a write in batches has got. It is saved in the transaction of each batch, so that no row is changed twice."""

from collections.abc import Sequence
from typing import NamedTuple

from sql_helper.catalog.files import sql_parts
from sql_helper.db.query import Answer, Query, own
from sql_helper.text.wording import count

Key = Sequence[str]
"""A primary key's values. It is empty where there is no row."""


class Progress(NamedTuple):
    scope: str
    """The table, its key and the search path, all of which must be the same for it to carry on."""
    as_of: str
    """The time that every batch takes for the present."""
    last_key: Key
    """The greatest when it began. Rows that arrive beyond it are left alone, as one statement would leave them."""
    expected_rows: int | None
    agreed_rows: int = 0
    """The limit about which nobody need be asked again."""
    done_to: Key = ()
    batches: int = 0
    own_rows: int = 0
    all_rows: int = 0
    """With those of cascades and triggers."""

    def __str__(self) -> str:
        rows = (
            f"{self.own_rows:,} of about {self.expected_rows:,} rows"
            if self.expected_rows
            else count(self.own_rows, "row")
        )
        return f"{rows} in {count(self.batches, 'batch', 'batches')}"


def lock(key: str) -> Query:
    return query("lock", key)


def read(answer: Answer) -> Progress | None:
    """From the answer to `lock`."""
    return Progress(*answer.records[0]) if answer.records else None


def save(key: str, progress: Progress) -> Query:
    return query("save", key, *progress)


def erase(key: str) -> Query:
    """Key values may be personal data."""
    return query("erase", key)


def query(name: str, *values: object) -> Query:
    return own(sql_parts(__package__, "batches")[name], *values)
