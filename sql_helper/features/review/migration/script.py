"""Reviews a migration: reads the catalog into a model, follows the script through it, and reports what it does."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.session import Session
from sql_helper.features.review.migration.calls import with_safe_version
from sql_helper.features.review.migration.exposure import exposed
from sql_helper.features.review.migration.load import Catalog, Wanted, build_schema, read_catalog
from sql_helper.features.review.migration.model import Relation
from sql_helper.features.review.migration.rules.access import EVERYONE
from sql_helper.features.review.migration.sizes import Sizes
from sql_helper.features.review.migration.summary import lines_label, table_lines
from sql_helper.features.review.migration.walk import Step, Walk
from sql_helper.features.review.notes import Notes
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import commands, ddl, mentions
from sql_helper.sql.actions import AddConstraint, ChangeType
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Statement

_NO_LOCK_TIMEOUT = Finding(
    Severity.NOTE,
    "with no lock_timeout, a statement that waits for its lock makes other queries queue behind it",
    fix="SET lock_timeout = '5s'; -- first",
)
_TAKES_NAMES_AWAY = {"drop", "rename", "schema"}


async def review_migration(
    session: Session, snapshot: Snapshot, script: Sequence[Statement], refused: Collection[Statement], notes: Notes
) -> None:
    """`refused` are the statements whose failure has already been reported."""
    steps = await asyncio.to_thread(lambda: list(_steps(script, refused)))
    catalog = await read_catalog(session, await asyncio.to_thread(_wanted, steps))
    await asyncio.to_thread(_review, steps, catalog, session.profile.version, snapshot, notes)


def _steps(script: Sequence[Statement], refused: Collection[Statement]) -> Iterator[Step]:
    for written in script:
        statement = with_literals(written).as_statement()
        is_refused = written in refused
        command = commands.OtherCommand("", "") if is_refused else ddl.read_ddl(statement)
        yield Step(statement, command, written.line, is_refused)


def _wanted(steps: Sequence[Step]) -> Wanted:
    names: set[str] = set()
    whole_schemas: set[str] = set()
    needs_values = False
    for step in steps:
        text = ddl.whole(step.statement)
        names |= text.names
        if "nextval" in text.names:
            names.update(part for string in text.strings for part in mentions.as_name(string))
        match step.command:
            case commands.Do(body=str(body)):
                names |= mentions.names_in_code(body)
            case commands.Drop(noun="schema") | commands.AlterTable(noun="schema"):
                whole_schemas |= text.names
            case commands.Grant(schemas=schemas, roles=roles) if roles & EVERYONE.keys():
                whole_schemas.update(schemas)
            case commands.AlterTable(actions=actions):
                needs_values |= any(isinstance(action, ChangeType | AddConstraint) for action in actions)
    needs_values |= "partition" in names
    return Wanted(names, whole_schemas, bool(names & _TAKES_NAMES_AWAY), needs_values, "extension" in names)


def _review(steps: Sequence[Step], catalog: Catalog, version: int, snapshot: Snapshot, notes: Notes) -> None:
    schema = build_schema(catalog, version)
    sizes = Sizes(schema)
    tables = (table for table in schema.relations.values() if isinstance(table, Relation))
    partitions = {table: list(table.children) for table in tables if table.is_partitioned}
    walk = Walk(schema, snapshot, sizes)
    walk.follow(steps)

    def placed(lines: Sequence[int], text: str) -> str:
        return f"{lines_label(lines)}: {text}" if notes.is_script else text

    notes.findings += (
        replace(finding, title=placed([line], finding.title)) for line, finding in with_safe_version(steps)
    )
    notes.findings += exposed(step.effects for step in steps)
    if walk.waits_without_limit:
        notes.findings.append(_NO_LOCK_TIMEOUT)
    notes.background += (placed(lines, text) for lines, text in table_lines(steps, sizes, partitions))
    gaps = defaultdict(list)
    for step in steps:
        for gap in step.effects.gaps:
            gaps[gap].append(step.line)
    notes.is_partial = bool(gaps)
    for gap, lines in gaps.items():
        notes.not_checked(f"{lines_label(lines)}: {gap}")
