"""Follows a script from statement to statement, and from transaction to transaction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from sql_helper.catalog.names import near_relations
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.features.review.migration import event_triggers, privileges
from sql_helper.features.review.migration.breakage import Breakage
from sql_helper.features.review.migration.effects import Effects, Work
from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.model import Relation
from sql_helper.features.review.migration.rules.statements import apply, uncommitted_label
from sql_helper.features.review.migration.schema import Missing, Refused, Schema
from sql_helper.features.review.migration.sizes import Sizes
from sql_helper.results.findings import Severity
from sql_helper.sql import ddl, quote
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.statement import Statement
from sql_helper.text.near import offer

_MOST_NAMED = 3
_MOST_SUGGESTIONS = 10
_ONE_TRANSACTION_A_CALL = "execute_write refuses a COMMIT in the middle, so send each transaction in a call of its own"
_NO_TIMEOUT = "0", "0s", "0ms", "default"


@dataclass(eq=False)
class Step:
    statement: Statement
    command: ddl.Ddl
    line: int
    is_refused: bool
    """PostgreSQL could not parse it or plan it, which has been reported."""
    effects: Effects = field(init=False)
    needs_a_new_call: bool = False
    """It must not share a transaction with what comes before it."""


class Walk:
    def __init__(self, schema: Schema, snapshot: Snapshot, sizes: Sizes) -> None:
        self._schema = schema
        self._snapshot = snapshot
        self._sizes = sizes
        self._breakage = Breakage(schema)
        self._transaction: list[Step] = []
        self._has_begin = False
        self._held: dict[Relation, tuple[Lock, int]] = {}
        """The locks that block others, each with the line that took it."""
        self._warned: set[tuple[int, Relation]] = set()
        """The lines of this transaction that were warned of held locks, each with the table that it works on."""
        self._names_in_failures: set[str] = set()
        self._suggestions_left = _MOST_SUGGESTIONS
        self._has_lock_timeout = False
        self.waits_without_limit = False
        """A statement waits, with no lock_timeout, for a lock that others would queue behind."""

    def follow(self, steps: Sequence[Step]) -> None:
        for step in steps:
            step.effects = Effects(self._schema)
            if not step.is_refused:
                self._apply(step)
            match step.command:
                case ddl.Transaction("begin"):
                    self._has_begin = True
                case ddl.Transaction("commit"):
                    self._commit()
                    if step is not steps[-1]:
                        step.effects.mendable.append(step.effects.note(_ONE_TRANSACTION_A_CALL))
                case SetVariable(name, value):
                    if name == "lock_timeout":
                        self._has_lock_timeout = value not in _NO_TIMEOUT
                case _:
                    self._transaction.append(step)
                    self._judge_work(step)
                    self._hold_locks(step)
        self._commit()
        self._breakage.report(step.effects for step in steps)
        for step in steps:
            _warn_of_narrow_sequences(step.effects)

    def _apply(self, step: Step) -> None:
        effects, text = step.effects, ddl.whole(step.statement)
        try:
            privileges.check(effects, step.command)
            apply(effects, step.command, step.statement)
        except Refused as refusal:
            self._refuse(effects, refusal)
        except (LookupError, RecursionError):
            # After a failure or code that it cannot see, the model may lack what a rule counts on.
            effects.not_modelled("a statement that the review could not follow")
        event_triggers.check(effects, step.statement.verb, text.names)
        for name in text.names:
            if ddl.cut_name(name) != name:
                effects.note(f"PostgreSQL cuts the name {quote.identifier(name)} to {ddl.MAX_NAME_BYTES} bytes")
        label = uncommitted_label(effects, step.command, text)
        if label is not None:
            why = f"the new value {quote.shown(label)} cannot be used until the transaction that adds it has committed"
            effects.mendable.append(effects.would_fail(why))
            step.needs_a_new_call = True
        elif effects.failures:
            self._names_in_failures |= text.names
        self._schema.is_in_doubt |= effects.is_opaque

    def _refuse(self, effects: Effects, refusal: Refused) -> None:
        follows_a_failure = isinstance(refusal, Missing) and refusal.name in self._names_in_failures
        if follows_a_failure or (self._schema.is_in_doubt and not refusal.is_sure):
            effects.not_checked(f"the statement: {refusal.why}, unless an earlier line sees to that")
            return
        advice = refusal.advice
        if isinstance(refusal, Missing) and refusal.noun == "relation" and self._suggestions_left:
            self._suggestions_left -= 1
            advice = offer(near for near in near_relations(self._snapshot, refusal.name) if str(near) != refusal.name)
        report = effects.may_fail if self._schema.is_in_doubt else effects.would_fail
        report(refusal.why, advice)
        effects.work.clear()

    def _judge_work(self, step: Step) -> None:
        effects = step.effects
        long_work = self._sizes.long_work(effects)
        for table, (work, reason) in long_work.items():
            lock = effects.locks.get(table, Lock.ACCESS_SHARE)
            if lock.blocks_writes and work is not Work.ROWS:
                if table in self._held:
                    lock = max(lock, self._held[table][0])
                title = f"{table} {_UNDERGOES[work]} under the {lock}: {reason.why}"
                evidence = f"It has {self._sizes.of(table)}. {reason.advice}".strip()
                finding = effects.report(self._sizes.severity(table), title, evidence)
                if effects.safer and (reason.is_spared or _has_spared_scan(effects, table, work)):
                    effects.mendable.append(finding)
        large = [table for table in long_work if self._sizes.severity(table) is Severity.WARNING]
        if large and not effects.runs_alone_as:
            work, _ = long_work[large[0]]
            self._warn_of_held_locks(step, large[0], work)

    def _warn_of_held_locks(self, step: Step, table: Relation, work: Work) -> None:
        """Earlier statements' locks last through this one's long work on `table`."""
        effects = step.effects
        held = " and ".join(islice(self._held_beyond(effects), _MOST_NAMED))
        if not held:
            return
        step.needs_a_new_call = True
        # Statements on one line share a warning, as a reader could not tell theirs apart.
        if (step.line, table) in self._warned:
            return
        self._warned.add((step.line, table))
        title = f"in one transaction, {held} is held while this {_DOES[work]} {table}"
        effects.mendable.append(effects.warn(title, f"{table} has {self._sizes.of(table)}."))

    def _held_beyond(self, effects: Effects) -> Iterator[str]:
        """What earlier statements hold, and this one would not take by itself."""
        for table, (lock, line) in self._held.items():
            if lock > effects.locks.get(table, Lock.ACCESS_SHARE):
                yield f"line {line}'s {lock} on {table}"

    def _hold_locks(self, step: Step) -> None:
        for table, lock in step.effects.locks.items():
            if lock.blocks_writes and not table.is_new and table.is_for_rows:
                self.waits_without_limit |= not self._has_lock_timeout
                if table not in self._held or lock > self._held[table][0]:
                    self._held[table] = lock, step.line

    def _commit(self) -> None:
        """Ends the transaction. A statement that cannot run in one fails, unless it was alone with its SETs."""
        is_a_block = self._has_begin or len(self._transaction) > 1
        for step in self._transaction:
            if is_a_block and step.effects.runs_alone_as:
                why = f"{step.effects.runs_alone_as} cannot run in a transaction, and a script is one"
                step.effects.mendable.append(step.effects.would_fail(why))
        self._transaction.clear()
        self._held.clear()
        self._warned.clear()
        self._has_begin = False
        self._schema.commit()


def _warn_of_narrow_sequences(effects: Effects) -> None:
    """Once the script has ended, since a later line may widen them."""
    for sequence in effects.narrow_sequences:
        if sequence.is_narrow and not sequence.is_dropped:
            title = f"the sequence {sequence} is not widened with its column, and will still run out"
            effects.report(Severity.WARNING, title, fix=f"ALTER SEQUENCE {sequence.sql_name} AS bigint;")


def _has_spared_scan(effects: Effects, table: Relation, heaviest: Work) -> bool:
    """Sparing it is of no use where the table is rewritten anyway."""
    scan = effects.work.get(table, {}).get(Work.SCAN)
    return heaviest is not Work.REWRITE and scan is not None and scan.is_spared


_UNDERGOES = {
    Work.REWRITE: "is rewritten whole",
    Work.REINDEX: "has an index rebuilt",
    Work.INDEX: "has an index built",
    Work.SCAN: "is scanned whole",
}
_DOES = {
    Work.REWRITE: "rewrites",
    Work.REINDEX: "rebuilds an index on",
    Work.INDEX: "builds an index on",
    Work.SCAN: "scans",
    Work.ROWS: "may go through the rows of",
}
