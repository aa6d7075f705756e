import pytest


@pytest.fixture(scope="module", autouse=True)
async def crm(shop):
    await shop.execute("""
        CREATE SCHEMA crm; CREATE TABLE "User" (email text);
        CREATE TABLE crm."Party" ("PartyId" int);
        CREATE TABLE crm.leads (emails text);
        CREATE FUNCTION crm.score(int) RETURNS int RETURN 1""")


@pytest.mark.parametrize(
    ("sql", "code", "fix"),
    [
        ("SELECT * FROM customer", "unknown_table", "Did you mean customers?"),
        ("SELECT * FROM leads", "unknown_table", "crm.leads? Its schema is not on the search path"),
        ("SELECT * FROM crm.Party", "unknown_table", 'crm."Party"? Keep the double quotes'),
        ("SELECT * FROM cmr.leads", "unknown_table", "crm.leads?"),
        ("SELECT '界', emial FROM customers", "unknown_column", "Did you mean email?"),
        ("SELECT orderedAt FROM orders", "unknown_column", "Did you mean ordered_at?"),
        ('SELECT p.PartyId FROM crm."Party" AS p', "unknown_column", '"PartyId"? Keep the double quotes'),
        ("SELECT o.email FROM orders o JOIN customers c USING (customer_id)", "unknown_column", "c.email?"),
        ("SELECT amount FROM orders", "unknown_column", "amount is a column of payments"),
        ('SELECT 1 FROM customers WHERE name = "Zed"', "unknown_column", "single quotes"),
        ("WITH c AS (SELECT name AS label FROM products) SELECT lable FROM c", "unknown_column", "mean label?"),
        ("SELECT 1 FROM orders JOIN payments USING (ordr_id)", "unknown_column", "Did you mean order_id?"),
        ("SELECT email FROM User", "unknown_column", 'Did you mean "User"?'),
        ("SELECT score(1)", "unknown_function", "crm.score(integer)"),
        ("SELECT round(1.5::float8, 1)", "unknown_function", "round(numeric, integer)"),
        ("SELECT date_trunk('day', now())", "unknown_function", "Did you mean date_trunc(…)"),
        ("SELECT ifnull(1, 2)", "unknown_function", "coalesce"),
        ("SELECT 1 FROM payments WHERE method = 'Gift Card'", "invalid_value", "Did you mean 'gift_card'?"),
    ],
)
async def test_an_error_names_the_fix(server, sql, code, fix):
    reply = await server.read(sql)
    assert reply.code == code
    assert fix in reply.text
