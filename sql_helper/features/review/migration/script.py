"""Reviews a migration: reads the catalog into a model, follows the script through it, and reports what it does."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.query import Answer
from sql_helper.db.session import Session
from sql_helper.features.review.migration import privileges, probes
from sql_helper.features.review.migration.calls import with_safe_version
from sql_helper.features.review.migration.exposure import exposed
from sql_helper.features.review.migration.load import CatalogRows, Needed, build_schema, read_catalog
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
from sql_helper.sql.statement import Statement, split_script

_NO_LOCK_TIMEOUT = Finding(
    Severity.NOTE,
    "with no lock_timeout, a statement that waits for its lock makes other queries queue behind it",
    fix="SET lock_timeout = '5s'; -- first",
)
_MOST_PROBES = 500
_TAKES_NAMES_AWAY = {"drop", "rename", "schema"}


async def follow_migration(
    session: Session, snapshot: Snapshot, script: Sequence[Statement], refused: Collection[Statement]
) -> "Migration":
    """`refused` are the statements whose failure has already been reported."""
    steps = await asyncio.to_thread(lambda: list(_steps(script, refused)))
    catalog = await read_catalog(session, await asyncio.to_thread(_needed, steps))
    return await asyncio.to_thread(Migration, steps, catalog, session.profile.version, snapshot)


class Migration:
    """A script that has been followed to its end."""

    def __init__(self, steps: Sequence[Step], catalog: CatalogRows, version: int, snapshot: Snapshot) -> None:
        schema = build_schema(catalog, version)
        tables = (table for table in schema.relations.values() if isinstance(table, Relation))
        self._partitions = {table: list(table.children) for table in tables if table.is_partitioned}
        self._steps = steps
        self._role = schema.user
        self._sizes = Sizes(schema)
        self._walk = Walk(schema, snapshot, self._sizes)
        self._walk.follow(steps)
        sound = [step.effects for step in steps if not step.effects.fails_anyway]
        self._probes = [(effects, probe) for effects in sound for probe in dict.fromkeys(effects.probes)]
        texts = list(dict.fromkeys(probe.sql for _, probe in self._probes))
        self.probes = {sql: split_script(sql)[0] for sql in texts[:_MOST_PROBES]}
        """What PostgreSQL is to parse before the report."""

    def report(self, answers: Mapping[Statement, Answer], notes: Notes) -> None:
        answers_by_sql = {sql: answers.get(statement) for sql, statement in self.probes.items()}
        for effects, probe in self._probes:
            probes.judge(effects, probe, answers_by_sql.get(probe.sql))

        def placed(lines: Sequence[int], text: str) -> str:
            return f"{lines_label(lines)}: {text}" if notes.is_script else text

        for line, finding in with_safe_version(self._steps):
            notes.findings.append(replace(finding, title=placed([line], finding.title)))
        notes.findings += privileges.lacking((step.effects for step in self._steps), self._role)
        notes.findings += exposed(step.effects for step in self._steps)
        if self._walk.waits_without_limit:
            notes.findings.append(_NO_LOCK_TIMEOUT)
        for lines, text in table_lines(self._steps, self._sizes, self._partitions):
            notes.background.append(placed(lines, text))
        gaps = defaultdict(list)
        for step in self._steps:
            for gap in step.effects.gaps:
                gaps[gap].append(step.line)
        for gap, lines in gaps.items():
            notes.not_checked(f"{lines_label(lines)}: {gap}")


def _steps(script: Sequence[Statement], refused: Collection[Statement]) -> Iterator[Step]:
    for written in script:
        statement = with_literals(written).as_statement()
        is_refused = written in refused
        command = commands.OtherCommand("", "") if is_refused else ddl.read_ddl(statement)
        yield Step(statement, command, written.line, is_refused)


def _needed(steps: Sequence[Step]) -> Needed:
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
    return Needed(
        names,
        whole_schemas,
        bodies=bool(names & _TAKES_NAMES_AWAY),
        values=needs_values,
        extensions="extension" in names,
    )
