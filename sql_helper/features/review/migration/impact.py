"""Joins Squawk's lint with what only the live database knows. Reads the catalog alone, and locks no table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sql_helper.catalog import names
from sql_helper.catalog.model import Relation
from sql_helper.catalog.queries import query
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.db.session import Session
from sql_helper.features.review.migration.changes import Change, Lock, changes
from sql_helper.features.review.migration.fixes import gentler
from sql_helper.features.review.migration.lint import Lint
from sql_helper.features.review.migration.rewrites import is_retype, needs_using, why_rewritten
from sql_helper.features.review.scans import TINY_ROWS
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import at

_INDEXED_TABLE = "SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = pg_catalog.to_regclass($1)"
_EXISTS = "SELECT WHERE pg_catalog.to_regclass($1) IS NOT NULL"
# Rules about how long a lock is held, which matters less the smaller the table is.
_ABOUT_LOCKS = (
    "require-concurrent",
    "constraint-missing",
    "adding-foreign",
    "adding-not-null",
    "adding-serial",
    "disallowed-unique",
)
# Rules that guess at a rewrite, which is known here.
_ABOUT_REWRITES = "changing-column-type", "adding-field-with-default"
_ANY_TABLE = "prefer-timestamp-tz", "identifier-too-long", "ban-concurrent-index-creation-in-transaction"


@dataclass
class Impact:
    """Follows a script, one statement after another."""

    session: Session
    snapshot: Snapshot
    script: Sequence[Statement]
    created: set[str] = field(default_factory=set)
    dropped: set[str] = field(default_factory=set)
    touched_columns: set[tuple[str, str]] = field(default_factory=set)
    validates: bool = False
    blocks: bool = False
    """It takes a lock that blocks others, on a table that they know."""

    async def of(self, statement: Statement, lints: Sequence[Lint]) -> tuple[list[Finding], list[str]]:
        """Findings, and a line of facts for each table."""
        findings, lines, moot = list[Finding](), list[str](), False
        all_changes = changes(statement)
        self.dropped.update(change.name[-1] for change in all_changes if change.kind in ("drop table", "drop view"))
        for change in all_changes:
            if change.kind in ("create table", "create view") or change.name[-1] in self.created:
                self.created.add(change.name[-1])
                moot = True
            elif table := await self._table(change):
                found, line = await self._on_table(change, table, lints)
                findings, lints = findings + found, []
                lines.append(line)
            elif change.has("exists") and not change.has("not"):
                moot = True
            elif not change.kind.endswith("index") or change.kind == "create index":
                findings += await self._missing(change)
            for action in change.actions:
                if action.kind == "rename":
                    self.created.add(action.rest[-1].value)
        findings += (_plain(lint) for lint in lints if not moot or lint.rule in _ANY_TABLE)
        return findings, lines

    @property
    def _changes_rows(self) -> bool:
        return any(statement.tokens[0].key in ("update", "delete", "with", "do") for statement in self.script)

    def _is_created_again(self, change: Change) -> bool:
        return any(c.kind == "create view" and c.name[-1] == change.name[-1] for s in self.script for c in changes(s))

    async def _table(self, change: Change) -> Relation | None:
        if change.kind in ("drop index", "reindex index"):
            rows = await self.session.fetch(_INDEXED_TABLE, _written(change))
            return self.snapshot.by_oid.get(rows[0][0]) if rows else None
        return self.snapshot.named(change.name)

    async def _missing(self, change: Change) -> list[Finding]:
        if await self.session.fetch(_EXISTS, _written(change)):
            return [Finding(Severity.NOTE, f"this role may not read {_written(change)}, so its size is not known")]
        near = names.offer(names.near_relations(self.snapshot, change.name[-1]))
        return [Finding(Severity.CRITICAL, f"it would fail: {_written(change)} does not exist", near or "")]

    async def _on_table(self, change: Change, table: Relation, lints: Sequence[Lint]) -> tuple[list[Finding], str]:
        [facts] = await self.session.fetch(query(__package__, "table"), table.oid, [t.oid for t in table.family()])
        size = (
            "size unknown, as it was never analysed" if table.rows is None else f"~{table.rows} rows, {facts['size']}"
        )
        size = "a view" if table.relkind == "v" else size
        rewrite = await why_rewritten(self.session, table, change)
        line = f"{table} ({size}): {change.lock}, {'rewrites the table' if rewrite else 'no rewrite'}"
        severity = Severity.NOTE if table.rows is not None and table.rows < TINY_ROWS else Severity.WARNING
        self.blocks |= change.lock is not Lock.SHARE_UPDATE_EXCLUSIVE
        self.validates |= any(action.kind == "validate" for action in change.actions)
        findings = await self._failures(change, table, facts)
        if rewrite:
            fix = "add a new nullable column, fill it in batches, then switch to it" if change.actions else ""
            title = f"{table} is rewritten whole, under an {change.lock}: {rewrite}"
            findings.append(Finding(severity, title, f"It has {size}.", fix))
        said = set()
        for lint in lints:
            fix = gentler(lint.rule, change, table) or lint.help or ""
            if not self._is_moot(lint, change, table, facts) and (not fix or fix not in said):
                said.add(fix)
                about_locks = lint.rule.startswith(_ABOUT_LOCKS)
                evidence = (
                    f"{table} has {size}; this takes the {change.lock}."
                    if about_locks
                    else f"{table}: {size}.{_loss(lint)}"
                )
                findings.append(
                    Finding(severity if about_locks else _plain(lint).severity, lint.message, evidence, fix)
                )
        return findings, line

    def _is_moot(self, lint: Lint, change: Change, table: Relation, facts: Any) -> bool:
        if lint.rule == "adding-not-nullable-field":
            proven = {*facts["proven_not_null"], *(column.name for column in table.columns if column.not_null)}
            return self.validates or all(a.column in proven for a in change.actions if a.has("set", "not", "null"))
        is_new_column = all((table.name, action.column) in self.touched_columns for action in change.actions)
        if (
            change.actions
            and is_new_column
            and not any(a.column in facts["columns"] or a.kind == "add column" for a in change.actions)
        ):
            return not lint.rule.startswith(_ABOUT_LOCKS)  # no client knows the column yet
        if change.kind == "drop view":
            return self._is_created_again(change)
        return lint.rule in _ABOUT_REWRITES or (lint.rule == "adding-required-field" and bool(table.rows))

    async def _failures(self, change: Change, table: Relation, facts: Any) -> list[Finding]:
        findings = []
        if change.kind == "create index" and table.relkind == "p" and change.has("concurrently"):
            fix = "build it CONCURRENTLY on each partition; then the same without CONCURRENTLY only attaches them"
            findings.append(Finding(Severity.CRITICAL, f"it would fail: {table} is partitioned", fix=fix))
        if change.kind in ("drop table", "drop view"):
            findings += await self._broken_views(change, table, None, f"dropping {table}")
        if change.kind in ("drop table", "truncate") and not change.has("cascade"):
            named = self.dropped | {other.name[-1] for other in changes(change.statement)} | {table.name}
            if holders := [str(k.source) for k in table.referenced_by if k.oid and k.source.name not in named]:
                findings.append(
                    Finding(Severity.CRITICAL, f"it would fail: {table} is referenced by {', '.join(holders)}")
                )
        for action in change.actions:
            column, key = quote.identifier(action.column), (table.name, action.column)
            exists, guarded = action.column in (facts["columns"] or ()), change.has("exists")
            if (
                action.column
                and key not in self.touched_columns
                and exists == (action.kind == "add column")
                and not guarded
            ):
                findings.append(
                    Finding(
                        Severity.CRITICAL,
                        f"it would fail: {table} {'already has' if exists else 'has no'} column {column}",
                    )
                )
            elif action.kind == "drop column" or is_retype(action):
                verb = "dropping" if action.kind == "drop column" else "changing the type of"
                findings += await self._broken_views(change, table, action.column, f"{verb} {table}.{column}")
                if is_retype(action) and (using := await needs_using(self.session, table, change, action)):
                    findings.append(
                        Finding(Severity.CRITICAL, f"it would fail: {column} has no automatic cast", fix=f"add {using}")
                    )
            elif action.has("set", "not", "null") and action.column in facts["with_nulls"] and not self._changes_rows:
                title = f"it would fail: by the statistics, {table}.{column} holds NULLs"
                findings.append(
                    Finding(Severity.CRITICAL, title, fix=f"UPDATE {table} SET {column} = $1 WHERE {column} IS NULL;")
                )
            elif (
                action.kind == "add column" and action.has("not", "null") and table.rows and not _is_filled(action.rest)
            ):
                title = f"it would fail: {column} is NOT NULL with no default, and {table} has ~{table.rows} rows"
                findings.append(
                    Finding(Severity.CRITICAL, title, fix="give it a constant DEFAULT, or add it as nullable")
                )
            if action.kind in ("add column", "drop column", "rename column"):
                self.touched_columns |= {key, (table.name, at(action.rest, 1).value)}
        return findings

    async def _broken_views(self, change: Change, table: Relation, column: str | None, what: str) -> list[Finding]:
        rows = await self.session.fetch(query(__package__, "dependents"), table.oid, column)
        views = {name: materialized for name, bare, materialized in rows if bare not in self.dropped}
        if not views:
            return []
        fate = "silently drops" if change.has("cascade") else "would fail, as it breaks"
        drops = " ".join(f"DROP {'MATERIALIZED ' * materialized}VIEW {name};" for name, materialized in views.items())
        title = f"{what} {fate} the view{'s' * (len(views) > 1)} {', '.join(views)}"
        return [
            Finding(
                Severity.CRITICAL, title, fix=f"{drops} -- first; then create again, rewritten if what it used is gone"
            )
        ]


def _loss(lint: Lint) -> str:
    return " The data is deleted for good." if lint.rule in ("ban-drop-column", "ban-drop-table") else ""


def _is_filled(definition: Sequence[Any]) -> bool:
    return any(token.key in ("default", "generated") or "serial" in token.key for token in definition)


def _written(change: Change) -> str:
    return ".".join(map(quote.identifier, change.name[-2:]))


def _plain(lint: Lint) -> Finding:
    severity = Severity.NOTE if lint.rule.startswith("prefer") else Severity.WARNING
    severity = Severity.CRITICAL if lint.rule.endswith("in-transaction") else severity
    return Finding(severity, lint.message, fix=lint.help or "")
