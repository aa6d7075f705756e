import base64
import re
import struct
import zlib

import pytest
import vl_convert

from sql_helper.features.charts.bins import bins
from sql_helper.features.charts.drawing.spec import spec
from sql_helper.features.charts.gaps import unbroken_runs
from sql_helper.features.charts.panels import panels
from sql_helper.features.charts.series import arrange
from sql_helper.results.copy_text import Column


@pytest.mark.parametrize(
    ("kind", "sql", "said"),
    [
        ("line", "SELECT month, category, revenue FROM monthly_revenue", "- Audio: least"),
        (
            "line",
            "VALUES (timestamptz '2025-01-01 10:00', 1), ('infinity', 2), ('2025-01-02', NULL)",
            "1 rows are not drawn",
        ),
        ("bar", "SELECT repeat(name, 30), price, price * 2 FROM products LIMIT 20", "bar chart of 20 rows"),
        ("scatter", "SELECT random(), random(), g % 9 || '' FROM generate_series(1, 5000) g", "5000 rows"),
        ("histogram", "SELECT g % 10 / 10.0 FROM generate_series(1, 1000) g", "most (100) from 0.10 to under 0.15"),
        ("bar", "SELECT 'a', 1 WHERE false", "0 rows"),
        ("line", "VALUES (time '24:00', 1), ('09:30', 2)", "last 1 at 24:00:00"),
        ("bar", "VALUES ('NULL', 9007199254740993), (NULL, 9007199254740992)", "least 9007199254740992 at NULL"),
        (
            "heatmap",
            "VALUES ('a', 1, -5), ('a', 2, NULL), ('b', 1, 7)",
            "at b, 1; 1 NULL or infinite, not drawn; 1 cell with",
        ),
        ("heatmap", "VALUES (date '2000-01-01 BC', date 'infinity', 0)", "column1 names the rows"),
        ("heatmap", "SELECT 1, 2, 3 WHERE false", "0 rows"),
        ("stacked_bar", "SELECT month, category, revenue FROM monthly_revenue", "category names the series"),
        ("stacked_bar", "VALUES ('a', 1e308::float8, 1e300::float8), ('b', -1, 'NaN')", "1 NULL or infinite"),
        ("line", "VALUES (1, 2023, 5), (1, 2024, 6), (2, 2023, 7), (2, 2024, 8)", "- 2024: least 6 at 1"),
        ("line", "VALUES ('2024-01', 1), ('2024-02', 2), ('2024-05', 3)", "1 gap where rows are missing"),
        (
            "line",
            "VALUES ('2024-Q1', 1, 1), ('2024-Q2', 2, 2), ('2024-Q4', 3, 3)",
            "1 gap where rows are missing, as after 2024-Q2",
        ),
        ("bar", "VALUES ('2024-01', 1), ('2024-04', 2), ('2024-05', 3)", "no row for 2 values of column1, left empty"),
        ("bar", "VALUES ('2024-01-01', 1), ('2024-01-02', 2), ('2025-01-01', 3)", "364 values of column1, too many"),
        ("bar", "VALUES ('a', true, 1), ('a', false, 2), ('a', NULL, 3)", "- false: least 2"),
        ("histogram", "VALUES (200001), (200012)", "greatest 200012; most"),
        ("line", "VALUES ('1950-Q1', 1), ('1950-Q2', 2), ('2024-Q1', 3)", "the axis skips them"),
        ("bar", "VALUES (1, interval '1 year', 1), (2, '1 year', 2)", "column2 names the series"),
        ("scatter", "VALUES (1, 'a', 1, NULL::int), (2, 'b', 1000, NULL)", "- b: column4: 1 NULL"),
        ("histogram", "VALUES ('a', 1, NULL::int), ('b', 2, NULL)", "- b: column3: 1 NULL"),
        ("bar", "SELECT name, price * 1000, price, NULL::int FROM products LIMIT 20", "2 panels"),
        ("histogram", "SELECT g, g / 1000.0 FROM generate_series(1, 100) g", "from 0.010 to under 0.020"),
    ],
)
async def test_each_kind_gives_a_small_png_and_a_summary(server, kind, sql, said):
    text, image = (await server.call("chart_query", sql=sql, kind=kind, title="A title")).content
    png = base64.b64decode(image["data"])
    assert (png[:4], image["mimeType"]) == (b"\x89PNG", "image/png")
    assert len(png) < 200_000
    assert said in text["text"]


