"""Checks one database, through the server's own way of connecting. Changes nothing in it."""

from collections.abc import Iterator

from sql_helper.catalog.files import sql_file
from sql_helper.cli.doctor import network
from sql_helper.cli.doctor.diagnostic import Diagnostic, fail, from_error, ok, warn
from sql_helper.db.limits import Timeout
from sql_helper.db.profile import Purpose
from sql_helper.db.query import own
from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes.migrate import ledger_version, migrations
from sql_helper.jobs.database import open_database
from sql_helper.settings import DatabaseConfig
from sql_helper.sql import quote

_STATEMENT_TIMEOUT = Timeout(10, "doctor")
_LEAST_PRIVILEGE = "`sql-helper role NAME` prints the SQL for a role with no more than it needs."
_MIGRATE = "Run `sql-helper migrate URL` once, with the URL of a role that may create schemas."


async def check(config: DatabaseConfig) -> list[Diagnostic]:
    target = config.target
    findings, exists, remote = await network.resolve(target)
    if not exists:
        return findings
    try:
        async with (
            open_database(config) as database,
            database.pool.session(Purpose.CATALOG, database.limits()._replace(statement=_STATEMENT_TIMEOUT)) as session,
        ):
            [facts] = await session.fetch(own(sql_file(__package__, "facts")))
            pooled = session.profile.is_pooled
            sslmode = target.options.get("sslmode", "prefer")
            through = ", through a pooler" if pooled else ""
            findings += [
                ok("connection", f"{facts['database']} at {target.place} as {facts['role']}{through}"),
                network.encryption(sslmode, facts["tls"], remote=remote, pooled=pooled),
                *_server(facts),
                *_privileges(facts, config.settings.writes),
                *_extensions(facts),
            ]
            if config.settings.writes != "off":
                findings.append(await _ledger(session, facts))
    except Error as error:
        topic = "privileges" if error.code is Code.PERMISSION_DENIED else "connection"
        findings.append(from_error(topic, error, "Try the same URL in psql, and see PostgreSQL's log."))
    return findings


def _server(facts: Record) -> Iterator[Diagnostic]:
    standby = ", a standby" if facts["standby"] else ""
    yield ok("version", f"PostgreSQL {facts['version']}, {facts['encoding']}{standby}")
    if facts["encoding"] == "SQL_ASCII":
        fix = "If it is LATIN1, select convert_from(convert(convert_to(name, 'SQL_ASCII'), 'LATIN1', 'UTF8'), 'UTF8')."
        yield warn("encoding", "SQL_ASCII keeps any bytes, so text that is not UTF-8 cannot be read as it is", fix)


def _privileges(facts: Record, writes: str) -> Iterator[Diagnostic]:
    role = quote.identifier(facts["role"])
    tables = f"{facts['tables']} tables and views"
    if facts["superuser"] or facts["machine_roles"]:
        power = "a superuser" if facts["superuser"] else f"a member of {', '.join(facts['machine_roles'])}"
        yield warn("privileges", f"{role} is {power}, and so can reach the database's machine", _LEAST_PRIVILEGE)
    if facts["tables"] and not facts["readable"]:
        fix = f"GRANT USAGE on a schema and SELECT on its tables. {_LEAST_PRIVILEGE}"
        yield warn("privileges", f"{role} can read none of the {tables}", fix)
    elif not facts["tables"]:
        yield warn("privileges", f"{facts['database']} has no tables", "Check that the URL names the right database.")
    else:
        yield ok("privileges", f"{role} can read {facts['readable']} of {tables}; writes are set to {writes}")
    if writes != "off" and facts["tables"] and not facts["writable"]:
        fix = "GRANT INSERT, UPDATE and DELETE on the tables that it should change."
        yield warn("privileges", f"writes are on, but {role} can change no table", fix)
    if not facts["sees_statistics"]:
        fix = f"If it may read other roles' SQL, values included: GRANT pg_read_all_stats TO {role};"
        yield warn("privileges", "diagnose_database cannot see other roles' sessions", fix)


def _extensions(facts: Record) -> Iterator[Diagnostic]:
    steps = []
    if not facts["statements_loaded"]:
        steps.append("Add it to shared_preload_libraries and restart PostgreSQL.")
    if "pg_stat_statements" not in facts["extensions"]:
        steps.append("Run CREATE EXTENSION pg_stat_statements;")
    if steps:
        fix = " ".join(steps)
        yield warn("extensions", "without pg_stat_statements (optional), past slow queries are unknown", fix)
    else:
        yield ok("extensions", "pg_stat_statements")
    if "hypopg" in facts["extensions"]:
        yield ok("extensions", "hypopg")
    else:
        fix = "Install HypoPG, and run CREATE EXTENSION hypopg;"
        yield warn("extensions", "without hypopg (optional), index advice is untested", fix)


async def _ledger(session: Session, facts: Record) -> Diagnostic:
    role = quote.identifier(facts["role"])
    if facts["standby"]:
        return fail("writes", "they are on, but this server is a standby", "Connect to the primary, or turn them off.")
    if facts["read_only"]:
        fix = "Turn default_transaction_read_only off for this role and in the URL, or turn writes off."
        return fail("writes", f"they are on, but the transactions of {role} are read-only", fix)
    if facts["may_use_ledger"] is None:
        if facts["may_create_ledger"]:
            return ok("ledger", "the first write will create it")
        return fail("ledger", f"writes are on, but there is no ledger and {role} cannot create it", _MIGRATE)
    if not facts["may_use_ledger"]:
        fix = f"GRANT USAGE ON SCHEMA sql_helper TO {role}; GRANT SELECT, INSERT, UPDATE, DELETE ON sql_helper.write_ledger TO {role};"
        return fail("ledger", f"writes are on, but {role} may not use the ledger", fix)
    version = await ledger_version(session)
    if version > len(migrations()):
        return fail("ledger", f"its version, {version}, is newer than this sql-helper's", "Upgrade sql-helper.")
    if version < len(migrations()):
        upgrade = "batch_rows needs an upgrade, by its owner's first batch or sql-helper migrate"
        return ok("ledger", f"version {version}; {upgrade}")
    return ok("ledger", f"version {version}")
