"""Looks up what the guard needs to know about names."""

from collections.abc import Collection
from dataclasses import dataclass, field

from sql_helper.catalog.queries import query
from sql_helper.db.freshness import TOKEN
from sql_helper.db.session import Session
from sql_helper.results.copy_text import Column
from sql_helper.sql.guard import Fact
from sql_helper.sql.uses import Name

_QUERY = query(__package__, "facts").replace("{token}", TOKEN)


@dataclass
class KnownFacts:
    """Facts that hold for as long as the database's freshness token equals `token`."""

    token: str = ""
    facts: dict[Name, list[Fact]] = field(default_factory=dict)
    type_names: dict[int, str] = field(default_factory=dict)

    async def named(self, session: Session, columns: list[Column]) -> list[Column]:
        """The driver's names for types will do for built-in ones only: it remembers them through a rename."""
        unsure = {c.oid for c in columns if not c.type or not c.is_built_in or "vector" in c.type}
        if not unsure:
            return columns
        if missing := unsure.difference(self.type_names):
            self.type_names.update(await session.fetch(query(__package__, "type_names"), list(missing)))
        return [column._replace(type=self.type_names.get(column.oid, column.type)) for column in columns]

    async def learn(self, session: Session, names: Collection[Name]) -> None:
        wanted = list(names)
        found: list[list[Fact]] = [[] for _ in wanted]
        for token, number, *fields in await session.fetch(_QUERY, *zip(*wanted, strict=True)):
            # The oldest token is kept: facts read after a commit then fail the next probe, and never the reverse.
            self.token = self.token or token
            if number is not None:
                found[number - 1].append(Fact(*fields))
        self.facts.update(zip(wanted, found, strict=True))
