"""Records what a script does to each row, for its preview and its undo, or notes why that cannot be done."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from sql_helper.db.query import Query, Sink, set_up
from sql_helper.db.session import Session
from sql_helper.errors import Error, SqlState
from sql_helper.features.writes.changes import images
from sql_helper.features.writes.changes.record import MOST_BYTES, MOST_ROWS, Key, Record, RecordedStatement
from sql_helper.features.writes.changes.rivals import Rivalry
from sql_helper.features.writes.counting import Counted
from sql_helper.features.writes.target import Target, Targets
from sql_helper.results import copy_text
from sql_helper.sql import commands
from sql_helper.sql.clauses import Clauses
from sql_helper.sql.guard import Verdict
from sql_helper.sql.splice import Edit
from sql_helper.sql.writes import Write
from sql_helper.text.wording import size

TOO_MANY_ROWS = f"it changes more than {MOST_ROWS:,} rows"
_TOO_LARGE = f"its old and new values take more than {size(MOST_BYTES)}"
_LEFT_OUT = f"one of its rows is over {size(images.LARGEST_ROW)}, or it ran for over half of the time limit"
_CHANGES_THE_KEY = "it changes a primary key"
_UNSEEN_UPDATES = (
    "it updated rows whose old values it could not find, as after a change of key, a trigger or a rival write"
)
_RIVALS = "other clients were changing the same rows, so the values that it replaced are not known"
# Finding an old row locks and plans every partition.
_MOST_PARTITIONS = 500
# Our subquery makes a plan look costly, and compiling that would take longer than running it.
_NO_COMPILING = set_up("SET LOCAL jit = off")
_MAY_BE_OUR_FAULT = (
    SqlState.CLASS_FEATURE_NOT_SUPPORTED,
    SqlState.CARDINALITY_VIOLATION,
    SqlState.CHARACTER_NOT_IN_REPERTOIRE,
    SqlState.UNTRANSLATABLE_CHARACTER,
    SqlState.CLASS_INSUFFICIENT_RESOURCES,
    SqlState.CLASS_PROGRAM_LIMIT_EXCEEDED,
)


@dataclass
class Lessons:
    """What earlier attempts at a write have taught the recorder."""

    why_off: str | None = None
    rivalry: Rivalry = field(default_factory=Rivalry)


class Recording:
    """Of one statement."""

    def __init__(self, clauses: Clauses, target: Target, seconds: float, *, is_partitioned: bool) -> None:
        self.clauses = clauses
        self.target = target
        self.locks_other_partitions = is_partitioned and bool(clauses.assignments)
        bounds = images.Bounds(MOST_ROWS, MOST_BYTES, seconds)
        self.addition = clauses.returning_first(images.output(clauses, target, bounds))
        self.rows_seen = 0
        self.rows_kept = 0
        self.with_an_old_row = 0
        self.has_changed_a_value = False
        self.is_contested = False
        self.why_incomplete: str | None = None

    def note(self, lines: Sequence[bytes]) -> Sequence[bytes]:
        """Gives the lines that come before the first that is of no use."""
        for place, line in enumerate(lines):
            old, _, new = line.partition(b"\t")
            if images.LEFT_OUT in (old, new):
                self.why_incomplete = _LEFT_OUT
            elif old == copy_text.NULL and self.clauses.verb == "update":
                self.why_incomplete = _CHANGES_THE_KEY
            if self.why_incomplete:
                return lines[:place]
            self.with_an_old_row += old != copy_text.NULL
            self.is_contested |= images.is_contested(old)
            self.has_changed_a_value |= images.differ(old, new)
        return lines

    def as_statement(self, number: int, first_row: int) -> RecordedStatement:
        assigned = frozenset(self.clauses.assigned_columns)
        return RecordedStatement(
            number, self.clauses.verb, self.target, assigned, first_row, self.rows_kept, self.rows_seen
        )


class Recorder:
    def __init__(self, writes: Sequence[Write], lessons: Lessons, *, dry_run: bool) -> None:
        self._numbers = {write: number for number, write in enumerate(writes, 1)}
        self._lessons = lessons
        self._dry_run = dry_run
        self._under_way: dict[Write, Recording] = {}
        self._why_in_doubt: str | None = None
        """Why the old values in the record may not be those that were replaced."""
        self.record = Record()
        self.has_changed_a_value = False
        self.gaps: dict[int, str] = {}
        """Why each statement that changes rows is not recorded, by its number."""
        self._why_off = lessons.why_off
        self._has_ddl = not all(write.only_changes_rows for write in writes)
        if self._has_ddl and not dry_run:
            self._why_off = "the script does more than change rows"

    @property
    def is_recording(self) -> bool:
        return bool(self._under_way)

    @property
    def needs_counters(self) -> bool:
        """Only they can tell an upsert that inserted a row from one that updated a row too new for it to see."""
        return any(recording.clauses.is_upsert for recording in self._under_way.values())

    def start(self, writes: Sequence[Write], targets: Targets, verdict: Verdict, timeout_seconds: float) -> list[Query]:
        """Decides which of these statements to record. Gives the queries that must go ahead of them."""
        self._under_way = {}
        for write in writes:
            if not commands.row_changes(write.command):
                continue
            clauses, target = write.clauses, targets.of(write)
            why_not = self._why_off or _why_not(clauses, target, verdict)
            if why_not:
                self._skip(write, why_not)
            elif clauses and target:
                is_partitioned = _family_size(target, verdict) > 1
                self._under_way[write] = Recording(clauses, target, timeout_seconds / 2, is_partitioned=is_partitioned)
        return [_NO_COMPILING] if self._under_way else []

    def hand_over(self) -> Record:
        """The record, which `close` will then leave open."""
        record, self.record = self.record, Record()
        return record

    def close(self) -> None:
        self.record.close()

    def leave_out(self, write: Write, why: str) -> None:
        """Before it runs."""
        if self._under_way.pop(write, None):
            self._skip(write, why)

    def addition(self, write: Write) -> Edit | None:
        return self._under_way[write].addition if write in self._under_way else None

    def sink(self, write: Write, callers: Sink) -> Sink:
        if write not in self._under_way:
            return callers
        return images.Divider(partial(self._take, self._under_way[write]), callers)

    def learns_from(self, error: Error, write: Write | None) -> bool:
        """Whether the error may be the recording's doing. If so, the next attempt does without it."""
        recording = self._under_way.get(write) if write else None
        if not recording or not error.sqlstate:
            return False
        place_of_addition = recording.addition.start - recording.clauses.statement.start
        may_be_our_fault = (
            error.position == place_of_addition
            or error.sqlstate.startswith(_MAY_BE_OUR_FAULT)
            # Rows come only once the statement has done its work.
            or (error.sqlstate == SqlState.QUERY_CANCELED and recording.rows_seen > 0)
            or (error.sqlstate == SqlState.LOCK_NOT_AVAILABLE and recording.locks_other_partitions)
        )
        if may_be_our_fault:
            self._lessons.why_off = f"its old values could not be read (SQLSTATE {error.sqlstate})"
        return may_be_our_fault

    async def end_group(self, counted: Counted) -> None:
        recordings, self._under_way = self._under_way, {}
        first_row = self.record.rows - sum(recording.rows_kept for recording in recordings.values())
        for write, recording in recordings.items():
            statement = recording.as_statement(self._numbers[write], first_row)
            first_row += recording.rows_kept
            self.record.statements.append(statement)
            self.has_changed_a_value |= recording.has_changed_a_value
            if recording.why_incomplete:
                self._skip(write, recording.why_incomplete)
            elif recording.is_contested and not await self._had_locked_its_rows(statement):
                self._why_in_doubt = _RIVALS
        if not self._why_in_doubt and _has_unseen_updates(list(recordings.values()), counted):
            self._why_in_doubt = _UNSEEN_UPDATES

    async def lock_contested_rows(self, session: Session) -> None:
        await self._lessons.rivalry.lock(session)

    async def wants_another_attempt(self, *, is_allowed: bool) -> bool:
        """After the last statement: whether to run again, with the rows locked first so that no rival gets between."""
        # After DDL, the rows may be in a table that is not there when the script begins. Only a preview rests on them.
        if not self._why_in_doubt or self.gaps or self._has_ddl:
            return False
        rivalry = self._lessons.rivalry
        if not is_allowed or rivalry.is_given_up:
            self.gaps = {each.number: self._why_in_doubt for each in self.record.statements if each.assigned}
            return False
        rivalry.rounds += 1
        for statement in self.record.statements:
            if statement.assigned:
                rivalry.add(statement.target, await self._keys(statement, only_contested=False))
        return True

    async def _take(self, recording: Recording, lines: list[bytes]) -> None:
        recording.rows_seen += len(lines)
        if recording.why_incomplete:
            return
        usable = recording.note(lines)
        rows_before = self.record.rows
        try:
            if not await self.record.add(usable):
                recording.why_incomplete = TOO_MANY_ROWS if self.record.rows == MOST_ROWS else _TOO_LARGE
        except Error as error:
            recording.why_incomplete = error.message
        recording.rows_kept += self.record.rows - rows_before

    async def _had_locked_its_rows(self, statement: RecordedStatement) -> bool:
        locked = self._lessons.rivalry.locked(statement.target)
        return bool(locked) and locked.issuperset(await self._keys(statement, only_contested=True))

    async def _keys(self, statement: RecordedStatement, *, only_contested: bool) -> list[Key]:
        changes = await self.record.changes(statement)
        wanted = [change for change in changes if change.is_contested or not only_contested]
        return [statement.key(change.old_values or change.new_values) for change in wanted]

    def _skip(self, write: Write, why: str) -> None:
        self.gaps[self._numbers[write]] = why
        if not self._dry_run:
            self._why_off = why  # an undo is whole, so the rest would be of no use


