"""Measures what code has destroyed without its showing in any count: a trigger's dynamic TRUNCATE, say."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sql_helper.catalog.files import filled, sql_file
from sql_helper.db.query import Answer, Query, own, set_up
from sql_helper.db.session import RELEASE_SAVEPOINT, SAVEPOINT, Session
from sql_helper.features.writes import losses
from sql_helper.features.writes.losses import Loss

_FETCH = own("FETCH ALL FROM sql_helper_watch")
_CLOSE = set_up("CLOSE sql_helper_watch")


@dataclass
class Destroyed:
    losses: list[Loss] = field(default_factory=list)
    emptied: list[str] = field(default_factory=list)
    """Tables whose rows count against the limit."""


def queries(*, follows_ddl: bool) -> tuple[list[Query], list[Query]]:
    """Those to go before some statements, and those to go after them."""
    declare = set_up(filled(sql_file(__package__, "watch"), is_new=sql_file(__package__, "is_new")))
    if not follows_ddl:
        return [declare], [_FETCH, _CLOSE]
    # A table that earlier DDL has given a new file would be emptied in place, and unnoticed, but for a savepoint.
    return [declare, SAVEPOINT], [RELEASE_SAVEPOINT, _FETCH, _CLOSE]


async def destroyed(session: Session, answers: Sequence[Answer], by_unseen_code: bool) -> Destroyed:
    found = Destroyed()
    records = [record for answer in answers if answer.query is _FETCH for record in answer.records]
    for what, name, oid, is_new, name_now, inserted in records:
        if what != "new file":
            found.losses.append(losses.dropped(what, name, None if what == "sequence" else oid, is_new))
        elif is_new:
            continue
        elif not await _has_more_rows_than(session, name_now, inserted):
            found.emptied.append(name)
        elif by_unseen_code:
            found.losses.append(losses.of_table(f"rewrites table {name}, which may change its values", oid))
    return found


async def _has_more_rows_than(session: Session, table: str, inserted: int) -> bool:
    """TRUNCATE and a rewrite both give a table a new file. Rows that a rewrite copies are not counted as inserted."""
    return bool(await session.fetch(Query(f"SELECT FROM ONLY {table} OFFSET {inserted} LIMIT 1")))
