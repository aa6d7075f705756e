"""The tests' own view of PostgreSQL, independent of the server under test."""

import asyncio
import os
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from urllib.parse import quote

import asyncpg

from sql_helper.demo import binaries
from sql_helper.demo.cluster import USER, neutral_environment
from sql_helper.demo.shop import sample_sql

_SHOP_TEMPLATE = "shop_template"


@dataclass
class Postgres:
    host: str
    port: int
    password: str
    bin_dir: Path
    version: int = 0

    @classmethod
    async def at(cls, host, port, password, bin_dir):
        postgres = cls(host, port, password, bin_dir)
        postgres.version = int(await postgres.admin.value("SHOW server_version_num")) // 10000
        return postgres

    @property
    def admin(self):
        return Database(self, "postgres")

    @asynccontextmanager
    async def database(self, sample=False, template="template0"):
        name = f"test_{secrets.token_hex(6)}"
        template = await self._shop_template() if sample else template
        await self.admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        try:
            yield Database(self, name)
        finally:
            await self.admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    async def _shop_template(self):
        if not await self.admin.value("SELECT true FROM pg_database WHERE datname = $1", _SHOP_TEMPLATE):
            await self.admin.execute(f"CREATE DATABASE {_SHOP_TEMPLATE}")
            await Database(self, _SHOP_TEMPLATE).execute(sample_sql())
        return _SHOP_TEMPLATE


@dataclass(frozen=True)
class Database:
    """Each method has a connection of its own, so none lingers in what a test counts."""

    postgres: Postgres
    name: str

    @property
    def url(self):
        return self.url_for(USER, self.postgres.password)

    def url_for(self, user, password):
        login = f"{quote(user, safe='')}:{quote(password, safe='')}"
        return f"postgresql://{login}@{self.postgres.host}:{self.postgres.port}/{self.name}"

    @asynccontextmanager
    async def connect(self):
        connection = await asyncpg.connect(self.url, ssl=False)
        try:
            yield connection
        finally:
            await connection.close(timeout=10)

    def copy(self):
        """Nobody may be connected to this one."""
        return self.postgres.database(template=self.name)

    async def execute(self, script):
        async with self.connect() as connection:
            await connection.execute(script)

    async def value(self, sql, *args):
        async with self.connect() as connection:
            return await connection.fetchval(sql, *args)

    async def rows(self, sql, *args):
        async with self.connect() as connection:
            return [tuple(row) for row in await connection.fetch(sql, *args)]

    async def psql(self, sql):
        """The cells as psql shows them, with None for NULL."""
        null, between_cells, between_rows = (f"<{secrets.token_hex(8)}>" for _ in range(3))
        text = await self._run(
            "psql",
            *("-XqAtw", "--set=ON_ERROR_STOP=1", "--file=-", f"--pset=null={null}"),
            *(f"--field-separator={between_cells}", f"--record-separator={between_rows}"),
            given=sql,
        )
        rows = text.removesuffix("\n").split(between_rows) if text else []
        return [[None if cell == null else cell for cell in row.split(between_cells)] for row in rows]

    async def dump(self):
        return await self._run("pg_dump", "--schema-only")

    async def _run(self, program, *options, given=""):
        process = await asyncio.create_subprocess_exec(
            binaries.program(self.postgres.bin_dir, program),
            *options,
            f"--dbname={self.url}",
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            env=neutral_environment() | {"PGCLIENTENCODING": "UTF8"},
        )
        output, complaints = await process.communicate(given.encode())
        assert process.returncode == 0, complaints.decode(errors="replace")
        return output.decode().replace(os.linesep, "\n")

    async def sleepers(self):
        """How many backends are inside pg_sleep()."""
        return await self._backends("wait_event = 'PgSleep'")

    async def lock_waiters(self):
        return await self._backends("wait_event_type = 'Lock'")

    async def open_transactions(self):
        """How many clients are inside a transaction, whether busy, idle or failed."""
        return await self._backends("(xact_start IS NOT NULL OR state LIKE 'idle in transaction%')")

    async def _backends(self, condition):
        return await self.postgres.admin.value(
            f"""SELECT count(*) FROM pg_stat_activity
            WHERE datname = $1 AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND {condition}""",
            self.name,
        )
