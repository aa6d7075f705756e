"""Follows a script from one statement to the next, joining Squawk's lint with what the live database says."""

from collections.abc import Iterator, Mapping, Sequence

from sql_helper.catalog.names import near_relations
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.review.migration.changes import Change, Lock
from sql_helper.features.review.migration.failures import ScriptSoFar, failures
from sql_helper.features.review.migration.fixes import non_blocking_form
from sql_helper.features.review.migration.lint import Lint
from sql_helper.features.review.migration.live import LiveTable, Unseen
from sql_helper.features.review.migration.rewrites import why_rewritten
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import commands
from sql_helper.sql.actions import AddColumn, ColumnAction, OtherAction, RenameTable, SetNotNull
from sql_helper.text.near import offer
from sql_helper.tuning.scans import TINY_ROWS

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
_FOR_ANY_TABLE = "prefer-timestamp-tz", "identifier-too-long", "ban-concurrent-index-creation-in-transaction"
_ABOUT_LOSS = "ban-drop-column", "ban-drop-table"


class Impact:
    def __init__(self, snapshot: Snapshot, live: Mapping[Change, LiveTable | Unseen], *, changes_rows: bool) -> None:
        self._snapshot = snapshot
        self._live = live
        self._script = ScriptSoFar(changes_rows)
        self._views_made = {change.name[-1] for change in live if isinstance(change.command, commands.CreateView)}
        self.blocks_others = False
        """It takes a lock that does, on a table that they know."""

    def of(self, changes: Sequence[Change], lints: Sequence[Lint]) -> tuple[list[Finding], list[str]]:
        """Findings about one statement, and a line of facts for each table."""
        script = self._script
        findings: list[Finding] = []
        lines = []
        is_unknown_to_others = False
        script.dropped.update(change.name[-1] for change in changes if change.drops_a_relation)
        for change in changes:
            live = self._live[change]
            if not change.lock or change.name[-1] in script.created:
                script.created.add(change.name[-1])
                is_unknown_to_others = True
            elif isinstance(live, LiveTable):
                findings += self._on_live_table(change, live, lints)
                lines.append(_line(change, live))
                lints = []
            elif change.is_optional:
                is_unknown_to_others = True
            elif not change.names_an_index:
                findings.append(self._on_unseen(change, live))
            script.created.update(action.new_name for action in change.actions if isinstance(action, RenameTable))
        for lint in lints:
            if not is_unknown_to_others or lint.rule in _FOR_ANY_TABLE:
                findings.append(Finding(_severity_of(lint), lint.message, fix=lint.help or ""))
        return findings, lines

    def _on_unseen(self, change: Change, unseen: Unseen) -> Finding:
        if unseen.exists:
            return Finding(Severity.NOTE, f"this role may not read {change.written_name}, so its size is not known")
        near = offer(near_relations(self._snapshot, change.name[-1]))
        return Finding(Severity.CRITICAL, f"it would fail: {change.written_name} does not exist", near)

    def _on_live_table(self, change: Change, live: LiveTable, lints: Sequence[Lint]) -> Iterator[Finding]:
        table, size = live.table, _size(live)
        is_tiny = table.rows is not None and table.rows < TINY_ROWS
        severity = Severity.NOTE if is_tiny else Severity.WARNING
        if change.lock is not Lock.SHARE_UPDATE_EXCLUSIVE:
            self.blocks_others = True
        if any(isinstance(action, OtherAction) and action.words[0] == "validate" for action in change.actions):
            self._script.validates = True
        yield from failures(change, live, self._script)
        rewrite = why_rewritten(change, live)
        if rewrite:
            fix = "add a new nullable column, fill it in batches, then switch to it" if change.actions else ""
            title = f"{table} is rewritten whole, under an {change.lock}: {rewrite}"
            yield Finding(severity, title, f"It has {size}.", fix)
        fixes_given = set()
        for lint in lints:
            fix = non_blocking_form(lint.rule, change, table) or lint.help or ""
            if self._is_moot(lint, change, live) or (fix and fix in fixes_given):
                continue
            fixes_given.add(fix)
            if lint.rule.startswith(_ABOUT_LOCKS):
                yield Finding(severity, lint.message, f"{table} has {size}; this takes the {change.lock}.", fix)
            else:
                loss = " The data is deleted for good." if lint.rule in _ABOUT_LOSS else ""
                yield Finding(_severity_of(lint), lint.message, f"{table}: {size}.{loss}", fix)

    def _is_moot(self, lint: Lint, change: Change, live: LiveTable) -> bool:
        table = live.table
        if lint.rule == "adding-not-nullable-field":
            proven = {*live.facts["proven_not_null"], *(column.name for column in table.columns if column.not_null)}
            wanted = {action.column for action in change.actions if isinstance(action, SetNotNull)}
            return self._script.validates or wanted <= proven
        if change.actions and all(self._is_on_new_column(action, live) for action in change.actions):
            return not lint.rule.startswith(_ABOUT_LOCKS)  # no client knows the column yet
        if change.drops_a_relation and table.relkind in "vm":
            return change.name[-1] in self._views_made
        return lint.rule in _ABOUT_REWRITES or (lint.rule == "adding-required-field" and bool(table.rows))

    def _is_on_new_column(self, action: object, live: LiveTable) -> bool:
        if not isinstance(action, ColumnAction) or isinstance(action, AddColumn):
            return False
        is_in_catalog = action.column in (live.facts["columns"] or ())
        return not is_in_catalog and (live.table.name, action.column) in self._script.touched_columns


def _size(live: LiveTable) -> str:
    if live.table.relkind == "v":
        return "a view"
    if live.table.rows is None:
        return "size unknown, as it was never analysed"
    return f"~{live.table.rows} rows, {live.facts['size']}"


def _line(change: Change, live: LiveTable) -> str:
    rewrite = "rewrites the table" if why_rewritten(change, live) else "no rewrite"
    return f"{live.table} ({_size(live)}): {change.lock}, {rewrite}"


def _severity_of(lint: Lint) -> Severity:
    if lint.rule.endswith("in-transaction"):
        return Severity.CRITICAL
    return Severity.NOTE if lint.rule.startswith("prefer") else Severity.WARNING
