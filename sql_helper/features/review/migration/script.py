"""Reviews the DDL of a script."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.batch import Batch
from sql_helper.db.session import Session
from sql_helper.features.review.migration.changes import changes_of
from sql_helper.features.review.migration.exposure import exposed
from sql_helper.features.review.migration.impact import Impact
from sql_helper.features.review.migration.lint import Lint, lint
from sql_helper.features.review.migration.live import look_at
from sql_helper.features.review.notes import Notes
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import commands
from sql_helper.sql.classify import classify
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Statement

_ABOUT_TIMEOUTS = "require-lock-timeout", "require-timeout-settings"
_NO_LOCK_TIMEOUT = Finding(
    Severity.NOTE,
    "with no lock_timeout, a statement that waits for its lock makes other queries queue behind it",
    fix="SET lock_timeout = '5s'; -- first",
)


async def review_migration(session: Session, snapshot: Snapshot, written: Sequence[Statement], notes: Notes) -> None:
    statements = [with_literals(statement).as_statement() for statement in written]
    script = [classify(statement) for statement in statements]
    changes = [changes_of(statement, command) for statement, command in zip(statements, script, strict=True)]
    all_changes = [change for of_one in changes for change in of_one]

    batch = Batch(session)
    looks: list[Any] = [look_at(batch, snapshot, change) for change in all_changes]
    results: list[Any] = await batch.run([exposed(batch, snapshot, script), *looks])
    open_tables, *live = results
    lints = await _lints(statements, session.profile.version, notes)

    impact = Impact(snapshot, dict(zip(all_changes, live, strict=True)), changes_rows=any(map(_may_fill_nulls, script)))
    by_statement = defaultdict(list)
    for found in lints:
        if found.rule not in _ABOUT_TIMEOUTS:
            by_statement[found.statement].append(found)
    for number, statement in enumerate(written):
        if not commands.only_queries(script[number]):
            notes.add(statement, *impact.of(changes[number], by_statement[number]))
    notes.findings += open_tables
    if impact.blocks_others and any(found.rule in _ABOUT_TIMEOUTS for found in lints):
        notes.findings.append(_NO_LOCK_TIMEOUT)


async def _lints(statements: Sequence[Statement], version: int, notes: Notes) -> list[Lint]:
    lints = await lint(statements, version)
    if isinstance(lints, str):
        notes.leave_out(f"lint, as {lints}")
        return []
    return lints


def _may_fill_nulls(command: commands.Command) -> bool:
    changes = commands.row_changes(command)
    return isinstance(command, commands.Do) or any(not isinstance(change, commands.Insert) for change in changes)
