"""Runs each script for real, and compares what happened with what the review said would. Then runs each fix."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import asyncpg
import pytest

from sql_helper.features.review.migration.locks import Lock
from sql_helper.features.review.migration.rules.forms import FORMS, form_of
from sql_helper.sql.commands import AlterTable
from sql_helper.sql.ddl import read_ddl
from sql_helper.sql.statement import split_script

LINES = Path(__file__).with_name("scripts.sql").read_text().splitlines()
SCRIPTS = [line for line in LINES if line and not line.startswith("--")]
TABLES = """
SELECT c.oid, c.oid::regclass::text AS name, c.relfilenode, pg_stat_get_xact_numscans(c.oid) AS scans,
  ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = c.oid) AS children,
  ARRAY(
    SELECT ARRAY[relname::text, relfilenode::text] FROM pg_index JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = c.oid
  ) AS indexes
FROM pg_class c WHERE c.oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm', 'f')"""
LOCKS = "SELECT relation, mode FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation'"
TABLE_LINE = re.compile(r"^(?:lines? [\d, -]+: )?([\w.]+) \((.*?)\): ([A-Z ]+) lock \(.*?\), (.*)", re.MULTILINE)
FIX = re.compile(r"^  fix: (.*(?:\n  .*-- call .*)*)", re.MULTILINE)


@dataclass
class Fate:
    lock: int = 0
    is_rewritten: bool = False
    has_index_rebuilt: bool = False
    is_scanned: bool = False
    children: list = field(default_factory=list)


@pytest.fixture(scope="module")
async def connection(live):
    async with live.connect() as connection:
        yield connection


async def happens(connection, script):
    """The fate of each table that was there before. Locks can be seen only from inside a transaction."""
    before = {row["oid"]: row for row in await connection.fetch(TABLES)}
    await connection.execute(script)
    fates = {oid: Fate(children=[before[child]["name"] for child in row["children"]]) for oid, row in before.items()}
    for oid, mode in await connection.fetch(LOCKS):
        if oid in fates:
            lock = Lock[re.sub(r"(?<=.)(?=[A-Z])", "_", mode.removesuffix("Lock")).upper()]
            fates[oid].lock = max(fates[oid].lock, lock)
    for row in await connection.fetch(TABLES):
        if row["oid"] in before:
            old, fate = before[row["oid"]], fates[row["oid"]]
            files = dict(row["indexes"])
            fate.is_rewritten = row["relfilenode"] != old["relfilenode"]
            fate.has_index_rebuilt = any(files.get(name, file) != file for name, file in old["indexes"])
            fate.is_scanned = row["scans"] > old["scans"]
    return {before[oid]["name"]: fate for oid, fate in fates.items()}


def foretold(text, real):
    fates = {name: Fate() for name in real}
    for name, size, mode, work in TABLE_LINE.findall(text):
        fate = Fate(
            Lock[mode.replace(" ", "_")], "rewrites the table" in work and "partitions" not in work, "rebuilds" in work
        )
        fate.is_scanned = "builds an index" in work or "scans" in work
        fates[name] = fate
        if "partition" in size:
            fates.update(dict.fromkeys(real[name].children, fate))
            fates[name] = Fate(fate.lock)
    return fates


def differences(script, text, real, *, sees_locks):
    # A query's own scans, and those of the table that a foreign key refers to, are the planner's choice.
    reads_rows = re.search(r"UPDATE \w+ SET|SELECT|REFRESH|TRUNCATE|CONCURRENTLY", script)
    for name, said in foretold(text, real).items():
        fate = real[name]
        if sees_locks and said.lock != fate.lock and max(said.lock, fate.lock) > Lock.ROW_EXCLUSIVE:
            yield f"{name} has the lock {fate.lock!r}"
        if said.is_rewritten != fate.is_rewritten:
            yield f"{name} is rewritten: {fate.is_rewritten}"
        if fate.is_rewritten or not sees_locks:
            continue
        if said.has_index_rebuilt != fate.has_index_rebuilt and "DROP CONSTRAINT" not in script:
            yield f"{name} has an index rebuilt: {fate.has_index_rebuilt}"
        if said.is_scanned != fate.is_scanned and not reads_rows and name not in ("p", "ev1a", "ev2"):
            yield f"{name} is scanned: {fate.is_scanned}"


async def run_and_compare(original, connection, script, text):
    """Gives PostgreSQL's error, or else where the review was wrong."""
    try:
        await connection.execute("BEGIN")
        try:
            return list(differences(script, text, await happens(connection, script), sees_locks=True))
        finally:
            await connection.execute("ROLLBACK")
    except asyncpg.ActiveSQLTransactionError as error:
        *settings, last = script.split("; ")
        if not all(setting.startswith("SET") for setting in settings):
            return error
    except asyncpg.PostgresError as error:
        return error
    async with original.copy() as copy, copy.connect() as own:
        try:
            return list(differences(script, text, await happens(own, last), sees_locks=False))
        except asyncpg.PostgresError as error:
            return error


async def run_fix(original, connection, script, fix):
    calls = fix.split("\n")
    if "-- first" in fix:
        calls.append(script)
    if "CONCURRENTLY" not in fix and "ADD VALUE" not in fix and "VACUUM" not in fix:
        try:
            await connection.execute("\n".join(["BEGIN;", *calls]))
        finally:
            await connection.execute("ROLLBACK")
        return
    async with original.copy() as copy, copy.connect() as own:
        for call in calls:
            settings = re.match(r"\s*(SET [^;]*; )*", call)[0]
            await own.execute(f"RESET ALL; {settings}")
            await own.execute(call.removeprefix(settings))


@pytest.mark.parametrize("script", SCRIPTS)
async def test_the_review_says_what_postgres_does_and_its_fixes_run(original, connection, review, script):
    text = await review(script)
    assert "could not follow" not in text
    outcome = await run_and_compare(original, connection, script, text)
    says_it_fails = re.search(r"(would|may) fail|^\w+_(error|table|column)", text)
    if isinstance(outcome, Exception):
        assert says_it_fails, f"{outcome}\n{text}"
    else:
        assert not says_it_fails and not outcome, f"{outcome}\n{text}"
    for fix in FIX.findall(text):
        if not fix.startswith("SET lock_timeout = '5s'; -- first"):
            await run_fix(original, connection, script, fix)


def test_the_scripts_cover_every_form_of_alter_table():
    commands = [read_ddl(statement) for script in SCRIPTS for statement in split_script(script)]
    used = [form_of(action) for command in commands if isinstance(command, AlterTable) for action in command.actions]
    unused = [name for name, form in FORMS.items() if not any(form is one for one in used)]
    assert not unused
    assert len(SCRIPTS) >= 200
