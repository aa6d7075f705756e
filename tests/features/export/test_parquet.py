import random
import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.client import serve

AN_ID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.fixture(scope="module", autouse=True)
async def own_types(shop):
    await shop.execute("""
        CREATE TYPE mood AS ENUM ('so so', 'ok');
        CREATE DOMAIN price AS numeric(6, 2);
        CREATE DOMAIN list_price AS price;
        CREATE DOMAIN corner AS box;
        CREATE TYPE public.int4 AS (a text)
    """)


@pytest.fixture
def table_of(export, folder):
    async def run(sql, **more):
        reply = await export(sql, "a.parquet", **more)
        assert not reply.is_error, reply.text
        return pq.read_table(folder / "a.parquet"), reply.status

    return run


def column_of(type_name, texts):
    return {"sql": f"SELECT text::{type_name} AS v FROM unnest($1::text[]) AS text", "params": [[*texts, None]]}


@pytest.mark.parametrize(
    ("type_name", "texts", "arrow_type", "values"),
    [
        ("bool", ["t", "f"], pa.bool_(), [True, False]),
        ("int2", ["-32768"], pa.int16(), [-32768]),
        ("int8", ["-9223372036854775808"], pa.int64(), [-(2**63)]),
        ("oid", ["4294967295"], pa.uint32(), [2**32 - 1]),
        ("float4", ["0.5", "-Infinity", "1e-45"], pa.float32(), [0.5, float("-inf"), 2**-149]),
        (
            "float8",
            ["0.30000000000000004", "NaN", "-0", "5e-324"],
            pa.float64(),
            [0.1 + 0.2, float("nan"), -0.0, 5e-324],
        ),
        ("numeric(8, 2)", ["-999999.99", "0"], pa.decimal128(8, 2), [Decimal("-999999.99"), Decimal("0.00")]),
        ("numeric(2, 2)", ["0.05"], pa.decimal128(2, 2), [Decimal("0.05")]),
        ("numeric(60, 1)", ["5"], pa.decimal128(38, 1), [Decimal("5.0")]),
        ("numeric", ["100", "-0.125"], pa.decimal128(38, 3), [Decimal("100.000"), Decimal("-0.125")]),
        ("numeric", ["9" * 38], pa.decimal128(38, 0), [Decimal("9" * 38)]),
        ("money", ["-1234.5"], pa.decimal128(38, 2), [Decimal("-1234.50")]),
        ("list_price", ["1"], pa.decimal128(6, 2), [Decimal("1.00")]),
        ("date", ["1582-10-10"], pa.date32(), [date(1582, 10, 10)]),
        ("time", ["23:59:59.999999"], pa.time64("us"), [time(23, 59, 59, 999999)]),
        ("timestamp", ["0001-01-01 00:00:00.5"], pa.timestamp("us"), [datetime(1, 1, 1, 0, 0, 0, 500000)]),
        ("bytea", [r"\x00ff", ""], pa.binary(), [b"\0\xff", b""]),
        ("uuid", [AN_ID], pa.uuid(), [UUID(AN_ID)]),
        ("jsonb", ['{"a": "\\n"}', "null"], pa.json_(), ['{"a": "\\n"}', "null"]),
        ("text", ["\ufeffa", "", "\\N", "NULL", '"'], pa.string(), ["\ufeffa", "", "\\N", "NULL", '"']),
        ("interval", ["1 mon -2 days"], pa.string(), ["1 mon -2 days"]),
        ("mood", ["ok"], pa.string(), ["ok"]),
        ("public.int4", ["(a)"], pa.string(), ["(a)"]),
        ("int[]", ["{1,NULL}", "{}"], pa.list_(pa.int32()), [[1, None], []]),
        ("bytea[]", [r'{"\\x01"}'], pa.list_(pa.binary()), [[b"\1"]]),
        ("uuid[]", [f"{{{AN_ID}}}"], pa.list_(pa.uuid()), [[UUID(AN_ID)]]),
        ("uuid[]", ["{}"], pa.list_(pa.uuid()), [[]]),
        ("jsonb[]", ['{"[1, 2]",NULL}'], pa.list_(pa.json_()), [["[1, 2]", None]]),
        ("timestamp[]", ['{"2024-01-01 10:00"}', "{}"], pa.list_(pa.timestamp("us")), [[datetime(2024, 1, 1, 10)], []]),
        ("money[]", ["{1}"], pa.list_(pa.decimal128(38, 2)), [[Decimal("1.00")]]),
        ("mood[]", ['{"so so",ok}'], pa.list_(pa.string()), [["so so", "ok"]]),
        ("list_price[]", ["{1}"], pa.list_(pa.decimal128(6, 2)), [[Decimal("1.00")]]),
        ("box[]", ["{(1,1),(0,0)}"], pa.string(), ["{(1,1),(0,0)}"]),
        ("corner[]", ["{(1,1),(0,0)}"], pa.string(), ["{(1,1),(0,0)}"]),
    ],
)
async def test_each_type_becomes_arrows_own(table_of, type_name, texts, arrow_type, values):
    table, status = await table_of(**column_of(type_name, texts))
    assert table["v"].type == arrow_type
    assert repr(table["v"].to_pylist()) == repr([*values, None])
    assert "as text" not in status


