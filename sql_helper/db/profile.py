"""What is known of the server behind one connection, and the settings that its transactions run under."""

from collections.abc import Sequence
from dataclasses import dataclass

from sql_helper.db.limits import Limits
from sql_helper.sql import quote

_ALWAYS = (
    "standard_conforming_strings = on",  # off, strings would end where the lexer does not expect it
    "extra_float_digits = 1",  # the default; any lower, and floats are rounded
    "client_min_messages = warning",
    "idle_in_transaction_session_timeout = 60000",  # frees our locks if this process is suspended
)


@dataclass(frozen=True)
class Profile:
    version: int
    pid: int | None
    """None behind a pooler such as PgBouncer, where each transaction may have another backend."""
    statement_timeout_ms: int
    lock_timeout_ms: int
    """The role's own limits, or 0."""
    optional_settings: Sequence[str]
    usual: Limits
    application_name: str

    @property
    def pooled(self) -> bool:
        return self.pid is None

    def bound(self, limits: Limits) -> Limits:
        if not self.statement_timeout_ms and not self.lock_timeout_ms:
            return limits
        statement = limits.statement.within(self.statement_timeout_ms, "statement_timeout")
        return Limits(limits.lane, statement, limits.lock.within(self.lock_timeout_ms, "lock_timeout"))

    def session_settings(self) -> str:
        """For a connection that is ours alone, so that its usual transaction has nothing to set."""
        return f"SET application_name = {quote.literal(self.application_name)};" + self._script(
            "SET", self.bound(self.usual)
        )

    def local_settings(self, limits: Limits) -> str:
        """Behind a pooler everything is local, so that no setting of ours reaches another client."""
        return self._script("SET LOCAL", limits) if self.pooled or limits != self.bound(self.usual) else ""

    def _script(self, command: str, limits: Limits) -> str:
        timeouts = (
            f"statement_timeout = {round(limits.statement.seconds * 1000)}",
            f"lock_timeout = {round(limits.lock.seconds * 1000)}",
        )
        return "".join(f"{command} {setting};" for setting in (*_ALWAYS, *self.optional_settings, *timeouts))
