import csv
import io
import json
import random
import re
import sys
from decimal import Decimal

import psutil
import pytest
from mcp import Client

from sql_helper.features.export.formulas import FormulaEscaper
from sql_helper.jobs.registry import Capacity
from sql_helper.server.app import open_server
from sql_helper.settings import load
from tests.support.client import serve
from tests.support.waiting import eventually

MANY = "SELECT g, md5(g::text) FROM generate_series(1, 200000) g"
NAMES = ["a.csv", "a.jsonl", "a.xlsx", "a.parquet"]


async def test_it_is_off_without_a_folder(server):
    assert (await server.call("export_query", sql="SELECT 1", file_name="a.csv")).code == "unknown_tool"


async def test_a_csv_keeps_formulas_as_text_and_numbers_as_numbers(export, folder):
    reply = await export(
        """SELECT $1 AS "=a", -5 AS n, '张三' AS n, '' AS e, NULL AS z, '-1 day'::interval""", "a.CSV", params=["=1+1"]
    )
    written = '\ufeff"\'=a","n","n","e","z","interval"\n"\'=1+1",-5,"张三","",,-1 days\n'.encode()
    assert (folder / "a.CSV").read_bytes() == written
    assert reply.status.startswith(f"exported 1 rows, {len(written)} bytes, to {folder / 'a.CSV'}\n2 cells escaped")
    assert ".xlsx and .parquet keep them" in reply.status
    assert reply.rows == [["'=1+1", "-5", "张三", "", None, "-1 days"]]


