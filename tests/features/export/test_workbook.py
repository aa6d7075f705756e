import csv
import subprocess
from datetime import datetime, time

import openpyxl
import pytest


@pytest.fixture
def sheet_of(export, folder):
    async def run(sql, **more):
        reply = await export(sql, "a.xlsx", **more)
        assert not reply.is_error, reply.text
        return openpyxl.load_workbook(folder / "a.xlsx").active, reply.status

    return run


@pytest.mark.parametrize(
    ("sql", "values", "said"),
    [
        ("0, -999999999999999, 12.50, 0.000123456789012345", [0, -999999999999999, 12.5, 0.000123456789012345], None),
        ("9 / 2.0, '-1234.5'::money, true, false, NULL::int", [4.5, -1234.5, True, False, None], None),
        ("0.1::float4, 0.1::float8 + 0.2, 1e300::float8, 1e-40", [0.1, 0.30000000000000004, 1e300, 1e-40], None),
        ("1234567890123456, 1 / 3.0, 1", ["1234567890123456", "0.33333333333333333333", 1], "2 cells of ?column?"),
        ("'NaN'::numeric, '-Infinity'::float8, 5e-324::float8", ["NaN", "-Infinity", "5e-324"], "has no NaN"),
        ("date '1900-03-01', date '9999-12-31'", [datetime(1900, 3, 1), datetime(9999, 12, 31)], None),
        (
            "timestamp '2024-02-29 10:20:30.5', time '00:01'",
            [datetime(2024, 2, 29, 10, 20, 30, 500000), time(0, 1)],
            None,
        ),
        ("timestamp '2024-12-31 23:59:59.999999'", [datetime(2024, 12, 31, 23, 59, 59, 999000)], "millisecond"),
        (
            "date '1900-02-28', date '2000-01-01 BC', date '10000-01-01', timestamptz '-infinity', time '24:00'",
            ["1900-02-28", "2000-01-01 BC", "10000-01-01", "-infinity", "24:00:00"],
            "5 cells of date, timestamptz, time written as text",
        ),
        (
            r"interval '-1 day', ARRAY[1, 2], '\xff'::bytea, '[1]'::jsonb, timetz '10:00+02'",
            ["-1 days", "{1,2}", r"\xff", "[1]", "10:00:00+02"],
            None,
        ),
    ],
)
async def test_a_value_is_held_exactly_or_the_reply_says_how(sheet_of, sql, values, said):
    sheet, status = await sheet_of(f"SELECT {sql}")
    assert [repr(cell.value) for cell in sheet[2]] == [repr(value) for value in values]
    if said:
        assert said in status
    else:
        assert "sheet" not in status.partition("\n")[2]


TEXTS = [
    *("=1+1", "{=A1}", "+14155550123", "@a", "007", "1e5", "TRUE", "#N/A", "2024-01-01", "https://example.com", "'a"),
    *(" a ", "a\tb\nc", "\\N", "<r>&amp;</r>", "张三😀", "_x000D_", "_x0041_x0042_", "_x005F_", "a_x1_", "x" * 32767),
]


async def test_text_stays_text(sheet_of):
    sheet, _ = await sheet_of('SELECT unnest($1::text[]) AS "=A1"', params=[TEXTS])
    assert [cell.value for cell in sheet["A"]] == ["=A1", *TEXTS]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}


async def test_the_header_is_frozen_and_columns_fit(sheet_of):
    sheet, _ = await sheet_of("SELECT 12.50 AS a, localtimestamp(0) AS a, repeat('x', 500) AS b, repeat('张', 10) AS c")
    assert [cell.value for cell in sheet[1]] == ["a", "a", "b", "c"]
    assert (sheet.freeze_panes, sheet["A1"].font.bold, sheet["A2"].number_format) == ("A2", True, "0.00")
    assert [int(sheet.column_dimensions[letter].width) for letter in "ABCD"] == [8, 21, 60, 22]


async def test_a_moment_is_in_the_zone_that_the_reply_names(sheet_of):
    sheet, status = await sheet_of(
        """SET TimeZone = 'Asia/Kolkata'; SET DateStyle = 'German, DMY';
           SELECT timestamptz '2024-01-01 00:00+00' AS at, date '02/03/2024'"""
    )
    assert [cell.value for cell in sheet[2]] == [datetime(2024, 1, 1, 5, 30), datetime(2024, 3, 2)]
    assert "at written in Asia/Kolkata" in status


@pytest.mark.parametrize(
    ("sql", "rows"), [("SELECT 1 WHERE false", 0), ("SHOW work_mem", 1), ("VALUES (NULL), (1)", 2)]
)
async def test_every_row_has_its_place(sheet_of, sql, rows):
    sheet, _ = await sheet_of(sql)
    assert sheet.max_row == rows + 1


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT generate_series(1, 1048576)", "1,048,575 rows"),
        ("SELECT repeat('x', 32766 + g) AS body FROM generate_series(1, 2) g", "body in row 2"),
        ("SELECT repeat('😀', 16384)", "32,767 characters"),
        ("SELECT repeat('x', 40000), generate_series(1, 2e9::int)", "32,767 characters"),
    ],
)
async def test_more_than_a_sheet_holds_names_another_format(export, folder, sql, said):
    reply = await export(sql, "a.xlsx")
    assert reply.code == "too_large"
    assert said in reply.text
    assert ".parquet" in reply.text
    assert not list(folder.iterdir())


async def test_text_that_cannot_be_written_exactly_is_refused(export):
    assert (await export("SELECT $1", "a.xlsx", params=["_x0041\x01"])).code == "invalid_value"


@pytest.mark.external
async def test_libreoffice_shows_what_psql_does(export, folder, tmp_path):
    texts = [*TEXTS, "a\x01b", "_x0041_ \x01"]
    sql = """SELECT unnest($1::text[]), 12.50, 999999999999999, 9007199254740993, true, date '1900-03-01',
             timestamp '2024-02-29 23:59:59.125', time '09:30'"""
    await export(sql, "a.xlsx", params=[texts])
    to_csv = "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", tmp_path
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(["soffice", profile, "--headless", *to_csv, folder / "a.xlsx"], check=True, timeout=180)
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    rest = ["12.50", "999999999999999", "9007199254740993", "TRUE", "1900-03-01", "2024-02-29 23:59:59.125", "09:30:00"]
    assert rows == [[text, *rest] for text in texts]
