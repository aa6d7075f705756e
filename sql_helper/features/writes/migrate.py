"""Creates and upgrades the ledger from the numbered files in migrations/."""

from functools import cache
from pathlib import Path

import sql_helper
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error

_LOCK = int.from_bytes(b"sqlhelpr")
READ_ONLY = "This database is a standby, or this role's transactions are read-only."
_EXISTS = "SELECT FROM pg_catalog.pg_tables WHERE schemaname = 'sql_helper' AND tablename = 'migrations'"


@cache
def migrations() -> list[Path]:
    """The file for version n is at index n - 1."""
    package = Path(sql_helper.__file__).parent
    # A wheel has them inside the package, and a checkout beside it.
    return sorted(package.glob("migrations/*.sql")) or sorted(package.parent.glob("migrations/*.sql"))


async def ledger_version(session: Session) -> int:
    [(version,)] = await session.fetch("SELECT coalesce(max(version), 0) FROM sql_helper.migrations")
    return int(version)


async def migrate(session: Session) -> int:
    """Commits the session's transaction, and gives the version that was there before."""
    try:
        await session.execute(f"SELECT pg_catalog.pg_advisory_xact_lock({_LOCK})")
        found = await ledger_version(session) if await session.fetch(_EXISTS) else 0
        if found > len(migrations()):
            raise Error(
                Code.LEDGER_ERROR,
                f"the write ledger is at version {found}, newer than this sql-helper's {len(migrations())}",
                next_step="Upgrade sql-helper. Reads still work.",
            )
        for version, file in enumerate(migrations()[found:], found + 1):
            await session.execute(file.read_text(encoding="utf-8"))
            await session.fetch("INSERT INTO sql_helper.migrations (version) VALUES ($1)", version)
        await session.commit()
    except Error as error:
        if error.code is Code.PERMISSION_DENIED:
            error.message = f"this role cannot set up the write ledger: {error.message}"
            error.context = None
            error.next_step = (
                "Have someone run `sql-helper migrate` once, with the URL of a role that may create schemas."
            )
        elif error.code is Code.NOT_READ_ONLY:
            error.next_step = READ_ONLY
        raise
    return found
