"""The looks of a search. Each gives a column's number, a value, and how many rows have it."""

from sql_helper.features.schema.find.targets import CellForm, SearchTarget
from sql_helper.features.schema.find.wanted import Wanted
from sql_helper.sql import quote
from sql_helper.sql.reads import Read, own_read

_LONGEST_VALUE = 20_000
_FOR_EACH_COLUMN = 12
# A typo is sought only in what is about as short as a name.
_LONGEST_WITH_A_TYPO = 100
_MOST_COUNTED = 1000
# The parameters, in the order of `_values`. The other spellings follow them.
_EXACT, _WHOLE, _PART, _LOOSE, _NUMBER, _UUID, _LOWER_CASE = (f"${number}" for number in range(1, 8))
_FIRST_VARIANT = 8


def scan(target: SearchTarget, wanted: Wanted, most_rows: int) -> Read:
    """Of its first rows. A last row, with no column's number, tells whether it has more."""
    # The columns take our names, as theirs could be any of those below.
    aliases = [f"c{number}" for number in range(len(target.columns))]
    cells = [
        f"({number}, {_if_it_may_match(aliases[number], form, wanted)})"
        for number, form in enumerate(target.columns.values())
    ]
    order = f"value !~ {_EXACT}, value !~ {_WHOLE}, value !~ {_PART}, abs(length(value) - {len(wanted.text)})"
    first_rows = f"SELECT {quote.identifiers(target.columns)} FROM {target.relation} LIMIT {most_rows}"
    sql = f"""
        SELECT number, substr(value, 1, {_LONGEST_VALUE}), n FROM (
          SELECT number, value, count(*) AS n, row_number() OVER (PARTITION BY number ORDER BY {order}) AS place
          FROM ({first_rows}) AS q ({", ".join(aliases)}), LATERAL (VALUES {", ".join(cells)}) AS cells (number, value)
          WHERE value IS NOT NULL GROUP BY 1, 2
        ) AS found WHERE place <= {_FOR_EACH_COLUMN}
        UNION ALL
        SELECT NULL, NULL, count(*) FROM (SELECT FROM {target.relation} OFFSET {most_rows} LIMIT 1) AS rest
    """
    return own_read(sql, _values(wanted))


def probe(target: SearchTarget, wanted: Wanted) -> Read:
    """Of its indexes, for the value as it is and in other cases."""
    variants = ", ".join(f"${number}" for number, _ in enumerate(wanted.variants, _FIRST_VARIANT))
    selects = []
    for number, (name, form) in enumerate(target.columns.items()):
        column = quote.identifier(name)
        if name in target.indexed_in_lower_case:
            test = f"lower({column}) = {_LOWER_CASE}"
        elif name in target.indexed:
            test = _is_equal(column, form) or f"{column} IN ({variants})"
        else:
            continue
        rows = f"SELECT {column}::text AS value FROM {target.relation} WHERE {test} LIMIT {_MOST_COUNTED}"
        selects.append(f"SELECT {number}, value, count(*) FROM ({rows}) AS q GROUP BY 2")
    return own_read(" UNION ALL ".join(selects), _values(wanted))


def _values(wanted: Wanted) -> list[str | None]:
    patterns = wanted.exact_pattern, wanted.whole_pattern, wanted.pattern, wanted.loose_pattern
    return [*patterns, wanted.number, wanted.uuid, wanted.text.lower(), *wanted.variants]


def _is_equal(column: str, form: CellForm) -> str | None:
    return {CellForm.NUMBER: f"{column} = {_NUMBER}::bigint", CellForm.UUID: f"{column} = {_UUID}"}.get(form)


def _if_it_may_match(column: str, form: CellForm, wanted: Wanted) -> str:
    value = f"to_json({column})" if form is CellForm.ARRAY else column
    # Regular expressions refuse some collations.
    text = f'{value}::text COLLATE "C"'
    if form in (CellForm.JSON, CellForm.ARRAY):
        test = f"{text} ~ {_PART}"
    elif wanted.may_have_typos:
        test = f"{text} ~ {_LOOSE} AND (length({text}) <= {_LONGEST_WITH_A_TYPO} OR {text} ~ {_PART})"
    else:
        test = f"{text} ~ {_LOOSE}"
    return f"CASE WHEN {_is_equal(column, form) or test} THEN {text} END"
