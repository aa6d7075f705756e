"""One call of execute_write, checked as far as it can be without the database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from sql_helper.db.limits import Lane, Limits
from sql_helper.errors import Code, Error
from sql_helper.features.writes.ledger import personal_key, request_hash
from sql_helper.jobs.call import Call
from sql_helper.settings import variable
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.statement import Params
from sql_helper.sql.writes import Write, parse_writes

USUAL_ROWS = 1000
"""The default limit, and the most that a write may touch without being destructive."""
_LONGEST_KEY = 200
_USUAL_BATCH = 5000


class Origin(Enum):
    """Of a request's statements."""

    CALLER = auto()
    UNDO = auto()
    """They take back the write whose SQL the request has."""
    BATCH = auto()
    """They are the request's SQL, for one range of keys."""


@dataclass(frozen=True)
class Request:
    call: Call
    key: str
    sql: str
    params: Params
    digest: str
    writes: Sequence[Write]
    limit: int
    is_limit_given: bool
    dry_run: bool
    batch_rows: int | None = None
    origin: Origin = Origin.CALLER

    @property
    def id(self) -> str:
        return self.key + self.digest

    @property
    def ceiling(self) -> int:
        """The most rows that any limit may allow."""
        return self.call.database.settings.max_affected_rows

    @property
    def limits(self) -> Limits:
        is_long = any(write.is_maintenance for write in self.writes)
        return self.call.database.limits(Lane.LONG if is_long else Lane.SHORT)

    @property
    def lone_statement(self) -> Write | None:
        """Its only statement besides any SETs, if that could run outside a transaction."""
        others = [write for write in self.writes if not isinstance(write.command, SetVariable)]
        return others[0] if len(others) == 1 and not others[0].runs_a_body else None

    @property
    def could_be_batched(self) -> bool:
        """As far as its form shows."""
        clauses = self.writes[0].clauses if len(self.writes) == 1 else None
        return clauses is not None and clauses.verb != "insert"

    def how_to_allow(self, rows: int) -> str:
        setting = f"{variable('max_affected_rows')} allows {self.ceiling} rows"
        in_batches = f"batch_rows={min(_USUAL_BATCH, self.ceiling)}"
        if rows > self.ceiling and _binds_batches(self.call):
            return f"split the change, as {setting} in a call, even with batch_rows"
        if self.batch_rows:
            return f"give max_affected_rows={rows}"
        if rows > self.ceiling and self.could_be_batched:
            return f"give {in_batches} and the whole count as max_affected_rows, as {setting} in a transaction"
        if rows > self.ceiling:
            return f"split the change, as {setting} in a transaction. One UPDATE or DELETE can take batch_rows"
        if rows > USUAL_ROWS and self.could_be_batched:
            return f"give max_affected_rows={rows}, and {in_batches} if it should run as short transactions"
        return f"give max_affected_rows={rows}"


def check_request(
    call: Call, sql: str, key: str, params: Params, dry_run: bool, limit: int | None, batch_rows: int | None
) -> Request:
    settings = call.database.settings
    key = checked_key(call, key)
    _check_limits(call, limit, batch_rows)
    writes = parse_writes(sql, params, settings.writes)
    usual = min(USUAL_ROWS, settings.max_affected_rows)
    request = Request(call, key, sql, params, request_hash(sql, params), writes, usual, False, dry_run, batch_rows)
    if limit is not None:
        return replace(request, limit=limit, is_limit_given=True)
    for write in writes:
        if write.takes_every_row and not dry_run:
            raise Error(
                Code.TOO_MANY_ROWS,
                f"{write.takes_every_row} takes every row of its table, so max_affected_rows must be given",
                next_step="If that is meant, count the rows with dry_run and give that number. Otherwise add a WHERE.",
            )
    return request


def checked_key(call: Call, key: str) -> str:
    """As the ledger has it."""
    if not key.strip() or len(key) > _LONGEST_KEY or not key.isprintable():
        raise Error(Code.INVALID_ARGUMENT, f"idempotency_key must be 1 to {_LONGEST_KEY} printable characters")
    return personal_key(key, call.person)


def _check_limits(call: Call, limit: int | None, batch_rows: int | None) -> None:
    ceiling = call.database.settings.max_affected_rows
    if batch_rows is not None and not 1 <= batch_rows <= ceiling:
        raise Error(
            Code.INVALID_ARGUMENT, f"batch_rows must be from 1 to {ceiling}", next_step="A few thousand is usual."
        )
    if limit is None or limit <= ceiling:
        return
    message = f"max_affected_rows may be at most {ceiling}, set by {variable('max_affected_rows')}"
    if _binds_batches(call):
        raise Error(Code.TOO_MANY_ROWS, message, next_step="Split the change. This limit binds batch_rows too.")
    if not batch_rows:
        next_step = f"Add batch_rows={_USUAL_BATCH}, which runs one UPDATE or DELETE of any size as short transactions."
        raise Error(Code.TOO_MANY_ROWS, message, next_step=next_step)


def _binds_batches(call: Call) -> bool:
    """The default is there to keep a transaction short. A limit that the owner has chosen is for a whole call."""
    return "max_affected_rows" in call.database.settings.model_fields_set
