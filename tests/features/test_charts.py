import base64
import re
from decimal import Decimal

import pytest
import vl_convert

from sql_helper.features.charts.bins import bins
from sql_helper.features.charts.series import arrange
from sql_helper.features.charts.spec import spec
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
        ("pie", "SELECT 1, 1", "one of: line, bar"),
    ],
)
async def test_what_cannot_be_drawn_says_how_to_change_it(server, kind, sql, said):
    reply = await server.call("chart_query", sql=sql, kind=kind)
    assert reply.is_error
    assert said in reply.text


def drawn(kind, columns, rows):
    return vl_convert.vegalite_to_svg(spec(kind, arrange(kind, [Column(*c) for c in columns], rows), [], ""))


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
    axes = re.findall(r"role-axis-label.*?</g>", drawn(kind, [("x", x_type), ("y", "int4")], rows))
    assert len(axes) == 2
    for axis in axes:
        labels = re.findall(r">([^<]+)</text>", axis)
        assert len(set(labels)) == len(labels) > 0


def test_a_lone_value_is_not_rounded():
    assert ">1,234.56<" in drawn("scatter", [("x", "numeric"), ("y", "numeric")], [["1234.56", "0.125"]])


def test_null_is_a_gap():
    svg = drawn("line", [("x", "int4"), ("y", "int4")], [["1", "5"], ["2", "6"], ["3", None], ["4", "7"], ["5", "8"]])
    assert svg.partition('aria-roledescription="line mark" d="')[2].partition('"')[0].count("M") == 2


def test_bins_are_round_and_lose_no_value():
    found = bins({"a": [Decimal(n) / 7 - 3 for n in range(1000)]})
    assert sum(each.rows for each in found) == 1000
    assert {each.end - each.start for each in found} == {10}
