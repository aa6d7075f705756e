import asyncio
import secrets
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE

import pytest

from sql_helper.demo import binaries
from sql_helper.demo.cluster import neutral_environment
from sql_helper.sql import quote
from tests.support.client import clean_environment, executable, serve
from tests.support.postgres import Database

HIDE = "--schemas", "public", "--hide", "email,visits_1.ip", "--hide", "public.cards.p?n,*TOKEN*"
WITHHELD = "renamed stored deep whole whole_join called operated from_vault words bounds"


async def run(*command, env, text=""):
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env)
    output, complaints = await process.communicate(text.encode())
    return process.returncode, output.decode(), complaints.decode()


async def command(db, *arguments):
    return await run(executable(), *arguments, env=clean_environment() | {"DB_URL": db.url})


@dataclass
class Role:
    db: Database
    name: str = field(default_factory=lambda: f"model_{secrets.token_hex(4)}")

    async def apply(self, *options, url=None):
        code, self.script, self.warnings = await command(self.db, "role", self.name, *options)
        assert code == 0, self.warnings
        psql = binaries.program(self.db.postgres.bin_dir, "psql")
        flags = "-Xqw", "--set=ON_ERROR_STOP=1", f"--dbname={url or self.db.url}"
        code, _, self.psql_said = await run(psql, *flags, env=neutral_environment(), text=self.script)
        assert code == 0, self.psql_said
        await self.db.execute(f"ALTER ROLE {quote.identifier(self.name)} PASSWORD 'pw'")

    @asynccontextmanager
    async def served(self, **settings):
        async with serve(self.db.url_for(self.name, "pw"), **settings) as server:
            yield server

    async def may(self, right, table):
        return await self.db.value("SELECT has_any_column_privilege($1, $2::text, $3)", self.name, table, right)


@pytest.fixture
async def role(db):
    await db.execute(Path(__file__).with_name("people.sql").read_text())
    return Role(db)


async def test_no_hidden_value_shows(role, db):
    await role.apply(*HIDE)
    everything = await db.rows(
        """SELECT format('SELECT %I::text FROM %I.%I', attname, nspname, relname)
        FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
        WHERE attnum > 0 AND relkind IN ('r', 'p', 'v', 'm') AND nspname IN ('public', 'vault')"""
    )
    statistics = [
        "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats WHERE schemaname = 'public'",
        "SELECT most_common_vals::text FROM pg_stats_ext",
        "SELECT histogram_bounds::text FROM pg_stats_ext_exprs",
    ]
    for sql in statistics:
        assert "secret" in str(await db.rows(sql))
    async with role.served() as server:
        for sql in [*(sql for (sql,) in everything), *statistics, "SELECT p FROM people p"]:
            reply = await server.read(sql)
            assert reply.code in (None, "permission_denied", "not_read_only"), reply.text
            assert "secret" not in reply.text.lower(), sql
        described = await server.call("describe_tables", tables=["people", "letters", "visits"])
        assert not described.is_error and "secret" not in described.text.lower()
        assert (await server.read("SELECT * FROM names ORDER BY 1 LIMIT 1")).rows == [["2", "person 1"]]
        assert (await server.read("TABLE headcount")).rows == [["50"]]
        assert (await server.read("SELECT id FROM visits_2")).rows == [["2"]]
        assert (await server.read("SHOW pg_stat_statements.track_utility")).rows == [["off"]]
    withheld = role.script.partition("-- Withheld views:\n")[2].partition("\n\n")[0]
    assert {line.split()[1] for line in withheld.splitlines()} == {f"public.{view}" for view in WITHHELD.split()}
    assert "owners' rights:\n--   public.address_of(int4)\n" in role.script
    assert not role.psql_said
    assert not await role.may("INSERT", "people")


