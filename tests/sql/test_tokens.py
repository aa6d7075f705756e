import random

import pytest
from pglast.parser import ParseError, scan

from sql_helper.errors import Error
from sql_helper.sql import keywords
from sql_helper.sql.tokens import tokenize

# Chosen to meet at the places where a lexer can lose track of a string, a comment or a name.
PIECES = [
    *"'''\"\"\\\\$$--/*/**/;;(),.[]:+-*<>=|!@#%?~^&`",
    *["E'", "e'", "b'", "x'", "N'", "''", "\\'", "$$", "$a$", "$A$", "$é$", "$_1$", "$1", "--", "/*", "*/", "::", ":="],
    *[" ", " ", "\n", "\r", "\t", "\f", "\u00a0", "'\n'", "' --c\n'", "'x'", '"q"', "/* c */", "||", "!=", ".."],
    *["a", "e", "E", "u", "f(", "select", "é", "界", "😀", "_", "1 ", "2.5 ", " .5 ", "1e3 "],
]


def reference_starts(sql):
    """Where PostgreSQL's own scanner starts each token."""
    # Its wrapper can misplace offsets after wide characters, which the scanner takes for letters like any other.
    narrow = "".join(char if char.isascii() else "z" for char in sql)
    return [token.start for token in scan(narrow) if not token.name.endswith("_COMMENT")]


@pytest.mark.parametrize("seed", range(4))
def test_tokens_start_where_postgres_starts_them(seed):
    generator, compared = random.Random(seed), 0
    for _ in range(8000):
        sql = "".join(generator.choices(PIECES, k=generator.randint(1, 14)))
        try:
            wanted = reference_starts(sql)
        except ParseError:
            continue  # PostgreSQL refuses it, so nothing can run
        # PostgreSQL splits N'…' in two, which hides nothing.
        wanted = [i for i in wanted if not (sql[i] == "'" and i - 1 in wanted and sql[i - 1] == "N")]
        assert [token.start for token in tokenize(sql)] == wanted, repr(sql)
        compared += 1
    assert compared > 1500


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("NextVal", "nextval"),
        ("ÄB", "Äb"),
        ('"a""B"', 'a"B'),
        (r'U&"l\006Fck"', "lock"),
        (r'u&"\+01F600\D83D\DE00\\"', "😀😀\\"),
        ("U&\"l!006Fck!!\" /* c */ UESCAPE '!'", "lock!"),
        ('U&"l!006Fck" UESCAPE $$!$$', "lock"),
    ],
)
def test_a_name_is_decoded_as_postgres_would(written, name):
    assert [token.value for token in tokenize(written)] == [name]


@pytest.mark.parametrize(
    "sql", ["'a", r"E'a\'", '"a', "$x$ a $y$", "/* /* */", r'U&"\D83D"', "U&\"a\" UESCAPE E'\\041'"]
)
def test_what_cannot_be_read_is_an_error(sql):
    with pytest.raises(Error, match="syntax_error"):
        tokenize(sql)


async def test_key_words_agree_with_the_server(db):
    categories = dict(await db.rows("SELECT word, catcode::text FROM pg_get_keywords()"))
    assert {categories[word] for word in keywords.RESERVED} == {"R"}
    assert {categories[word] for word in keywords.NOT_RELATIONS} == {"T"}
    assert {word for word, category in categories.items() if category != "U"} <= keywords.NEED_QUOTES
