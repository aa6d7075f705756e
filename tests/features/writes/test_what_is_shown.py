"""What PostgreSQL says of a write besides its counts."""


async def test_a_notice_is_shown_once_and_only_a_warning_is_kept(bank):
    sql = "CREATE TABLE IF NOT EXISTS account (); DO $$BEGIN RAISE WARNING E'two\\nlines'; END$$"
    first, again = await bank.write(sql, "k"), await bank.write(sql, "k")
    assert first.text.split("\n")[-2:] == [
        "notice: WARNING: two lines",
        'notice: relation "account" already exists, skipping',
    ]
    assert again.text.endswith("notice: WARNING: two lines")
    assert "skipping" not in again.text


async def test_a_cascade_names_what_it_dropped(bank):
    await bank.db.execute("CREATE VIEW one AS TABLE account; CREATE VIEW two AS TABLE account")
    reply = await bank.write("DROP TABLE account CASCADE", dry_run=True)
    assert "drop cascades to view one" in reply.text and "drop cascades to view two" in reply.text


async def test_a_procedures_out_values_are_shown_and_replayed(bank):
    await bank.db.execute(
        "CREATE PROCEDURE answer(INOUT n int, OUT word text) LANGUAGE plpgsql AS 'BEGIN n := n * 2; END'"
    )
    for _ in range(2):
        reply = await bank.write("CALL answer($1, NULL)", "k", params=[21])
        assert (reply.header, reply.rows) == (["n:int4", "word:text"], [["42", None]])


async def test_a_table_with_rules_returns_its_rows(bank):
    await bank.db.execute("""
        CREATE TABLE log (id int);
        CREATE RULE logged AS ON UPDATE TO account DO ALSO INSERT INTO log VALUES (NEW.id);
        CREATE RULE shown AS ON INSERT TO account DO ALSO SELECT NEW.id * 2 AS twice;
        CREATE RULE shown_too AS ON INSERT TO account DO ALSO SELECT 'other', 'columns'""")
    assert (await bank.write(bank.add)).rows == [["1.10"]]
    assert (await bank.write("UPDATE account SET balance = $1 WHERE id = 2 RETURNING id", params=[3])).rows == [["2"]]
    reply = await bank.write("INSERT INTO account VALUES (4000)")
    assert (reply.header, reply.rows) == (["twice:int4"], [["8000"]])
    assert await bank.db.value("SELECT count(*) FROM log") == 2


async def test_the_rows_are_those_of_the_last_statement_that_returns_any(bank):
    nothing = "DELETE FROM account WHERE id < 0"
    reply = await bank.write(f"{bank.add}; {nothing}")
    assert reply.rows == [["1.10"]]
    reply = await bank.write(f"{bank.add}; {nothing} RETURNING id")
    assert (reply.header, reply.rows) == (["id:int4"], [])


async def test_a_long_script_names_the_statement_that_fails(bank):
    script = "".join(f"UPDATE account SET balance = 1 / ({n} - 230) WHERE id = {n};\n" for n in range(1, 251))
    reply = await bank.write(script)
    assert reply.code == "invalid_value"
    assert "line 230," in reply.text
    assert await bank.untouched()