async def test_writes_change_rows_and_return_nothing_hidden(role, db):
    await role.apply("--writes", *HIDE)
    assert (await command(db, "migrate"))[0] == 0
    async with role.served(writes="rows", confirm="off") as server:

        async def write(sql):
            return await server.call("execute_write", sql=sql, idempotency_key=secrets.token_hex(8))

        assert (await write("INSERT INTO people (name) VALUES ('new') RETURNING id")).rows == [["51"]]
        assert (await write("DELETE FROM people WHERE id = 51")).status.startswith("committed")
        for change in (
            "name = 'x' WHERE id = 2 RETURNING *",
            'name = "Email" WHERE id = 2',
            "\"Email\" = '' WHERE id = 2",
        ):
            assert (await write(f"UPDATE people SET {change}")).code == "permission_denied"
        for sql in "UPDATE people SET name = '' WHERE id = 2", "DELETE FROM people WHERE id = 1":
            refused = await write(sql)
            assert refused.code == "constraint_violation" and "secret" not in refused.text.lower()


async def test_applying_again_takes_back_what_is_now_closed(role, db):
    await role.apply("--writes", "rows")
    await db.execute("CREATE TABLE later (id int)")
    assert await role.may("SELECT", "later") and await role.may("UPDATE", "vault.keys")
    await role.apply(*HIDE)
    await db.execute("CREATE TABLE latest (email text); ALTER TABLE later ADD email text")
    assert not await role.may("UPDATE", "people")
    async with role.served() as server:
        for source in (
            '"Email" FROM people',
            "* FROM renamed",
            "id FROM vault.keys",
            "email FROM later",
            "* FROM latest",
        ):
            assert (await server.read(f"SELECT {source}")).code == "permission_denied"
        await role.apply("--hide", "people.name")
        assert (await server.read("SELECT name FROM people")).code == "permission_denied"
        assert (await server.read("SELECT count(*) FROM latest")).rows == [["0"]]


async def test_ways_round_are_told_with_fixes_that_close_them(role, db):
    await db.execute(
        f"""GRANT SELECT ON deep TO PUBLIC; GRANT SELECT ("Email") ON people TO PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC;
        CREATE ROLE {role.name} LOGIN IN ROLE pg_read_all_data"""
    )
    await role.apply(*HIDE)
    fixes = [line.strip() for line in role.warnings.splitlines() if line.startswith(" ")]
    assert len(fixes) == 5 and all(f"--   {fix}" in role.script for fix in fixes)
    assert "NOT HIDDEN" in role.warnings and 'can still read public.people."Email"' in role.psql_said
    await db.execute("".join(fixes))
    await role.apply(*HIDE)
    assert not role.warnings and not role.psql_said


async def test_names_stay_text(db):
    odd = "é$$'\"\\ :x\nDROP TABLE kept; --"
    name = quote.identifier(odd)
    await db.execute(
        f"""CREATE TABLE kept (id int); CREATE SCHEMA {name}; CREATE TABLE {name}.{name} (id serial, {name} text);
        CREATE VIEW {name}.v AS TABLE {name}.{name};
        CREATE FUNCTION {name}.{name}({name}.{name}) RETURNS int SECURITY DEFINER LANGUAGE sql RETURN 1"""
    )
    role = Role(db, odd + secrets.token_hex(4))
    await role.apply("--writes")
    await role.apply("--hide", odd)
    assert await role.may("SELECT", "kept") and not await role.may("SELECT", f'"{odd.replace(chr(34), chr(34) * 2)}".v')


async def test_an_owner_who_is_no_superuser_can_apply_it(db):
    owner = f"owner_{secrets.token_hex(4)}"
    await db.execute(
        f"""CREATE ROLE {owner} LOGIN CREATEROLE PASSWORD 'pw'; ALTER DATABASE {db.name} OWNER TO {owner};
        SET ROLE {owner}; CREATE SCHEMA app; CREATE TABLE app.users (id int, email text)"""
    )
    role = Role(db)
    for options in [], ["--hide", "email"]:
        await role.apply("--schemas", "app", *options, url=db.url_for(owner, "pw"))
        assert "track_utility stays" in role.psql_said and await role.may("SELECT", "app.users")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["r", "--hide", "customers.emial"], "Did you mean public.customers.email"),
        (["r", "--hide", ""], "a value is empty"),
        (["r", "--schemas", "pubilc"], "Did you mean public?"),
        (["r", "--database", "other"], "Did you mean default?"),
        (["public"], "does not allow"),
        (["postgres"], "grants cannot limit it"),
    ],
)
async def test_a_mistake_prints_no_sql(shop, arguments, said):
    code, script, complaint = await command(shop, "role", *arguments)
    assert code and not script and said in complaint