def _why_not(clauses: Clauses | None, target: Target | None, verdict: Verdict) -> str | None:
    if not clauses:
        return "it is a MERGE, or changes rows in a CTE"
    if not target:
        return "its table could not be looked up"
    # In these three, RETURNING could make the statement fail or change other rows.
    if verdict.has_rules:
        return "a rule rewrites it"
    if target.has_row_security:
        return f"row security binds this role on {target.name}"
    if not target.may_select:
        return f"this role may not read all of {target.name}"
    if clauses.assignments and _family_size(target, verdict) > _MOST_PARTITIONS:
        return f"{target.name} has more than {_MOST_PARTITIONS} partitions"
    # Rows could swap such keys, or share one, and each would be paired with another's old values.
    if target.has_deferrable_key and target.key_is_among(clauses.assigned_columns):
        return "it sets a primary key that is deferrable"
    return target.lacks_a_key(clauses)


def _family_size(target: Target, verdict: Verdict) -> int:
    return max((len(change.tables) for change in verdict.changed_relations if target.oid in change.tables), default=1)


def _has_unseen_updates(recordings: Sequence[Recording], counted: Counted) -> bool:
    """Whether an upsert has updated a row that its record shows as inserted."""
    if not any(recording.clauses.is_upsert for recording in recordings):
        return False
    changed_tables = {name for name, _ in counted}
    if len(changed_tables) > len({recording.target for recording in recordings}):
        return False  # the updates may be a trigger's, and there is no undo for those anyway
    updated = sum(rows for (_, done), rows in counted.items() if done == "updated")
    seen = sum(recording.with_an_old_row for recording in recordings if recording.clauses.assignments)
    is_counting = bool(counted) or not any(recording.rows_seen for recording in recordings)
    return updated != seen or not is_counting