@pytest.mark.parametrize("type_name", ["numeric", "text[]", "uuid", "json", "time", "timestamptz", "bytea", "bool"])
@pytest.mark.parametrize("rows", [0, 2])
async def test_no_rows_or_only_nulls_keep_their_type(table_of, type_name, rows):
    table, _ = await table_of(f"SELECT NULL::{type_name} AS v FROM generate_series(1, {rows})")
    assert table["v"].to_pylist() == [None] * rows
    assert table["v"].type not in (pa.string(), pa.null())


@pytest.mark.parametrize(
    ("type_name", "texts", "said"),
    [
        ("numeric(4, 1)", ["1.5", "NaN"], "NaN"),
        ("numeric", ["1" * 20, "0." + "1" * 19], "38 digits"),
        ("date", ["2024-01-01", "infinity"], "infinity"),
        ("timestamp[]", ["{-infinity}"], "infinity"),
        ("timestamp", ["294276-01-01 00:00:00"], "294,000"),
        ("time", ["24:00:00"], "24:00"),
        ("int[]", ["{1}", "{{1},{2}}"], "several dimensions"),
        ("int[]", ["[0:0]={1}"], "start at 1"),
    ],
)
async def test_a_value_that_arrow_lacks_makes_its_column_text(table_of, type_name, texts, said):
    table, status = await table_of(**column_of(type_name, texts))
    assert table["v"].to_pylist() == [*texts, None]
    assert "v written as text" in status
    assert said in status


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata", "America/St_Johns"])
@pytest.mark.parametrize("years", [(1950, 2100), (-4000, 20000)])
async def test_moments_of_any_age_agree_with_postgresql(table_of, zone, years):
    table, _ = await table_of(f"""
        SET TimeZone = '{zone}'; SET DateStyle = SQL;
        SELECT at, (extract(epoch FROM at) * 1e6)::int8 AS micros, at::date AS day, at::date - date '1970-01-01' AS days
        FROM generate_series({years[0]}, {years[1]}, 37) AS year,
             LATERAL (SELECT timestamptz '2000-02-29 01:02:03.000456+00' + (year - 2000) * interval '1 year' AS at) AS t""")
    assert table["at"].type == pa.timestamp("us", "UTC")
    assert table["at"].cast(pa.int64()) == table["micros"]
    assert table["day"].cast(pa.int32()) == table["days"]


async def test_a_scale_below_zero_or_above_the_precision(table_of, shop):
    sql = "SELECT 12300::numeric(3, -2) AS a, 0.0012::numeric(2, 4) AS b"
    if int(await shop.value("SHOW server_version_num")) < 150000:  # which has no such scales
        sql = "SELECT 12300::numeric(5, 0) AS a, 0.0012::numeric(4, 4) AS b"
    table, _ = await table_of(sql)
    assert table.schema.types == [pa.decimal128(5, 0), pa.decimal128(4, 4)]
    assert table.to_pylist() == [{"a": Decimal(12300), "b": Decimal("0.0012")}]


async def test_a_late_row_widens_the_types_of_the_whole_file(table_of):
    table, _ = await table_of("""
        SELECT CASE g WHEN 9000 THEN 0.125 ELSE g END AS n, repeat('x', 3000),
               CASE g WHEN 6000 THEN date 'infinity' ELSE '2024-01-01' END AS day
        FROM generate_series(1, 9000) g""")
    assert table["n"].to_pylist() == [*range(1, 9000), Decimal("0.125")]
    assert table["day"].to_pylist() == ["2024-01-01"] * 5999 + ["infinity"] + ["2024-01-01"] * 3000


async def test_any_text_comes_back_alone_and_in_an_array(table_of):
    generator = random.Random(1)
    texts = ["".join(generator.choices([*'\\"{},\n\r\t\b\f\v\x01 nN界', "NULL"], k=n % 5)) for n in range(2000)]
    sql = "SELECT t, ARRAY[t, NULL, t] AS t FROM unnest($1::text[]) AS t"
    table, _ = await table_of(sql, params=[texts])
    assert table.to_pylist() == [{"t": text, "t_2": [text, None, text]} for text in texts]


async def test_a_row_longer_than_a_batch(table_of):
    table, _ = await table_of(r"SELECT repeat(E'界\n', 2000000 * g) AS v FROM generate_series(0, 2) g")
    assert table["v"].to_pylist() == ["界\n" * 2_000_000 * g for g in range(3)]


async def test_duckdb_reads_a_table_back_equal(export, folder, shop):
    await export("SELECT * FROM products ORDER BY 1", "a.parquet")
    rows = duckdb.read_parquet(str(folder / "a.parquet")).fetchall()
    assert rows == [tuple(row) for row in await shop.rows("SELECT * FROM products ORDER BY 1")]


async def test_without_the_extra_the_error_says_how_to_get_it(shop, tmp_path):
    program = "import sys; sys.modules['pyarrow'] = None; from sql_helper.cli.main import main; main()"
    async with serve(shop.url, export_dir=tmp_path, command=[sys.executable, "-c", program]) as server:
        reply = await server.call("export_query", sql="SELECT 1", file_name="a.parquet")
    assert "sql-helper[parquet]" in reply.text
    assert not list(tmp_path.iterdir())


def test_the_server_imports_no_writers_library():
    program = "import sys, sql_helper.server.app; print({'pyarrow', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
