async def test_every_table_is_filled_analysed_and_described(shop):
    tables = await shop.rows(
        """SELECT relname, reltuples > 0, obj_description(oid) IS NOT NULL FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition ORDER BY 1"""
    )
    names = "categories", "customers", "order_items", "orders", "payments", "products"
    assert tables == [(name, True, True) for name in names]


async def test_the_data_is_the_same_on_every_server(shop):
    totals = await shop.psql("SELECT count(*), sum(amount), max(paid_at) FROM payments")
    assert totals == [["2853", "368352.03", "2025-12-29 08:14:16+00"]]


async def test_revenue_grows_and_outdoor_goods_peak_in_summer(shop):
    quarters = await shop.rows(
        "SELECT sum(revenue), extract(quarter FROM month) FROM monthly_revenue GROUP BY 2 ORDER BY 1"
    )
    assert [quarter for _, quarter in quarters] == [1, 2, 3, 4]
    best = await shop.value("SELECT month FROM monthly_revenue WHERE category = 'Outdoor' ORDER BY revenue DESC")
    assert best.month in (6, 7, 8)


async def test_the_server_shows_customers_as_psql_does(shop, server):
    sql = "SELECT * FROM customers ORDER BY customer_id LIMIT 100"
    rows = (await server.read(sql)).rows
    assert rows == await shop.psql(sql)
    assert any(None in row for row in rows)
    assert any(not row[1].isascii() for row in rows)
