"""Finds what still uses a name that the script takes away.

PostgreSQL keeps views, policies and constraints in step with a rename, and refuses a drop that would break them. It
knows nothing of what a function's body or a trigger's arguments name, and those fail only when they next run.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from sql_helper.features.review.migration.effects import Effects, GoneName
from sql_helper.features.review.migration.model import Relation, Routine, TablePart
from sql_helper.features.review.migration.schema import Schema
from sql_helper.results.findings import Severity
from sql_helper.sql import mentions, quote
from sql_helper.text.wording import first_few


class Breakage:
    """To be asked once the script is through, since a later line may mend a function or bring the name back."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def report(self, script: Iterable[Effects]) -> None:
        for effects in script:
            for gone in effects.gone:
                if gone.table.is_live and gone.table.is_for_rows and not self._is_back(gone):
                    self._report(effects, gone)

    def _is_back(self, gone: GoneName) -> bool:
        if gone.column:
            return gone.table.is_dropped or gone.column in gone.table.columns
        return gone.table_name in self._schema.relations

    def _report(self, effects: Effects, gone: GoneName) -> None:
        table = gone.table
        name = f"{table}.{quote.identifier(gone.column)}" if gone.column else str(table)
        users = list(dict.fromkeys(self._users(gone)))
        if users:
            advice = "PostgreSQL does not look into these, so they fail when they next run. Change them in this script."
            effects.report(Severity.CRITICAL, f"{name} is still named by {first_few(users)}", advice)
        if gone.is_renamed or table.kind != "table":
            evidence = f"PostgreSQL keeps {first_few(gone.followers)} in step." if gone.followers else ""
            effects.warn(f"clients that still use the name {name} break", evidence)

    def _users(self, gone: GoneName) -> Iterator[str]:
        _, table_name = gone.table_name
        naming_the_table = self._routines_by_word[table_name]
        if not gone.column:
            yield from (routine.title for routine in naming_the_table)
            return
        naming_the_column = self._routines_by_word[gone.column]
        for trigger in _own_triggers(gone.table):
            if gone.column in trigger.columns:
                yield f"the arguments of {trigger.title}"
            for function in trigger.needs:
                if function in naming_the_column:
                    yield f"{function.title} ({trigger.title})"
        yield from (routine.title for routine in naming_the_column if routine in naming_the_table)

    @cached_property
    def _routines_by_word(self) -> dict[str, dict[Routine, None]]:
        found: dict[str, dict[Routine, None]] = defaultdict(dict)
        for overloads in self._schema.routines.values():
            for routine in overloads:
                for word in mentions.names_in_code(routine.body):
                    found[word][routine] = None
        return found


def _own_triggers(table: Relation) -> Iterator[TablePart]:
    """Those on it and its descendants, without the copies that partitions get."""
    for member in table.family():
        yield from (trigger for trigger in member.parts_of("trigger") if not trigger.parent)