async def test_a_csv_leaves_alone_what_cannot_hold_a_formula(export, folder):
    sql = """SELECT '-Infinity'::float8, '-Infinity'::numeric, -1e-7::float8, date '-infinity', timestamptz '-infinity',
             interval '-1 hour', '-1234.5'::money, '-1.234,50 €', '-5'::jsonb"""
    reply = await export(sql, "a.csv")
    assert "\n0 cells escaped" in reply.status
    assert ".xlsx" not in reply.status
    assert "'" not in (folder / "a.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(("rows", "is_said"), [(1_048_575, False), (1_048_576, True)])
async def test_a_csv_says_when_a_spreadsheet_cannot_open_it_all(export, rows, is_said):
    reply = await export(f"SELECT generate_series(1, {rows})", "a.csv")
    assert ("opens only the first 1,048,575 rows" in reply.status) == is_said


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
async def test_a_parameter_makes_no_difference_to_the_file(export, folder, suffix):
    sql = r"""SELECT g, g > 1, NULL::int, 'NaN'::float8, E'a "b",\n\\.', '', NULL, '\.', row(NULL, NULL), 'ab'::char(4),
        interval '-1 day', time '10:00', '{"a": "\\n"}'::jsonb, ARRAY['x', NULL], '\xff'::bytea, repeat(E'\\\t"', 30000 * g), method
        FROM generate_series(1, %s) g, (SELECT min(method) AS method FROM payments) p"""
    await export(sql % "2", f"plain.{suffix}")
    await export(sql % "$1::int", f"bound.{suffix}", params=[2])
    assert (folder / f"bound.{suffix}").read_bytes() == (folder / f"plain.{suffix}").read_bytes()


@pytest.mark.parametrize("value", [r'''"\ud800"''', "[" * 3000 + "]" * 3000], ids=["half a pair", "deep"])
async def test_json_that_python_cannot_show_is_still_exported(export, folder, value):
    reply = await export("SELECT $1::json AS j", "a.jsonl", params=[value])
    assert reply.status.startswith("exported 1 rows")
    assert (folder / "a.jsonl").read_text() == f'{{"j":{value}}}\n'


@pytest.mark.parametrize("seed", range(20))
def test_exactly_the_formulas_are_escaped_however_the_stream_is_split(seed):
    generator = random.Random(seed)
    cells = [
        "".join(generator.choices([*'=+-@",\n\t a＝', "-5", "1.5"], k=generator.randint(0, 4))) for _ in range(900)
    ]
    rows = [cells[start : start + 3] for start in range(0, len(cells), 3)]
    source = io.StringIO()
    csv.writer(source, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(rows)
    data, escaper, written = source.getvalue().encode(), FormulaEscaper(), b""
    while data:
        size = generator.choice([1, 2, 7, 500])
        written, data = written + escaper.escape(data[:size]), data[size:]

    def safe(cell):
        is_formula = re.match(r" *[-=+@＝]|\t", cell) and not re.fullmatch(r"-\d+(\.\d+)?", cell)
        return f"'{cell}" if is_formula else cell

    assert list(csv.reader(io.StringIO(written.decode()))) == [list(map(safe, row)) for row in rows]
    assert escaper.escaped == sum(safe(cell) != cell for cell in cells)


async def test_a_csv_loads_back_equal(export, folder, shop):
    await export("TABLE products", "products.csv")
    async with shop.connect() as connection:
        await connection.execute("CREATE TEMP TABLE loaded (LIKE products)")
        await connection.copy_to_table("loaded", source=folder / "products.csv", format="csv", header=True)
        assert await connection.fetch("TABLE loaded") == await connection.fetch("TABLE products")


async def test_jsonl_keeps_every_value_and_every_column(export, folder):
    sql = r"""SELECT 12345678901234567890.10 AS a, 2 AS a, 'NaN'::float8 AS a_2, E'{"k":\n[1e400]}'::json AS r, true AS t,
              E'\\ "\n\001界' AS s, interval '1 mon', row(NULL, NULL), NULL::date, '[2:2]={1}'::int[] AS array"""
    reply = await export(sql, "a.jsonl")
    [line] = (folder / "a.jsonl").read_text(encoding="utf-8").splitlines()
    assert json.loads(line, parse_float=Decimal) == {
        **{"a": Decimal("12345678901234567890.10"), "a_3": 2, "a_2": "NaN", "r": {"k": [Decimal("1e400")]}, "t": True},
        **{"s": '\\ "\n\x01界', "interval": "1 mon", "row": "(,)", "date": None, "array": "[2:2]={1}"},
    }
    assert reply.rows[0][:4] == ["12345678901234567890.10", "2", "NaN", '{"k": [1e400]}']


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(("sql", "rows"), [(MANY, 200000), ("SELECT 1 WHERE false", 0), ("SHOW work_mem", 1)])
async def test_every_row_is_written(export, folder, name, sql, rows):
    assert (await export(sql, name)).status.startswith(f"exported {rows} rows")
    assert (folder / name).read_bytes().count(b"\n") == rows + name.endswith("csv")


@pytest.mark.parametrize(
    "name", ["../a.csv", "/tmp/a.csv", "a\\b.csv", "C:a.csv", ".a.csv", "a\0.csv", "NUL.csv", "a.txt", ""]
)
async def test_a_name_cannot_lead_elsewhere(export, folder, name):
    assert (await export("SELECT 1", name)).code == "invalid_argument"
    assert not list(folder.iterdir())


async def test_nothing_is_overwritten_even_if_it_appears_meanwhile(export, exporter, folder, shop):
    async with shop.connect() as holder:
        await holder.execute(
            "CREATE FUNCTION late() RETURNS int8 LANGUAGE plpgsql AS 'BEGIN RETURN count(*) FROM categories; END'"
        )
        await holder.execute("BEGIN; LOCK categories")
        request = exporter.begin("export_query", sql="SELECT late()", file_name="a.csv")
        await eventually(lambda: list(folder.iterdir()))
        (folder / "a.csv").write_text("mine")
    assert (await exporter.finish(request)).code == "file_exists"
    assert (await export("SELECT 1", "a.csv")).code == "file_exists"
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]


@pytest.mark.parametrize("name", NAMES)
async def test_an_error_a_refusal_or_a_cancel_leaves_no_file(export, exporter, folder, name):
    assert (await export(MANY + " WHERE 1 / (g - 150000) < 9", name)).code == "invalid_value"
    assert (await export("SELECT setseed(0)", name)).code == "not_read_only"
    assert not list(folder.iterdir())
    request = exporter.begin("export_query", sql="SELECT pg_sleep(600)", file_name=name)
    await eventually(lambda: list(folder.iterdir()))
    exporter.send({"method": "notifications/cancelled", "params": {"requestId": request}})
    await eventually(lambda: not list(folder.iterdir()))
    assert not psutil.Process(exporter.pid).children()


async def test_a_cancel_stops_a_writer_that_is_still_at_work(export, exporter, folder, shop):
    request = exporter.begin(
        "export_query", sql="SELECT g, g, g FROM generate_series(1, 1000000) g", file_name="a.xlsx"
    )
    await eventually(lambda: any(path.stat().st_size for path in folder.glob(".*/tmp*")))
    assert (await exporter.read("SELECT 1")).rows == [["1"]]
    exporter.send({"method": "notifications/cancelled", "params": {"requestId": request}})
    await eventually(lambda: not list(folder.iterdir()))
    assert not psutil.Process(exporter.pid).children()


async def test_a_writer_that_dies_is_an_error(export, exporter, folder):
    request = exporter.begin("export_query", sql="SELECT generate_series(1, 1000000)", file_name="a.xlsx")
    await eventually(lambda: list(folder.glob(".*/tmp*")))
    [writer] = psutil.Process(exporter.pid).children()
    writer.kill()
    assert "the workbook writer ended" in (await exporter.settle(await exporter.finish(request))).text
    assert not list(folder.iterdir())


async def test_an_export_stops_at_its_limit(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("SQL_HELPER_EXPORT_DIR", str(tmp_path))
    async with open_server(load(shop.url), Capacity(export_bytes=2 << 20)) as server, Client(server) as client:
        result = await client.call_tool(
            "export_query", {"sql": "SELECT generate_series(1, 2e9::int)", "file_name": "a.csv"}
        )
    assert result.content[0].text.startswith("too_large: the export passed 2 MB")
    assert not list(tmp_path.iterdir())


if sys.platform == "linux":

    async def test_a_link_is_not_followed(export, folder, tmp_path):
        (folder / "a.csv").symlink_to(tmp_path / "outside")
        assert (await export("SELECT 1", "a.csv")).code == "file_exists"
        assert not list(tmp_path.iterdir())

    @pytest.mark.parametrize("name", NAMES)
    async def test_a_file_is_for_its_owner_alone(export, folder, name):
        await export("SELECT 1", name)
        assert [path.stat().st_mode & 0o777 for path in folder.iterdir()] == [0o600]

    @pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
    async def test_the_writer_of_a_killed_server_removes_the_rows(shop, tmp_path, name):
        async with serve(shop.url, export_dir=tmp_path) as server:
            server.begin("export_query", sql=f"{MANY} UNION ALL SELECT 0, pg_sleep(60)::text", file_name=name)
            await eventually(lambda: any(path.stat().st_size for path in tmp_path.glob(".*/rows")))
            psutil.Process(server.pid).kill()
            await eventually(lambda: not list(tmp_path.iterdir()))

    # The last has few enough rows that it is the writer which runs out of room.
    @pytest.mark.parametrize(("name", "sql"), [*((name, MANY) for name in NAMES), ("a.xlsx", f"{MANY} LIMIT 30000")])
    async def test_a_full_disk_leaves_no_file(shop, tmp_path, name, sql):
        async with serve(shop.url, export_dir=tmp_path) as server:
            psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (1_500_000, 1_500_000))
            assert (await server.call("export_query", sql=sql, file_name=name)).code == "disk_error"
            assert (await server.read("SELECT 1")).rows == [["1"]]
        assert not list(tmp_path.iterdir())
