"""Whether pg_stat_statements can be read, and its counters."""

from sql_helper.db.records import Record
from sql_helper.features.health.history import Reading, Totals
from sql_helper.features.health.probe import Probe, Unchecked
from sql_helper.sql import quote

_CREATE = "CREATE EXTENSION pg_stat_statements;"
_PRELOAD = "add pg_stat_statements to shared_preload_libraries and restart PostgreSQL"


async def find_schema(probe: Probe) -> str | Unchecked:
    """The extension's schema, quoted, or why it cannot be read."""
    [extension] = await probe.rows("statements_extension")
    return _unavailable(extension, probe.role) or quote.identifier(extension["schema"])


async def read_counters(probe: Probe, schema: str) -> tuple[Reading, bool]:
    """Also tells whether any statement is hidden from this role."""
    reading = {statement: Totals(*totals) for statement, *totals in await probe.rows("totals", schema=schema)}
    hidden = reading.pop(None, None)  # hidden statements have no id
    return reading, hidden is not None


def _unavailable(extension: Record, role: str) -> Unchecked | None:
    # The library defines this setting as it is preloaded.
    preloaded = extension["track"] is not None
    if not extension["schema"]:
        steps = [] if extension["available"] else ["install PostgreSQL's contrib modules"]
        steps += [_CREATE] if preloaded else [_PRELOAD, _CREATE]
        return Unchecked("pg_stat_statements is not installed", ", then ".join(steps))
    if not preloaded:
        return Unchecked("pg_stat_statements is installed but not loaded", _PRELOAD)
    if extension["track"] == "none":
        fix = "ALTER SYSTEM SET pg_stat_statements.track = top; SELECT pg_reload_conf();"
        return Unchecked("pg_stat_statements.track is none", fix)
    if not extension["usable"]:
        fix = f"GRANT USAGE ON SCHEMA {quote.identifier(extension['schema'])} TO {role};"
        return Unchecked("this role may not use the schema of pg_stat_statements", fix)
    return None
