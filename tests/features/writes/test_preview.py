import pytest

from tests.support.client import serve

ITEMS = """
CREATE TABLE item (id int PRIMARY KEY, price numeric(8, 2), note text, tags text[], in_stock bool DEFAULT true);
INSERT INTO item SELECT g, g + 0.25, CASE WHEN g = 2 THEN E'a\\nwarning: it''s' END FROM generate_series(1, 9) g;
"""


@pytest.fixture(autouse=True)
async def _items(bank):
    await bank.db.execute(ITEMS)


async def preview(bank, sql, **arguments):
    reply = await bank.write(sql, dry_run=True, **arguments)
    assert reply.text.startswith("dry run, rolled back"), reply.text
    return reply.status.split("\n")[1:]


async def test_an_update_shows_the_key_and_each_changed_column(bank):
    assert await preview(bank, "UPDATE item i SET price = price * 100, note = NULL, id = id WHERE i.id < 3") == [
        "preview: 2 rows in public.item",
        "  update id=1: price 1.25 → 125.00",
        r"  update id=2: price 2.25 → 225.00; note E'a\U0000000Awarning: it''s' → NULL",
    ]


async def test_a_delete_and_an_insert_show_the_first_rows(bank):
    deleted = await preview(bank, "DELETE FROM item WHERE id > 2")
    assert deleted[:2] == [
        "preview: 5 of 7 rows in public.item",
        "  delete id=3, price=3.25, note=NULL, tags=NULL, in_stock=true",
    ]
    assert len(deleted) == 6
    inserted = await preview(bank, "INSERT INTO item (id, tags) VALUES (10, $1)", params=[["a", "b"]])
    assert inserted[1] == "  insert id=10, price=NULL, note=NULL, tags='{a,b}', in_stock=true"


async def test_the_callers_own_returning_is_untouched(bank):
    for dry_run in True, False:
        sql = "UPDATE item SET price = 0 WHERE id = 2 RETURNING note, repeat('x', 70000) = '' AS long, id"
        reply = await bank.write(sql, dry_run=dry_run)
        assert (reply.header, reply.rows) == (["note:text", "long:bool", "id:int4"], [["a\nwarning: it's", "f", "2"]])
    reply = await bank.write("UPDATE item SET note = repeat('y', 200000) WHERE id < 3 RETURNING id, length(note)")
    assert reply.rows == [["1", "200000"], ["2", "200000"]]


async def test_cascades_and_triggers_are_counted_for_each_table(bank):
    await bank.db.execute("""
        CREATE TABLE part (item int REFERENCES item ON DELETE CASCADE); INSERT INTO part VALUES (1), (1), (1), (2);
        CREATE TABLE wish (item int REFERENCES item ON DELETE SET NULL); INSERT INTO wish VALUES (1), (1)""")
    lines = await preview(bank, "DELETE FROM item WHERE id = 1")
    assert "by table: 3 deleted in part, 2 updated in wish, 1 deleted in item" in lines


async def test_a_long_value_is_shown_where_it_differs_and_a_secret_is_not_shown(bank):
    await bank.db.execute(
        "UPDATE item SET note = repeat('a', 500) || 'old'; ALTER TABLE item ADD password text DEFAULT 'p1'"
    )
    [_, line] = await preview(bank, "UPDATE item SET note = replace(note, 'old', 'new'), password = 'p2' WHERE id = 1")
    assert line == f"  update id=1: note '…{'a' * 15}old' → '…{'a' * 15}new'; password (hidden) → (hidden)"


@pytest.mark.parametrize(
    ("set_up", "sql", "line"),
    [
        ("", "UPDATE item SET id = 20 WHERE id = 1", "update id=1: id 1 → 20"),
        ("ALTER TABLE item DROP CONSTRAINT item_pkey", "UPDATE item SET price = 1 / 3.0 WHERE id = 1", "1.25 → 0.33"),
        ("CREATE VIEW v AS TABLE item", "UPDATE v SET price = random() WHERE id = 1", "(known only once it runs)"),
        ("CREATE VIEW v AS TABLE item", "DELETE FROM v USING account a WHERE a.id = v.id AND a.id = 1", "delete id=1"),
    ],
)
async def test_what_cannot_be_recorded_is_forecast(bank, set_up, sql, line):
    await bank.db.execute(set_up or "SELECT")
    heading, row = await preview(bank, sql)
    assert heading.endswith("before any trigger or cascade")
    assert line in row


async def test_a_missing_preview_is_said(bank):
    lines = await preview(bank, "WITH gone AS (DELETE FROM item WHERE id = 1) SELECT 1")
    assert "no preview: it is a MERGE, or changes rows in a CTE" in lines


async def test_a_backfill_after_ddl(bank):
    lines = await preview(bank, "ALTER TABLE item ADD cents int; UPDATE item SET cents = price * 100 WHERE id = 1")
    assert lines == ["preview of statement 2: 1 row in public.item", "  update id=1: cents NULL → 125"]


async def test_a_table_that_the_script_makes_and_code_that_it_runs(bank):
    await bank.db.execute("CREATE FUNCTION twice(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN $1 * 2; END'")
    script = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 4); UPDATE t SET n = twice(n)"
    assert (await preview(bank, script))[-1] == "  update id=1: n 4 → 8"


async def test_a_small_reply_keeps_its_counts(bank):
    await bank.db.execute("UPDATE item SET note = repeat('a', 500)")
    async with serve(bank.db.url, writes="rows", max_reply_bytes=1000) as server:
        reply = await bank.write("DELETE FROM item RETURNING id", via=server, dry_run=True)
    assert "to commit it" in reply.status
    assert "no room for more" in reply.status
    assert len(reply.rows) == 9


async def test_the_question_has_a_preview_and_nothing_has_run(person, bank):
    await bank.db.execute("CREATE SEQUENCE s")
    await person.write("UPDATE item SET price = price + $1, note = nextval('s')", params=[1])
    assert "  update id=1: price 1.25 → 2.25; note NULL → (known only once it runs)" in person.questions[0]
    await person.write("DELETE FROM account WHERE id > 500")
    assert "```text\npreview: 5 of 1,500 rows in public.account\n  delete id=501, balance=0\n" in person.questions[0]
    assert await bank.db.value("SELECT is_called FROM s") is False
