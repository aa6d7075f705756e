"""Random writes on tables of every common type: each undo is exact, or is refused and changes nothing."""

import random

import pytest

from sql_helper.sql import quote

TYPES = """
CREATE TYPE mood AS ENUM ('', 'a b', 'NULL'); CREATE TYPE pair AS (n int, s text);
CREATE DOMAIN positive AS numeric CHECK (VALUE > 0);
"""
AWKWARD = ["", " ", "NULL", "\\N", 'a"b\\c', "(,)", "{x,y}", "it's\t\n\r", "é🐘", "t", "f(1)"]
VALUES = {
    "bool": ["t", "f"],
    "smallint": ["-32768", "0", "7"],
    "bigint": ["9223372036854775807", "-1", "5"],
    "numeric": ["1.0", "1.00", "NaN", "1e-40", "-123456789012345678901234567890.5"],
    "numeric(6,2)": ["0.10", "9999.99"],
    "real": ["0.1", "-0", "Infinity", "1e-45"],
    "float8": ["0.30000000000000004", "-0", "NaN", "1.7976931348623157e308"],
    "money": ["1.50", "-3"],
    "text": AWKWARD,
    "varchar(12)": AWKWARD,
    "char(12)": AWKWARD,
    "bytea": ["\\x", "\\x00ff5c22"],
    "date": ["2024-02-29", "0044-03-15 BC", "infinity"],
    "timestamp": ["2024-01-01 00:00:00.000001", "-infinity"],
    "timestamptz": ["2024-10-27 00:30+00", "2024-10-27 01:30+00", "1880-01-01 12:00+00"],
    "time": ["24:00", "00:00:00.5"],
    "timetz": ["12:00+05:45", "06:15+00"],
    "interval": ["1 mon", "30 days", "720:00", "-1 year +2 days -00:00:00.1"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"a":  1, "a": 2}', "null", '"\\u00e9\\n"', " [] "],
    "jsonb": ["null", '{"n": 1.0}', '{"n": 1.00}', '"\\\\"'],
    "inet": ["10.0.0.1", "10.0.0.1/8", "::1"],
    "bit varying": ["", "0101"],
    "int[]": ["{}", "{1,NULL}", "[0:1]={1,2}", "{{1,2},{3,4}}"],
    "text[]": ['{""}', '{NULL,"NULL"}', '{"a\\"b\\\\",","}'],
    "int4range": ["empty", "(,)", "[1,5)"],
    "tstzrange": ["[2024-01-01,infinity)", "empty"],
    "point": ["(0.1,-0)", "(1,2)"],
    "tsvector": ["", "a:1 'b c':2B"],
    "mood": ["", "a b", "NULL"],
    "pair": ["(,)", '(1,"")', '(,"a""b")'],
    "pair[]": ['{"(,)",NULL}', "{}"],
    "positive": ["1", "2.50"],
}
KEYS = {
    "int GENERATED ALWAYS AS IDENTITY": "DEFAULT",
    "uuid DEFAULT gen_random_uuid()": "DEFAULT",
    "text": "md5(random()::text) || ' \"(,\\'",
    "timestamptz": "'2024-01-01'::timestamptz + random() * interval '300 days'",
}


class Table:
    def __init__(self, chance, name, types):
        self.chance, self.name = chance, name
        self.key_type = chance.choice(list(KEYS))
        self.columns = {quote.identifier(f"C {number}"): each for number, each in enumerate(types)}

    def create(self):
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        key = self.chance.choice(["k", "tenant, k"])
        create = f"CREATE TABLE {self.name} (gone int, k {self.key_type}, tenant int, {columns}, PRIMARY KEY ({key}))"
        return f"{create}; ALTER TABLE {self.name} DROP gone; {self.insert(12)}"

    def value(self, column):
        value = self.chance.choice([*VALUES[self.columns[column]], None])
        return "NULL" if value is None else quote.literal(value)

    def insert(self, rows=2):
        def row():
            return f"({KEYS[self.key_type]}, {self.chance.randrange(4)}, {', '.join(map(self.value, self.columns))})"

        return f"INSERT INTO {self.name} VALUES {', '.join(row() for _ in range(rows))}"

    def update(self):
        assignments = [f"{column} = {self.value(column)}" for column in self.chance.sample(list(self.columns), 3)]
        return f"UPDATE {self.name} SET {', '.join(assignments)} WHERE tenant = {self.chance.randrange(4)}"

    def delete(self):
        return f"DELETE FROM {self.name} WHERE k = (SELECT k FROM {self.name} ORDER BY random() LIMIT 1)"

    def write(self):
        return self.chance.choice([self.insert, self.update, self.update, self.delete])()

    async def contents(self, connection):
        """In binary, so that a text that loses something cannot hide it."""
        return sorted(row[0] for row in await connection.fetch(f"SELECT record_send(t) FROM {self.name} t"))


@pytest.mark.parametrize("seed", range(2))
async def test_each_undo_is_exact_or_refused(bank, seed):
    chance = random.Random(seed)
    types = chance.sample(list(VALUES), len(VALUES))
    undone = refused = 0
    async with bank.db.connect() as connection:
        await connection.execute(TYPES)
        for number in range(4):
            table = Table(chance, f"t{number}", types[number::4])
            await connection.execute(table.create())
            for round_ in range(15):
                key = f"{seed} {number} {round_}"
                sql = "; ".join(table.write() for _ in range(chance.choice([1, 1, 3])))
                before = await table.contents(connection)
                done = await bank.write(sql, key)
                assert done.text.startswith("committed"), (sql, done.text)
                written = await table.contents(connection)
                if chance.random() < 0.3:
                    await connection.execute(table.update())
                meanwhile = await table.contents(connection)
                reply = await bank.undo(key)
                after = await table.contents(connection)
                if reply.is_error:
                    assert (reply.code, after) == ("undo_refused", meanwhile), (sql, reply.text)
                    assert meanwhile != written or written == before, (sql, reply.text)
                    refused += 1
                else:
                    rivals_rows, rows_it_replaced = set(meanwhile) - set(written), set(written) - set(meanwhile)
                    assert rows_it_replaced <= set(before), sql
                    assert set(after) == set(before) - rows_it_replaced | rivals_rows, sql
                    undone += 1
    assert undone > 30
    assert refused > 0