@pytest.mark.parametrize(
    ("kind", "sql", "said"),
    [
        ("line", "SELECT g, g FROM generate_series(1, 5001) g", "none is sampled"),
        ("scatter", "SELECT 1, generate_series(1, 2e9::int)", "none is sampled"),
        ("line", "SELECT g, g, g::text FROM generate_series(1, 11) g", "11 series"),
        ("bar", "SELECT g, g FROM generate_series(1, 61) g", "GROUP BY"),
        ("bar", "SELECT status, order_id FROM orders LIMIT 50", "same status"),
        ("bar", "SELECT name FROM products", "numeric column"),
        ("line", "SELECT 1, setseed(0)", "not_read_only"),
        ("line", "SELECT m, y, m * y FROM generate_series(1, 12) m, generate_series(1, 12) y", "::text"),
        ("heatmap", "SELECT 1, 2", "three columns"),
        ("heatmap", "VALUES (1, 1, 1), (1, 1, 2)", "same column1 and column2"),
        ("heatmap", "SELECT g, 1, 1 FROM generate_series(1, 61) g", "60 each way"),
        ("bar", "VALUES ('a', 5::money, 1), ('b', 6::money, 2)", "::numeric"),
        ("line", "VALUES (1, interval '1 hour', 1), (2, '2 hours', 2)", "extract(epoch"),
        ("line", "SELECT 'week ' || g, g FROM generate_series(1, 61) g", "Give x as a date"),
        ("pie", "SELECT 1, 1", "one of: line, bar"),
    ],
)
async def test_what_cannot_be_drawn_says_how_to_change_it(server, kind, sql, said):
    reply = await server.call("chart_query", sql=sql, kind=kind)
    assert reply.is_error
    assert said in reply.text


async def test_a_dense_chart_stays_large_enough_to_read(server):
    sql = "SELECT a, b, hashint4(a * 60 + b) % 100 FROM generate_series(1, 60) a, generate_series(1, 60) b"
    png = base64.b64decode((await server.call("chart_query", sql=sql, kind="heatmap")).content[1]["data"])
    width, height = struct.unpack_from("!II", png, 16)
    assert width > 900
    assert len(zlib.decompress(png.partition(b"IDAT")[2])) == height * (1 + 4 * width)


def arranged(kind, columns, rows):
    return arrange(kind, [Column(*column) for column in columns], rows)


def drawn(kind, columns, rows):
    return vl_convert.vegalite_to_svg(spec(arranged(kind, columns, rows)))


def axis_labels(svg):
    return [re.findall(r">([^<]+)</text>", axis) for axis in re.findall(r"role-axis-label.*?</g>", svg)]


def strokes(svg):
    return [path.count("M") for path in re.findall(r'aria-roledescription="line mark" d="([^"]*)"', svg)]


def test_labels_stay_text_and_bars_keep_their_order():
    svg = drawn("bar", [("a.b[0]", "text"), ("datum['x']", "int4")], [["z<b>\x01", "1"], ["a", "3"], ["{signal}", "2"]])
    assert svg.index(">z&lt;b&gt;<") < svg.index(">a<") < svg.index(">{signal}<")
    assert ">a.b[0]<" in svg


@pytest.mark.parametrize(
    ("kind", "x_type", "rows"),
    [
        (
            "line",
            "timestamp",
            [["2025-01-01 10:00:00", "1"], ["2025-01-01 11:00:00", "1"], ["2025-01-05 10:00:00", "2"]],
        ),
        ("line", "timestamptz", [["2025-10-26 02:00:00+02", "1"], ["2025-10-26 02:00:00+01", "2"]]),
        ("scatter", "int4", [["1", "5000"], ["2", "5002"]]),
        ("bar", "text", [["a long and shared beginning of a name, " * 3 + end, "1"] for end in "xy"]),
    ],
)
def test_no_two_labels_of_an_axis_read_alike(kind, x_type, rows):
    axes = axis_labels(drawn(kind, [("x", x_type), ("y", "int4")], rows))
    assert len(axes) == 2
    for labels in axes:
        assert len(set(labels)) == len(labels) > 0


def test_a_lone_value_is_not_rounded():
    assert ">1,234.56<" in drawn("scatter", [("x", "numeric"), ("y", "numeric")], [["1234.56", "0.125"]])


def test_null_is_a_gap():
    svg = drawn("line", [("x", "int4"), ("y", "int4")], [["1", "5"], ["2", "6"], ["3", None], ["4", "7"], ["5", "8"]])
    assert strokes(svg) == [2]


