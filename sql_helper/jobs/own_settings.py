"""Puts a read's own SETs in force."""

from collections.abc import Sequence

from sql_helper.db.query import Action, Query
from sql_helper.db.session import Leftovers, Session
from sql_helper.sql.local_settings import Setting


def adopt_settings(session: Session, settings: Sequence[Setting]) -> None:
    """From the start of each transaction, so that the guard and our looks see what the read sees."""
    session.begin_with([_query(setting) for setting in settings if not setting.is_tuning])
    if any(setting.is_custom for setting in settings):
        session.may_leave(Leftovers.ANYTHING)


def tuning(settings: Sequence[Setting]) -> list[Query]:
    """These go just ahead of the statement. Any earlier, and they would spoil the plans of our own queries."""
    return [_query(setting) for setting in settings if setting.is_tuning]


def _query(setting: Setting) -> Query:
    return Query(setting.sql, action=Action.SET_UP)
