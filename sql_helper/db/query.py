"""A statement to send, and what PostgreSQL answered to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Protocol

from sql_helper.db import messages, records
from sql_helper.db.records import Record
from sql_helper.db.rows import Rows
from sql_helper.errors import Code, Error
from sql_helper.results.copy_text import Column
from sql_helper.results.notices import Notices
from sql_helper.text.wording import MB, size


class Sink(Protocol):
    async def add(self, rows: Rows) -> bool:
        """Tells whether more rows are wanted. If not, the statement is stopped."""


class Action(Enum):
    RUN = auto()
    DESCRIBE = auto()
    """Has PostgreSQL check that it is one valid statement, and give its columns. It does not run."""
    RUN_AS_SCRIPT = auto()
    """As psql sends it: with no parameters, and no check that it is one statement."""
    SET_UP = auto()
    """For settings and savepoints, whose answers nobody reads."""
    CLEAN_UP = auto()
    """The same, and if it fails the connection is closed."""


@dataclass(frozen=True, eq=False)
class Query:
    sql: str
    values: Sequence[str | None] = ()
    types: Sequence[int] = ()
    action: Action = Action.RUN
    sink: Sink | None = None
    """Takes the rows as they come. Without one they are kept in the answer."""
    most_bytes: float = 16 * MB
    """Of rows that are kept in the answer."""
    is_ours: bool = False
    """It is one of our own few texts, and so is worth keeping prepared."""
    bound: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def is_quiet(self) -> bool:
        return self.action in (Action.SET_UP, Action.CLEAN_UP)

    def execution(self, statement_name: str) -> bytes:
        """The messages that run it once it is parsed. They are kept, as some queries go out with every call."""
        if statement_name not in self.bound:
            describe = b"" if self.is_quiet else messages.DESCRIBE_PORTAL
            self.bound[statement_name] = messages.bind(statement_name, self.values) + describe + messages.EXECUTE
        return self.bound[statement_name]


def own(sql: str, *values: object) -> Query:
    """One of our own queries, with Python values for its parameters."""
    return Query(sql, [records.as_text(value) for value in values], most_bytes=math.inf, is_ours=True)


def set_up(sql: str, *values: str) -> Query:
    return Query(sql, values, action=Action.SET_UP, is_ours=True)


def clean_up(sql: str, *values: str) -> Query:
    return Query(sql, values, action=Action.CLEAN_UP, is_ours=True)


class Mark(Enum):
    """May stand between the queries of a flight."""

    FLUSH = messages.FLUSH
    """PostgreSQL sends the answers that it has so far."""
    SYNC = messages.SYNC
    """The same. Also, after an error PostgreSQL skips every query up to the next of these."""


Step = Query | Mark


class Answer:
    """With neither a tag nor an error, the query was only described, or was stopped by its sink."""

    error: Error | None = None
    was_parsed = False
    is_past_its_rows = False
    columns: Sequence[Column] = ()
    parameter_types: Sequence[int] = ()
    tag = ""
    """Such as `UPDATE 3`."""
    notices = Notices()

    def __init__(self, query: Query) -> None:
        self.query = query
        self.rows: list[Rows] = []
        self._size = 0

    def keep(self, rows: Rows) -> None:
        self._size += len(rows.data)
        if self._size > self.query.most_bytes:
            raise Error(Code.TOO_LARGE, f"PostgreSQL sent a plan or a value of more than {size(self.query.most_bytes)}")
        self.rows.append(rows)

    @property
    def count(self) -> int:
        """The number of rows in the tag."""
        last_word = self.tag.rpartition(" ")[2]
        return int(last_word) if last_word.isdecimal() else 0

    @cached_property
    def records(self) -> list[Record]:
        return records.decode(self.columns, b"".join(rows.text() for rows in self.rows))


def raise_first_error(answers: Sequence[Answer]) -> None:
    for answer in answers:
        if answer.error:
            raise answer.error
