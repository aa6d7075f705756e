"""Makes a statement fit to be planned when its placeholders have no values.

pg_stat_statements writes `$n` for every constant, even where SQL takes no parameter, and does not keep the types.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sql_helper.errors import Error, SqlState
from sql_helper.sql.binding import Binding, bind
from sql_helper.sql.keywords import words
from sql_helper.sql.parameters import placeholders
from sql_helper.sql.splice import Edit, Spliced, splice
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, find, tokenize

_MOST_PLACEHOLDERS = 65_535
# An unknown LIMIT would be planned as a tenth of the rows, which hardly any is.
_USUAL_AFTER = {"limit": "10", "first": "10", "next": "10", "offset": "0"}
_USUAL_FIRST_ARGUMENT = {"extract": "year", "date_part": "'year'", "date_trunc": "'day'"}
_UNITS = words("year month day hour minute second")
_WORDS_OF_TYPES = {
    ("timestamp", "with", "time", "zone"): "timestamptz",
    ("timestamp", "without", "time", "zone"): "timestamp",
    ("double", "precision"): "float8",
}
_CLASHES = SqlState.UNDEFINED_FUNCTION, SqlState.AMBIGUOUS_FUNCTION, SqlState.DATATYPE_MISMATCH
_GUESSES = "int4", "interval", "text"
_ARITHMETIC = "+", "-", "*", "/", "%"
_AFTER_AN_OPERAND = ")", ",", *words("""
    and or as then when else end from where group having order limit offset fetch for union intersect except window
    returning on join inner left right full cross is
""")  # fmt: skip


def with_usual_values(statement: Statement) -> Spliced:
    """With a constant for each placeholder that must be one, or that the planner would misjudge."""
    grouped = _constants_in_keys(statement.tokens)
    edits = (_usual_value(statement.tokens, place, grouped) for _, place in placeholders(statement))
    return splice(statement, filter(None, edits))


def bind_blanks(statement: Statement) -> Binding:
    """For PostgreSQL to describe, which gives the placeholders' types."""
    most = max((number for number, _ in placeholders(statement)), default=0)
    if not 0 < most <= _MOST_PLACEHOLDERS:
        return Binding(statement)
    return bind(Statement(statement.script, statement.tokens, [""] * most))


def another_guess(binding: Binding, error: Error) -> Binding | None:
    """Another way to type the placeholders, after an error in describing `binding`. None if none would help."""
    if error.sqlstate in _CLASHES and error.position is not None:
        described = _lexed(binding.sql)
        edits = list(_next_types(described.tokens, error.position))
        if edits:
            return bind_blanks(_edited(described, edits))
    return binding.after(error)


def with_stand_ins(binding: Binding, types: Sequence[str]) -> Binding:
    """With each placeholder as a value of its type that the planner cannot see."""
    described = _lexed(binding.sql)
    edits = []
    for number, place in placeholders(described):
        token = described.tokens[place]
        # The CASE folds away. Without it, `= ANY ($1)` would become a comparison with a subquery.
        edits.append(Edit(token.start, token.end, f"(CASE WHEN true THEN (SELECT NULL::{types[number - 1]}) END)"))
    return Binding(_edited(described, edits))


def with_narrow_ranges(statement: Statement) -> Statement:
    """With BETWEEN for each `column > $n`. The planner expects that to keep few rows, and `>` a third of them."""
    tokens = statement.tokens
    edits: list[Edit] = []
    for place, token in enumerate(tokens):
        is_inside_the_last = bool(edits) and token.start < edits[-1].end
        if token.key not in ("<", "<=", ">", ">=") or not at(tokens, place - 1).is_name or is_inside_the_last:
            continue
        bound = _operand(tokens, place + 1)
        if any(each.kind == "param" for each in bound) and bound[0].key not in ("any", "all", "some", "case"):
            text = statement.script[bound[0].start : bound[-1].end]
            edits.append(Edit(token.start, bound[-1].end, f" BETWEEN ({text}) AND ({text})"))
    return _edited(statement, edits)


def _constants_in_keys(tokens: Sequence[Token]) -> dict[tuple[str, str], str]:
    """Those in GROUP BY and ORDER BY, by what leads up to each. They stay as written while their twins become `$n`."""
    constants = {}
    for start, token in enumerate(tokens):
        if token.key == "by":
            for place in range(start, find(tokens, start, "having", "limit", "offset", "union", ")")):
                if tokens[place].kind in ("string", "number"):
                    constants[_lead_up(tokens, place)] = tokens[place].value
    return constants


def _lead_up(tokens: Sequence[Token], place: int) -> tuple[str, str]:
    return at(tokens, place - 2).value, at(tokens, place - 1).value


def _usual_value(tokens: Sequence[Token], place: int, grouped: Mapping[tuple[str, str], str]) -> Edit | None:
    token, before = tokens[place], at(tokens, place - 1).key
    if _lead_up(tokens, place) in grouped:
        return Edit(token.start, token.end, f" {grouped[_lead_up(tokens, place)]}")
    if before == "interval":
        return Edit(token.start, token.end, " '1'" if at(tokens, place + 1).key in _UNITS else " '1 day'")
    if before in _USUAL_AFTER:
        return Edit(token.start, token.end, f" {_USUAL_AFTER[before]}")
    function = at(tokens, place - 2).key
    if before == "(" and function in _USUAL_FIRST_ARGUMENT:
        return Edit(token.start, token.end, _USUAL_FIRST_ARGUMENT[function])
    for spelling, name in _WORDS_OF_TYPES.items():
        start = place - len(spelling)
        if tuple(each.key for each in tokens[max(0, start) : place]) == spelling:
            return Edit(tokens[start].start, token.end, f"{name} {token.value}")
    return None


def _next_types(tokens: Sequence[Token], position: int) -> Iterator[Edit]:
    """Gives the next guess to each placeholder that may be to blame, in the call or operation at `position`."""
    start = next((place for place, token in enumerate(tokens) if token.end > position), len(tokens))
    for place in range(start, start + len(_operand(tokens, start))):
        token = tokens[place]
        if token.kind != "param":
            continue
        cast = [each.key for each in tokens[place + 1 : place + 5]]
        if cast[:3] == ["::", "pg_catalog", "."] and cast[-1] in _GUESSES[:-1]:
            guess = tokens[place + 4]
            yield Edit(guess.start, guess.end, _GUESSES[_GUESSES.index(guess.key) + 1])
        elif _has_no_context(tokens, place):
            yield Edit(token.end, token.end, f"::pg_catalog.{_GUESSES[0]}")


def _has_no_context(tokens: Sequence[Token], place: int) -> bool:
    """In `a = $1` the column gives the type. In `THEN $1`, `f($1)` and `now() - $1`, PostgreSQL may pick a wrong one."""
    before, after = at(tokens, place - 1).key, at(tokens, place + 1).key
    if after in ("::", "as"):
        return False
    return before in ("then", "else", "(", "[", ",", *_ARITHMETIC)


def _operand(tokens: Sequence[Token], start: int) -> Sequence[Token]:
    return tokens[start : find(tokens, start, *_AFTER_AN_OPERAND)]


def _edited(statement: Statement, edits: Iterable[Edit]) -> Statement:
    return splice(statement, edits).as_statement()


def _lexed(sql: str) -> Statement:
    return Statement(sql, tokenize(sql))
