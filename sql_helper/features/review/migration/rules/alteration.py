"""What the rule for one action of ALTER TABLE works with."""

from dataclasses import dataclass, field

from sql_helper.features.review.migration.effects import Effects, SaferCall
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import Relation
from sql_helper.features.review.migration.schema import Schema
from sql_helper.sql import quote


@dataclass(eq=False)
class Alteration:
    effects: Effects
    table: Relation
    lock: Lock = Lock.ACCESS_EXCLUSIVE
    """That of the whole statement, which is also what its other tables get."""
    only: bool = False
    text: str = ""
    """The action. A rule that knows a safer way changes this, and adds calls for before and after."""
    before: list[SaferCall] = field(default_factory=list)
    after: list[SaferCall] = field(default_factory=list)

    @property
    def schema(self) -> Schema:
        return self.effects.schema

    @property
    def family(self) -> list[Relation]:
        return self.table.family(only=self.only)

    @property
    def partitions(self) -> list[Relation]:
        """With the table itself."""
        return [self.table] if self.only else self.table.with_partitions()

    def call(self, action: str) -> SaferCall:
        only = "ONLY " if self.only else ""
        return SaferCall(f"ALTER TABLE {only}{self.table.sql_name} {action}")

    def proof(self, name: str, condition: str) -> tuple[list[SaferCall], SaferCall]:
        """The calls that add and validate a check without blocking anyone for long, and the one that drops it."""
        name = quote.identifier(name)
        inheritance = " NO INHERIT" if self.only and self.table.children else ""
        added = self.call(f"ADD CONSTRAINT {name} CHECK ({condition}){inheritance} NOT VALID")
        return [added, self.call(f"VALIDATE CONSTRAINT {name}")], self.call(f"DROP CONSTRAINT {name}")
