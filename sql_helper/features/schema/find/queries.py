"""The looks of a search. Each gives a column's number, a value, and how many rows have it."""

from sql_helper.features.schema.find.targets import Form, Target
from sql_helper.features.schema.find.wanted import Wanted
from sql_helper.sql import quote
from sql_helper.sql.reads import Read, as_read
from sql_helper.sql.splice import with_values_bound

LONGEST_VALUE = 20_000
_FOR_EACH_COLUMN = 12
# A typo is sought only in what is about as short as a name.
_LONGEST_WITH_A_TYPO = 100
_MOST_COUNTED = 1000


def scan(target: Target, wanted: Wanted, most_rows: int) -> Read:
    """Of its first rows. A last row, with no column's number, has how many it has beyond them: 0 or 1."""
    pairs = [
        f"({number}, {_if_it_may_match(quote.identifier(name), form, wanted)})"
        for number, (name, form) in enumerate(target.columns.items())
    ]
    whole, part = quote.literal(wanted.whole_pattern), quote.literal(wanted.pattern)
    exact, longer_by = quote.literal(wanted.text), f"abs(length(value) - {len(wanted.text)})"
    order = f"value <> {exact}, value !~ {whole}, value !~ {part}, {longer_by}, count(*) DESC"
    first_rows = f"SELECT {quote.identifiers(target.columns)} FROM {target.relation} LIMIT {most_rows}"
    return _read(f"""
        SELECT number, substr(value, 1, {LONGEST_VALUE}), n FROM (
          SELECT number, value, count(*) AS n, row_number() OVER (PARTITION BY number ORDER BY {order}) AS place
          FROM ({first_rows}) AS q, LATERAL (VALUES {", ".join(pairs)}) AS cells (number, value)
          WHERE value IS NOT NULL GROUP BY 1, 2
        ) AS found WHERE place <= {_FOR_EACH_COLUMN}
        UNION ALL
        SELECT NULL, NULL, count(*) FROM (SELECT FROM {target.relation} OFFSET {most_rows} LIMIT 1) AS rest
    """)


def probe(target: Target, wanted: Wanted) -> Read:
    """Of its indexes, for the value as it is and in other cases."""
    selects = []
    for number, (name, form) in enumerate(target.columns.items()):
        column = quote.identifier(name)
        if name in target.indexed_in_lower_case:
            test = f"lower({column}) = {quote.literal(wanted.text.lower())}"
        elif name in target.indexed:
            test = _is_equal(column, form, wanted) or f"{column} IN ({', '.join(map(quote.literal, wanted.variants))})"
        else:
            continue
        rows = f"SELECT {column}::text AS value FROM {target.relation} WHERE {test} LIMIT {_MOST_COUNTED}"
        selects.append(f"SELECT {number}, value, count(*) FROM ({rows}) AS q GROUP BY 2")
    return _read(" UNION ALL ".join(selects))


def _is_equal(column: str, form: Form, wanted: Wanted) -> str | None:
    if form is Form.NUMBER:
        return f"{column} = {quote.literal(wanted.number or '')}::bigint"
    return f"{column} = {quote.literal(wanted.uuid or '')}" if form is Form.UUID else None


def _if_it_may_match(column: str, form: Form, wanted: Wanted) -> str:
    # Regular expressions refuse some collations.
    text = f'{f"to_json({column})" if form is Form.ARRAY else column}::text COLLATE "C"'
    test = _is_equal(column, form, wanted)
    if not test and form in (Form.TEXT, Form.OTHER):
        test = f"{text} ~ {quote.literal(wanted.loose_pattern)}"
        if wanted.may_have_typos:
            test += f" AND (length({text}) <= {_LONGEST_WITH_A_TYPO} OR {text} ~ {quote.literal(wanted.pattern)})"
    return f"CASE WHEN {test or f'{text} ~ {quote.literal(wanted.pattern)}'} THEN {text} END"


def _read(sql: str) -> Read:
    return as_read(with_values_bound(sql))
