"""Tells whether anything at all has committed since some facts were read, which needs no privilege."""

from sql_helper.sql import quote

# A standby's snapshot can stay the same across a commit, hence the replay position. The start time tells servers
# apart, and the search path decides what a name means.
TOKEN = (
    "pg_catalog.concat_ws(' ', pg_catalog.pg_current_snapshot(), pg_catalog.pg_last_wal_replay_lsn(), "
    "pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time()), pg_catalog.current_schemas(true))"
)


def unchanged_since(token: str) -> str:
    """A condition for `Pool.transaction` to test as it begins, at no cost in round trips."""
    return f"{TOKEN} = {quote.literal(token)}"
