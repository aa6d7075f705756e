"""Counts the rows that a write touches, with those of its CTEs, cascades and triggers."""

from sql_helper.catalog.queries import query
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import at, dotted_name
from sql_helper.sql.writes import untouchable


class Counter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._last: dict[int, int] | None = None
        self.total = 0

    async def start(self, so_far: int) -> None:
        if self._last is None:
            self._last, self.total = {oid: changed for oid, changed, _ in await self._read()}, so_far

    async def update(self) -> None:
        """Adds what has changed since the last call. Call it around TRUNCATE and DROP, which lose a table's count."""
        if self._last is None:
            return
        tables = await self._read()
        for oid, changed, is_ledger in tables:
            if (more := changed - self._last.get(oid, 0)) > 0:
                if is_ledger:
                    raise untouchable()
                self.total += more
        self._last = {oid: changed for oid, changed, _ in tables}

    async def _read(self) -> list[tuple[int, int, bool]]:
        (_, is_counting, _), *tables = await self._session.fetch(query(__package__, "counters"))
        if not is_counting:
            raise uncountable("track_counts is off", "Have the database's owner turn track_counts on.")
        return tables


async def truncated_rows(session: Session, statement: Statement, enough: int) -> int:
    """PostgreSQL does not count what TRUNCATE removes, so it is counted beforehand, up to `enough`."""
    tokens, names, only = statement.tokens, [], []
    for index, token in enumerate(tokens):
        if token.key in ("truncate", ",") and (index == 0 or token.key == ","):
            while at(tokens, index + 1).key in ("table", "only", "("):
                index += 1
            if (end := dotted_name(tokens, index + 1)[1]) > index + 1:
                names.append(statement.text_of(index + 1, end))
                only += names[-1:] if tokens[index].key in ("only", "(") else []
    count = 0
    for table, is_ledger, hides_rows in await session.fetch(
        query(__package__, "truncated"), names, only, tokens[-1].key == "cascade"
    ):
        if is_ledger:
            raise untouchable()
        if hides_rows:
            raise uncountable(f"row security may hide rows of {table} that TRUNCATE would remove", "Use DELETE.")
        # The lock that TRUNCATE is about to take, so that no row arrives between the count and the truncation.
        await session.execute(f"LOCK ONLY {table}")
        [(rows,)] = await session.fetch(
            f"SELECT pg_catalog.count(*) FROM (SELECT FROM ONLY {table} LIMIT $1) some_rows", enough
        )
        count += rows
    return count


def uncountable(reason: str, next_step: str) -> Error:
    return Error(
        Code.TOO_MANY_ROWS, f"the rows cannot be counted, so the limit cannot be kept: {reason}", next_step=next_step
    )
