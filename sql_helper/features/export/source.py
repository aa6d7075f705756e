"""The rows to export, as SQL that each format builds its own query on."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.db.query import Query, Sink, own
from sql_helper.jobs.read import Sent, copying, running
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.sql.reads import Read


@dataclass(frozen=True)
class Source:
    query: Query
    columns: Sequence[Column]
    time_zone: str

    @property
    def cells(self) -> list[str]:
        """Our names for the columns. Their own may repeat."""
        return [f"c{number}" for number in range(len(self.columns))]

    @property
    def can_be_copied(self) -> bool:
        return not self.query.values

    def copy(self, cells: Sequence[str], sink: Sink, options: str = "") -> list[Query]:
        return copying(f"SELECT {', '.join(cells)} FROM {self._table}", sink, options)

    def select(self, cells: Sequence[str], sink: Sink) -> list[Query]:
        # OFFSET keeps each cell from being computed once for each mention of it.
        sql = f"SELECT {', '.join(cells)} FROM (SELECT * FROM {self._table} OFFSET 0) AS q"
        return [Query(sql, self.query.values, self.query.types, sink=sink)]

    @property
    def _table(self) -> str:
        return f"({self.query.sql}) AS q ({', '.join(self.cells)})"


def wrappable_query(read: Read, sent: Sent) -> Query:
    """A statement such as SHOW has run already, and its rows are sent back as parameters."""
    if read.can_be_wrapped:
        return running(sent.binding)
    text = b"".join(rows.text() for rows in sent.answers[0].rows).decode()
    arrays = [f"pg_catalog.unnest(${number}::text[])" for number in range(1, len(sent.columns) + 1)]
    return own(f"SELECT {', '.join(arrays)}", *zip(*copy_text.rows(text), strict=True))
