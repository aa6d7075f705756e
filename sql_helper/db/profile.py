"""What is known of the server behind one connection, and the settings that its transactions run under.

Every setting is local to its transaction and goes out with it. So nothing of ours reaches a pooler's other clients,
and nothing rests on knowing whether there is a pooler.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from sql_helper.account import Account
from sql_helper.db.limits import Limits
from sql_helper.db.query import Query, clean_up, set_up
from sql_helper.sql import quote

# Ends a query whose client has gone, as after kill -9. Servers on Windows lack it.
LOST_CLIENT_CHECK = "client_connection_check_interval", "500"
_LONGEST_LABEL = 63
_ROOM_BESIDE_A_PERSON = 20


class Purpose(Enum):
    READ = auto()
    WRITE = auto()
    LEDGER = auto()
    """Changes the ledger alone."""
    CATALOG = auto()
    """Runs our own queries alone."""


@dataclass(frozen=True)
class Profile:
    version: int
    pid: int | None
    """None behind a pooler such as PgBouncer, where each transaction may have another backend."""
    application_name: str
    mark: str | None
    """Ends the application name where there is no pid, so that pg_stat_activity tells this connection from others."""
    statement_timeout_ms: int
    lock_timeout_ms: int
    """The role's own limits, or 0."""
    checks_for_lost_client: bool
    is_sql_ascii: bool
    is_read_only: bool
    search_path: Sequence[str]
    """These two are from the URL. A pooler would refuse them at start-up."""
    session_settings: Mapping[str, str]
    """Those that a pooler keeps for each of its clients, as they were when we connected."""
    _openings: dict[tuple[Purpose, Limits], list[Query]] = field(default_factory=dict)

    @property
    def is_pooled(self) -> bool:
        return self.pid is None

    def tighten(self, limits: Limits) -> Limits:
        """With the role's own limits, where those are stricter."""
        if not self.statement_timeout_ms and not self.lock_timeout_ms:
            return limits
        statement = limits.statement.within(self.statement_timeout_ms, "statement_timeout")
        lock = limits.lock.within(self.lock_timeout_ms, "lock_timeout")
        return Limits(limits.lane, statement, lock)

    def label(self, account: Account | None) -> str | None:
        """The application name of this person's transactions. None where the connection's own will do."""
        if not account and not self.mark:
            return None
        ending = f" {self.mark}" if self.mark else ""
        # As PostgreSQL would cut or escape it otherwise, and then we could not find it again.
        name = self.application_name.encode("ascii", "replace").decode()
        start = f"{name[:_ROOM_BESIDE_A_PERSON]} {account.shown_name}" if account else name
        return start[: _LONGEST_LABEL - len(ending)] + ending

    def opening(self, purpose: Purpose, limits: Limits, label: str | None) -> list[Query]:
        """BEGIN and the settings."""
        if (purpose, limits) not in self._openings:
            self._openings[purpose, limits] = self._opening(purpose, limits)
        queries = self._openings[purpose, limits]
        return [*queries, _naming(label, is_local=True)] if label else queries

    def catalog_settings(self) -> list[Query]:
        # Our queries look costly to the planner, and compiling them would take longer than running them.
        settings = ["jit = off", "max_parallel_workers_per_gather = 0"]
        if self.is_sql_ascii:
            # Otherwise PostgreSQL refuses to send a whole result for one byte that is not UTF-8.
            settings.append("client_encoding = 'SQL_ASCII'")
        return _local(settings)

    def lasting_settings(self, limits: Limits, label: str | None) -> list[Query]:
        """For a statement that cannot run in a transaction, on a connection that is closed afterwards."""
        queries = [set_up(f"SET {setting}") for setting in self._settings(limits)]
        return [*queries, _naming(label, is_local=False)] if label else queries

    def restoring(self) -> list[Query]:
        """Follows DISCARD ALL, after which a pooler would take the server's defaults for our choice."""
        sql = "SELECT pg_catalog.set_config($1, $2, false)"
        return [clean_up(sql, name, value) for name, value in self.session_settings.items()]

    def _opening(self, purpose: Purpose, limits: Limits) -> list[Query]:
        if self.is_read_only:
            queries = [set_up("BEGIN READ ONLY"), *_local(["default_transaction_read_only = on"])]
        elif purpose is Purpose.WRITE:
            queries = [set_up("BEGIN"), *_local(["client_min_messages = notice"])]
        elif purpose is Purpose.LEDGER:
            # At a higher level it could not read what a transaction that it has waited for has done.
            queries = [set_up("BEGIN ISOLATION LEVEL READ COMMITTED")]
        else:
            queries = [set_up("BEGIN READ ONLY")]
        queries += _local(self._settings(limits))
        if purpose is Purpose.CATALOG:
            queries += self.catalog_settings()
        return queries

    def _settings(self, limits: Limits) -> list[str]:
        settings = [
            f"statement_timeout = {limits.statement.milliseconds}",
            f"lock_timeout = {limits.lock.milliseconds}",
            "idle_in_transaction_session_timeout = 60000",  # frees our locks if this process is suspended
            "extra_float_digits = 1",  # the default; any lower, and floats are rounded
        ]
        if self.checks_for_lost_client:
            settings.append(" = ".join(LOST_CLIENT_CHECK))
        if self.search_path:
            settings.append("search_path = " + ", ".join(map(quote.literal, self.search_path)))
        return settings


def _naming(label: str, *, is_local: bool) -> Query:
    return set_up("SELECT pg_catalog.set_config('application_name', $1, $2)", label, str(is_local))


def _local(settings: Sequence[str]) -> list[Query]:
    # One statement for each: Pgpool-II sends a lone SET to every server that may run the query, but a script of
    # several, or a call of set_config(), only to the primary.
    return [set_up(f"SET LOCAL {setting}") for setting in settings]
