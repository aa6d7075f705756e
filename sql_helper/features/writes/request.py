"""One call of execute_write, checked as far as it can be without the database."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.db.limits import Lane, Limits
from sql_helper.errors import Code, Error
from sql_helper.features.writes.ledger import request_hash
from sql_helper.jobs.call import Call
from sql_helper.settings import variable
from sql_helper.sql.commands import SetVariable
from sql_helper.sql.statement import Params
from sql_helper.sql.writes import Write, parse_writes

USUAL_ROWS = 1000
"""The default limit, and the most that a write may touch without being destructive."""
_LONGEST_KEY = 200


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

    def how_to_allow(self, rows: int) -> str:
        if rows > self.ceiling:
            return f"make the change in batches, as {variable('max_affected_rows')} allows {self.ceiling} rows"
        return f"give max_affected_rows={rows}"


def check_request(call: Call, sql: str, key: str, params: Params, dry_run: bool, limit: int | None) -> Request:
    settings = call.database.settings
    if not key.strip() or len(key) > _LONGEST_KEY or not key.isprintable():
        raise Error(Code.INVALID_ARGUMENT, f"idempotency_key must be 1 to {_LONGEST_KEY} printable characters")
    if limit is not None and limit > settings.max_affected_rows:
        raise Error(
            Code.TOO_MANY_ROWS,
            f"max_affected_rows may be at most {settings.max_affected_rows}, set by {variable('max_affected_rows')}",
            next_step="Make the change in batches, each with its own key.",
        )
    writes = parse_writes(sql, params, settings.writes)
    digest = request_hash(sql, params)
    if limit is not None:
        return Request(call, key, sql, params, digest, writes, limit, is_limit_given=True, dry_run=dry_run)
    for write in writes:
        if write.takes_every_row and not dry_run:
            raise Error(
                Code.TOO_MANY_ROWS,
                f"{write.takes_every_row} takes every row of its table, so max_affected_rows must be given",
                next_step="If that is meant, count the rows with dry_run and give that number. Otherwise add a WHERE.",
            )
    usual = min(USUAL_ROWS, settings.max_affected_rows)
    return Request(call, key, sql, params, digest, writes, usual, is_limit_given=False, dry_run=dry_run)