@pytest.mark.parametrize(
    ("x_type", "runs"),
    [
        ("date", "2024-01-01, 2024-02-01, 2024-03-01 | 2024-05-01"),
        ("date", "2024-01-01 | 2024-03-01 | 2024-05-01"),
        ("date", "2024-01-31, 2024-02-29 | 2024-04-30"),
        ("date", "2023-10-01, 2024-01-01 | 2024-07-01"),
        ("date", "2020-01-01, 2021-01-01 | 2023-01-01"),
        ("date", "2024-01-01, 2024-01-08 | 2024-01-22"),
        ("date", "2024-01-01, 2024-01-02 | 2024-01-05 | 2024-01-09"),
        ("date", "2024-01-01, 2024-01-04, 2024-01-15, 2024-03-02"),
        ("text", "2023-12, 2024-01 | 2024-03"),
        ("timestamptz", "2024-03-01 00:00:00+01, 2024-04-01 00:00:00+02 | 2024-06-01 00:00:00+02"),
        ("timestamptz", "2024-03-31 00:00:00+01, 2024-04-01 00:00:00+02 | 2024-04-03 00:00:00+02"),
        ("timestamptz", "2024-03-31 00:00:00+01, 2024-03-31 01:00:00+01, 2024-03-31 03:00:00+02"),
        ("time", "10:00:00, 10:05:01, 10:10:00, 10:14:59 | 10:40:00"),
        ("int4", "1, 2, 3 | 5, 6"),
        ("int4", "202311, 202312, 202401 | 202403"),
        ("int4", "20240130, 20240131, 20240201 | 20240203"),
        ("int4", "1, 2, 4, 8, 16, 32"),
        ("numeric", "0.1, 0.2, 0.3, 0.4 | 0.7"),
    ],
)
def test_a_line_breaks_where_rows_are_missing(x_type, runs):
    wanted = [run.split(", ") for run in runs.split(" | ")]
    data = arranged("line", [("x", x_type), ("y", "int4")], [[x, "1"] for run in wanted for x in run][::-1])
    assert [[point.x_text for point in run] for run in unbroken_runs(data)["y"]] == wanted


@pytest.mark.parametrize("kind", ["bar", "stacked_bar"])
@pytest.mark.parametrize(
    ("x_type", "slots"),
    [
        ("date", "2023-11-01, (2023-12-01), (2024-01-01), 2024-02-01, 2024-03-01"),
        ("date", "2024-04-30, 2024-03-31, (2024-02-29), 2024-01-31"),
        ("date", "2024-01-01, 2024-01-08, (2024-01-15), 2024-01-22, NULL"),
        ("date", "2024-03-01, 2024-01-01, 2024-06-01"),
        ("date", "2024-01-01, 2024-01-02, infinity"),
        (
            "timestamptz",
            "2024-03-01 00:00:00+01, 2024-04-01 00:00:00+02, (2024-05-01 00:00:00), 2024-06-01 00:00:00+02",
        ),
        ("timestamptz", "2024-03-31 00:00:00+01, 2024-03-31 01:00:00+01, 2024-03-31 03:00:00+02"),
        ("time", "09:00:00, 10:00:00, (11:00:00), 12:00:00"),
        ("time", "09:00:00, 09:15:00, (09:30:00), 09:45:00"),
        (
            "timestamptz",
            "2024-03-31 01:00:00+01, 2024-03-31 03:00:00+02, (2024-03-31 04:00:00), 2024-03-31 05:00:00+02",
        ),
        ("text", "2023-Q3, (2023-Q4), 2024-Q1, 2024-Q2"),
        ("text", "2020-W51, 2020-W52, (2020-W53), 2021-W01"),
        ("text", "Nov 2023, Dec 2023, (Jan 2024), Feb 2024"),
        ("text", "2020, 2021, (2022), 2023"),
        ("text", "1, 2, 4"),
        ("int4", "202311, (202312), 202401, 202402"),
        ("int4", "0, 10, 20, (30), 40"),
        ("int4", "200, 201, 404, 500"),
        ("numeric", "0.1, 0.2, (0.3), 0.4"),
        ("float8", "1, 2, NaN"),
    ],
)
def test_bars_leave_room_for_a_step_with_no_row(kind, x_type, slots):
    rows = [[None if x == "NULL" else x, "1"] for x in slots.split(", ") if not x.startswith("(")]
    data = arranged(kind, [("x", x_type), ("y", "int4")], rows)
    assert data.labels == [x.strip("()") for x in slots.split(", ")]


@pytest.mark.parametrize(
    ("hours", "shown"), [(["01:00:00+02", "02:00:00+02"], ["01:00", "02:00"]), (["02:00:00+02", "02:00:00+01"], None)]
)
def test_hours_lose_their_seconds_and_offset_if_they_stay_distinct(hours, shown):
    svg = drawn("bar", [("x", "timestamptz"), ("y", "int4")], [[f"2025-10-26 {hour}", "1"] for hour in hours])
    assert axis_labels(svg)[0] == [f"2025-10-26 {hour}" for hour in shown or hours]


