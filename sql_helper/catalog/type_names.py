"""Names the types of a result's columns, which PostgreSQL gives only as oids."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sql_helper.catalog.files import sql_file
from sql_helper.db.query import Answer, Query, own, raise_first_error
from sql_helper.db.session import Session
from sql_helper.results.copy_text import FIRST_USER_OID, Column


class TypeName(NamedTuple):
    label: str
    """For a header, such as `int4[]`."""
    sql_name: str


class TypeNames:
    """For one call. Only the built-in names are kept from call to call, since a user's type can be renamed."""

    def __init__(self, built_in: dict[int, TypeName]) -> None:
        self._built_in = built_in
        self._users: dict[int, TypeName] = {}

    def queries(self, likely: Iterable[int]) -> list[Query]:
        """To go out ahead of a statement whose columns may have these types. Mostly none is needed."""
        wanted = [oid for oid in likely if oid >= FIRST_USER_OID]
        return [self._query(wanted)] if wanted or not self._built_in else []

    def learn(self, answers: Sequence[Answer]) -> None:
        raise_first_error(answers)
        for answer in answers:
            for oid, label, sql_name in answer.records:
                known = self._users if oid >= FIRST_USER_OID else self._built_in
                known[oid] = TypeName(label, sql_name)

    async def find(self, session: Session, oids: Collection[int]) -> list[TypeName]:
        """This takes a round trip if one of them was not foreseen."""
        missing = [oid for oid in oids if oid not in self._built_in and oid not in self._users]
        if missing:
            self.learn(await session.send(self._query(missing)))
        # A type may have been dropped since, or have been made by a transaction that was rolled back.
        return [self._built_in.get(oid) or self._users.get(oid) or TypeName(str(oid), "unknown") for oid in oids]

    async def label(self, session: Session, columns: Sequence[Column]) -> list[Column]:
        names = await self.find(session, [column.oid for column in columns])
        return [column._replace(type=name.label) for column, name in zip(columns, names, strict=True)]

    def _query(self, oids: Sequence[int]) -> Query:
        return own(sql_file(__package__, "type_names"), oids, not self._built_in)
