"""Creates and upgrades the ledger from the numbered files in migrations/."""

from pathlib import Path

import sql_helper
from sql_helper.caching import cached
from sql_helper.db.query import Action, Query, own
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql import quote

FIRST_VERSION = 1
"""It does for every write but batches. An older sql-helper that shares the ledger refuses any later one."""
BATCHES_VERSION = 2

_LOCK = int.from_bytes(b"sqlhelpr")
READ_ONLY = "This database is a standby, or this role's transactions are read-only."
_ASK_AN_OWNER = "Have someone run `sql-helper migrate` once, as the ledger's owner or, for a new one, a role that may create schemas."
_EXISTS = "SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'sql_helper' AND tablename = 'migrations'"
_PUBLICATIONS = "SELECT pubname FROM pg_catalog.pg_publication WHERE puballtables ORDER BY 1"
_SAFE_STEPS = (
    "A database owner must: 1. on each subscriber, run `sql-helper migrate SUBSCRIBER_URL` and then "
    "`DELETE FROM sql_helper.migrations WHERE version > {found}`; 2. run `sql-helper migrate --published URL` for this database; "
    "3. on each subscriber, run `ALTER SUBSCRIPTION name REFRESH PUBLICATION`."
)


@cached()
def migrations() -> list[Path]:
    """The file for version n is at index n - 1."""
    package = Path(sql_helper.__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    return sorted(package.glob("migrations/*.sql")) or sorted(package.parent.glob("migrations/*.sql"))


async def ledger_version(session: Session) -> int:
    """0 if there is no ledger."""
    if not await session.fetch(own(_EXISTS)):
        return 0
    [(version,)] = await session.fetch(own("SELECT coalesce(pg_catalog.max(version), 0) FROM sql_helper.migrations"))
    return int(version)


async def migrate(session: Session, found: int, wanted: int, *, subscribers_are_ready: bool = False) -> None:
    """Brings the ledger up from the version that was found, and commits."""
    if found > len(migrations()):
        raise Error(
            Code.LEDGER_ERROR,
            f"the write ledger is at version {found}, newer than this sql-helper's {len(migrations())}",
            next_step="Upgrade sql-helper. Reads still work.",
        )
    if found < wanted and not subscribers_are_ready:
        await _refuse_if_published(session, found)
    queries = [own("SELECT pg_catalog.pg_advisory_xact_lock($1)", _LOCK)]
    for version, file in enumerate(migrations()[found:wanted], found + 1):
        queries.append(Query(file.read_text(encoding="utf-8"), action=Action.RUN_AS_SCRIPT))
        queries.append(own("INSERT INTO sql_helper.migrations (version) VALUES ($1)", version))
    try:
        await session.commit(*queries)
    except Error as error:
        if error.sqlstate in (SqlState.DUPLICATE_TABLE, SqlState.UNIQUE_VIOLATION):
            return  # another process held the lock first, and has done it
        if error.code is Code.PERMISSION_DENIED:
            error.message = f"this role cannot {'upgrade' if found else 'set up'} the write ledger: {error.message}"
            error.context = None
            error.next_step = _ASK_AN_OWNER
        elif error.code is Code.NOT_READ_ONLY:
            error.next_step = READ_ONLY
        raise


async def _refuse_if_published(session: Session, found: int) -> None:
    names = [name for (name,) in await session.fetch(own(_PUBLICATIONS))]
    if names:
        done = "upgraded" if found else "created"
        raise Error(
            Code.LEDGER_ERROR,
            f"the write ledger was not {done}, as publication {quote.identifiers(names)} is FOR ALL TABLES",
            detail="It would take in the ledger, and a subscriber that lacks those tables would stop applying anything.",
            next_step=_SAFE_STEPS.format(found=found),
        )