def test_no_id_is_missing():
    assert arranged("bar", [("store_id", "int4"), ("y", "int4")], [[x, "1"] for x in "124"]).labels == list("124")


def test_a_heatmap_leaves_room_both_ways():
    rows = [["2024-01", "0", "1"], ["2024-02", "1", "2"], ["2024-04", "3", "3"]]
    svg = drawn("heatmap", [("cohort", "text"), ("month", "int4"), ("kept", "int4")], rows)
    assert axis_labels(svg) == [list("0123"), ["2024-01", "2024-02", "2024-03", "2024-04"]]


@pytest.mark.parametrize(("kind", "orders"), [("stacked_bar", "900"), ("line", "5"), ("bar", "5")])
def test_each_measure_has_its_panel_and_a_category_one_colour(kind, orders):
    columns = [("x", "int4"), ("category", "text"), ("revenue", "int4"), ("orders", "int4")]
    rows = [["1", "a", "1000", orders], ["1", "b", "800", orders]]
    parts = panels(arranged(kind, columns, rows))
    assert [list(panel) for panel in parts] == [["a: revenue", "b: revenue"], ["a: orders", "b: orders"]]
    assert sorted(re.findall(r"role-legend-label.*?>([^<]+)</text>", drawn(kind, columns, rows))) == ["a", "b"]


@pytest.mark.parametrize("xs", [["Jan", "Feb", "Mar", "Apr"], ["2024-01", "2024-02", "2024-03", "2024-04"]])
def test_only_the_series_that_lacks_a_row_is_broken(xs):
    rows = [[x, name, "1"] for name in "ab" for x in xs if (x, name) != (xs[1], "a")]
    assert strokes(drawn("line", [("x", "text"), ("s", "text"), ("y", "int4")], rows)) == [2, 1]


@pytest.mark.parametrize(
    ("kind", "row", "wanted"),
    [
        ("line", "5 1000 -900 0", ["a", "bcd"]),
        ("bar", "100 10 8 6", ["abcd"]),
        ("scatter", "1e6 1e3 1 2e3", ["a", "bd", "c"]),
        ("stacked_bar", "5 1000 -900 0", ["abcd"]),
    ],
)
def test_series_of_very_different_sizes_get_panels(kind, row, wanted):
    columns, rows = [(name, "numeric") for name in "xabcd"], [["1", *row.split()]]
    assert ["".join(panel) for panel in panels(arranged(kind, columns, rows))] == wanted
    assert ("its own scale" in drawn(kind, columns, rows)) == (len(wanted) > 1)


@pytest.mark.parametrize(
    ("kind", "names", "rows", "series"),
    [
        ("line", "mon n yr", ["1 5 2024", "1 6 2023", "2 7 2023"], ["2023", "2024"]),
        ("bar", "mon tier n", ["1 1 5", "1 2 6", "2 1 7", "2 2 5"], ["1", "2"]),
        ("scatter", "x y store_id", ["1 5 1", "2 6 2", "3 7 1"], ["1", "2"]),
        ("line", "mon this_year last_year", ["1 5 3", "2 5 3", "3 5 3"], ["this_year", "last_year"]),
    ],
)
def test_a_number_names_the_series_only_when_it_plainly_does(kind, names, rows, series):
    data = arranged(kind, [(name, "int4") for name in names.split()], [row.split() for row in rows])
    assert list(data.series) == series


def test_a_heatmap_sorts_numbers_and_dates_and_shows_its_values():
    rows = [["2024-02-01", "10", "1234.4"], ["2024-01-01", "9", "0.1254"], ["2024-01-01", "10", "2500000"]]
    rows.append(["2024-02-01", "9", "999900000"])
    svg = drawn("heatmap", [("cohort", "date"), ("month", "int4"), ("kept", "numeric")], rows)
    assert axis_labels(svg) == [["9", "10"], ["2024-01", "2024-02"]]
    assert all(f">{text}<" in svg for text in ("1,234", "0.125", "2.5M", "1B"))


def test_the_axis_of_a_stack_reaches_its_total():
    svg = drawn("stacked_bar", [(name, "int4") for name in "xabc"], [["1", "3", "4", "-2"]])
    ticks = axis_labels(svg)[1]
    assert (ticks[0], ticks[-1]) == ("−2", "7")


def test_bins_are_round_and_lose_no_value():
    found = bins(arranged("histogram", [("a", "float8")], [[str(n / 7 - 3)] for n in range(1000)]).series)
    assert sum(each.rows for each in found) == 1000
    assert {each.end - each.start for each in found} == {10}
