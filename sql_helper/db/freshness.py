"""Tells whether anything at all has committed since some facts were read, which needs no privilege."""

from sql_helper.sql import quote

# A standby's snapshot can stay the same across a commit, hence the replay position. The start time tells servers
# apart, and the search path decides what a name means.
TOKEN = (
    "pg_catalog.concat_ws(' ', pg_catalog.pg_current_snapshot(), pg_catalog.pg_last_wal_replay_lsn(), "
    "pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time()), pg_catalog.current_schemas(true))"
)
PREPARE = f"PREPARE sql_helper_unchanged (text) AS SELECT WHERE {TOKEN} = $1;"


def probe(token: str, *, prepared: bool) -> str:
    """Ends a transaction's opening script, whose tag is then `SELECT 1` if nothing has committed: no extra round trip."""
    value = quote.literal(token)
    return f"EXECUTE sql_helper_unchanged ({value})" if prepared else f"SELECT WHERE {TOKEN} = {value}"
