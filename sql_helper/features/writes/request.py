"""One call of execute_write, checked as far as it can be without the database."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.errors import Code, Error, Unconfirmed, shorten
from sql_helper.features.writes.ledger import request_hash
from sql_helper.jobs.call import Call
from sql_helper.results.listing import one_line
from sql_helper.settings import variable
from sql_helper.sql.statement import Params, parse
from sql_helper.sql.writes import Write, classify

USUAL_ROWS = 1000
"""The default limit, and the most that a write may touch without being destructive."""
_LONGEST_KEY = 200


@dataclass(frozen=True)
class Request:
    call: Call
    key: str
    digest: str
    writes: Sequence[Write]
    limit: int
    limit_given: bool
    dry_run: bool

    def require_consent(self, rows: int = 0) -> None:
        """Raises unless no person need be asked, or one has agreed. `rows` is how many it is known to touch."""
        database = self.call.database
        mode = database.settings.confirm
        # A rollback is sure to undo only what can be seen.
        dangers = [write for write in self.writes if write.danger and (write.opaque or not self.dry_run)]
        reasons = list(dict.fromkeys(write.danger or "" for write in dangers))
        if rows > USUAL_ROWS and not self.dry_run:
            reasons.append(f"{rows} rows")
        if self.call.confirmed or mode == "off" or not (reasons or (mode == "always" and not self.dry_run)):
            return
        why = f"is destructive ({'; '.join(reasons)})" if reasons else "needs approval, as every write here does"
        # The statements that are at issue come first, so that a long script cannot push them out of sight.
        ordered = sorted(self.writes, key=lambda write: not write.danger)
        sql = ";\n".join(one_line(write.statement.text, 2000) for write in ordered[:50])
        raise Unconfirmed(
            Code.CONFIRMATION_REQUIRED,
            f"nothing was changed: this write {why} and a person must agree to it",
            next_step="Send the same execute_write call again, and they will be asked.",
            question=f"This write to database {database.name!r} {why}. It has {len(ordered)} statement(s) and may "
            f"change up to {self.limit} rows. Run it?\n\n{shorten(sql, 6000)}",
        )


def check(call: Call, sql: str, key: str, params: Params, dry_run: bool, limit: int | None) -> Request:
    settings = call.database.settings
    if not key.strip() or len(key) > _LONGEST_KEY or not key.isprintable():
        raise Error(Code.INVALID_ARGUMENT, f"idempotency_key must be 1 to {_LONGEST_KEY} printable characters")
    if limit is not None and limit > settings.max_affected_rows:
        raise Error(
            Code.TOO_MANY_ROWS,
            f"max_affected_rows may be at most {settings.max_affected_rows}, set by {variable('max_affected_rows')}",
            next_step="Make the change in batches, each with its own key.",
        )
    writes = [classify(statement, settings.writes) for statement in parse(sql, params)]
    if limit is None and not dry_run and (unbounded := next((write for write in writes if write.unbounded), None)):
        raise Error(
            Code.TOO_MANY_ROWS,
            f"{unbounded.danger} takes every row of its table, so max_affected_rows must be given",
            next_step="If that is meant, count the rows with dry_run and give that number. Otherwise add a WHERE.",
        )
    most = min(USUAL_ROWS, settings.max_affected_rows) if limit is None else limit
    return Request(call, key, request_hash(sql, params), writes, most, limit is not None, dry_run)
