import pytest

from sql_helper.errors import Error
from sql_helper.sql.parameters import parse
from sql_helper.sql.splice import with_literals


@pytest.mark.parametrize(
    ("sql", "texts"),
    [
        ("/* a; */ SELECT ';' ;; -- b", ["SELECT ';'"]),
        ("\ufeffSELECT 1;\r\n", ["SELECT 1"]),
        ("```sql\nSELECT 1;\n```\n", ["SELECT 1"]),
        ("SELECT '```'", ["SELECT '```'"]),
        ("DO $$BEGIN a; END$$; b", ["DO $$BEGIN a; END$$", "b"]),
        ("CREATE RULE r DO (a; b); c", ["CREATE RULE r DO (a; b)", "c"]),
        (
            "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 2; END; b",
            ["CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN a THEN 1 END; SELECT 2; END", "b"],
        ),
    ],
)
def test_statements_end_where_postgres_ends_them(sql, texts):
    assert [statement.text for statement in parse(sql)] == texts


def test_a_place_is_in_the_callers_text_and_shows_no_value():
    [statement] = parse("SELECT $1,\n $1, oops", ["a long\nsecret"])
    spliced = with_literals(statement)
    assert statement.place(spliced.original_position(spliced.text.index("oops"))) == "line 2, column 6: $1, ▶oops"
    assert statement.place(spliced.original_position(spliced.text.index("secret"))) == "line 1, column 8: SELECT ▶$1,"


@pytest.mark.parametrize(
    ("sql", "params", "said"),
    [
        ("SELECT $2", ["a"], r"uses \$2"),
        ("SELECT $0", [], r"uses \$0"),
        ("SELECT '$1'", ["a"], r"does not use \$1"),
        ("SELECT $1", ["a\0"], "NUL"),
        ("SELECT " + "$1," * 100, ["x" * 100_000], "too_large"),
    ],
    ids=range(5),
)
def test_parameters_must_match(sql, params, said):
    with pytest.raises(Error, match=said):
        with_literals(parse(sql, params)[0])
