"""Sends many queries at once, which is a flight, and matches the messages that come back to them."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from sql_helper.db import failures, messages
from sql_helper.db.query import Action, Answer, Mark, Query, Step, clean_up
from sql_helper.db.wire import Wire
from sql_helper.errors import Error

DISCARD_ALL = clean_up("DISCARD ALL")
"""Also drops the statements that we keep prepared."""
_IDLE = b"I"


def signed(sql: str) -> str:
    """Tells our statements from a caller's, in pg_stat_statements and in PostgreSQL's log."""
    return f"{sql} /* sql-helper */"


class Pipeline:
    def __init__(self, wire: Wire, place: str) -> None:
        self._wire = wire
        self._place = place
        self._expected: deque[Answer | None] = deque()
        """In the order in which PostgreSQL will answer. None stands for a Sync."""
        self._names: dict[str, str] = {}
        self._prepared: set[str] = set()
        self._last_error: Error | None = None
        self.keeps_statements = False
        self.prefix = ""
        """A comment to go before each query, except settings and savepoints."""
        self.in_transaction = False
        """As of the last Sync that was answered."""

    @property
    def is_closed(self) -> bool:
        return self._wire.is_closed

    def close(self) -> None:
        self._wire.close()

    def forget_statements(self) -> None:
        self._prepared.clear()

    def send(self, steps: Sequence[Step]) -> list[Answer]:
        """Gives an answer for each query, which `receive` will fill in. A Sync is added at the end."""
        parts, answers = [], []
        for step in steps:
            if isinstance(step, Mark):
                parts.append(step.value)
                if step is Mark.SYNC:
                    self._expected.append(None)
                continue
            answer = Answer(step)
            answers.append(answer)
            if step.action is Action.RUN_AS_SCRIPT:
                # A simple query cannot be mixed with the others, and ends as a Sync does.
                parts += messages.SYNC, messages.simple_query(self._text(step))
                self._expected += None, answer, None
            else:
                parts.append(self._encode(step))
                self._expected.append(answer)
        parts.append(messages.SYNC)
        self._expected.append(None)
        self._wire.write(b"".join(parts))
        return answers

    async def receive(self, patience: float, *, until: Answer | None = None, drop_rows: bool = False) -> bool:
        """Reads until all that was sent is answered, or just `until` is. False if a sink wanted no more rows first.

        Raises if the connection is lost, or silent for `patience` seconds.
        """
        wire, expected = self._wire, self._expected
        while expected and not (until and (until.tag or until.error)):
            if not wire.messages:
                if wire.is_closed:
                    raise failures.connection_lost(self._place, self._last_error)
                if not await wire.wait(patience):
                    wire.close()
                    raise failures.silent(self._place, patience)
                continue
            body: Any
            kind, body = wire.messages.popleft()
            answer = expected[0]
            if kind == messages.READY:
                self._on_ready(body)
            elif kind == messages.ERROR:
                self._on_error(answer, body)
            elif not answer:
                continue  # such as word of a changed setting, which comes just before a Sync's answer
            elif kind != messages.DATA_ROW:
                self._on_progress(answer, kind, body)
            elif drop_rows or answer.is_past_its_rows:
                continue
            elif not answer.query.sink:
                answer.keep(body)
            elif not await answer.query.sink.add(body):
                return False
        return True

    def _encode(self, query: Query) -> bytes:
        if query.action is Action.DESCRIBE:
            return messages.parse("", self._text(query), query.types) + messages.DESCRIBE_STATEMENT
        if not query.is_ours:
            return messages.parse("", self._text(query), query.types) + query.execution("")
        if query is DISCARD_ALL:
            self.forget_statements()
        if not self.keeps_statements:
            return messages.parse("", self._text(query)) + query.execution("")
        if query.sql in self._prepared:
            return query.execution(self._names[query.sql])
        # It may be prepared without our knowing, by an earlier step of this very flight.
        name = self._names.setdefault(query.sql, f"sql_helper_{len(self._names)}")
        return messages.close(name) + messages.parse(name, self._text(query)) + query.execution(name)

    def _text(self, query: Query) -> str:
        sql = signed(query.sql) if query.is_ours else query.sql
        return sql if query.is_quiet else self.prefix + sql

    def _on_progress(self, answer: Answer, kind: int, body: bytes) -> None:
        query = answer.query
        if kind == messages.COMPLETE:
            answer.tag = body[:-1].decode()
            if query is DISCARD_ALL:
                self.forget_statements()
            if query.action is not Action.RUN_AS_SCRIPT:
                self._expected.popleft()
        elif kind == messages.PARSED:
            answer.was_parsed = True
            if query.is_ours and self.keeps_statements:
                self._prepared.add(query.sql)
        elif kind in (messages.COLUMNS, messages.NO_COLUMNS):
            # Several rules of one table may each return rows. Only the first one's are kept.
            answer.is_past_its_rows = bool(answer.columns)
            answer.columns = answer.columns or messages.columns(body)
            if query.action is Action.DESCRIBE:
                self._expected.popleft()
        elif kind == messages.PARAMETER_TYPES:
            answer.parameter_types = messages.parameter_types(body)
        elif kind == messages.NOTICE:
            fields = messages.fields(body)
            # Only the detail names what a CASCADE has dropped.
            text = ": ".join(fields[code] for code in ("M", "D") if code in fields)
            answer.notices = answer.notices.with_one(fields.get("V", ""), text)

    def _on_error(self, answer: Answer | None, body: bytes) -> None:
        fields = messages.fields(body)
        self._last_error = failures.from_server(fields)
        is_fatal = fields.get("V") in ("FATAL", "PANIC")
        # After an error at a Sync or in a clean-up, the connection's state is unknown.
        if is_fatal or not answer or answer.query.action is Action.CLEAN_UP:
            self._wire.close()
            raise failures.connection_lost(self._place, self._last_error)
        if answer.query.is_ours:
            self._last_error.position = None  # it would be taken for a place in the caller's text
        elif self._last_error.position:
            self._last_error.position -= len(self.prefix)
        answer.error = self._last_error

    def _on_ready(self, status: bytes) -> None:
        while answer := self._expected.popleft():
            # A query that was skipped shares the error that caused that, so that it cannot pass for an empty result.
            answer.error = self._last_error
        self.in_transaction = status != _IDLE
        self._last_error = None
