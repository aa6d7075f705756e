"""Confines an UPDATE or a DELETE to a range of its table, and tells what else the statement depends on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from sql_helper.sql import quote
from sql_helper.sql.clauses import Clauses, clauses_of
from sql_helper.sql.mentions import names_among
from sql_helper.sql.outline import QUERIES
from sql_helper.sql.splice import Edit, splice
from sql_helper.sql.tokens import Token, after_group, at, is_label, tokenize
from sql_helper.sql.uses import Use, scan

_TIME_FUNCTIONS = "now", "transaction_timestamp", "statement_timestamp"
_TYPES_OF_TIME_WORDS = {
    "current_timestamp": "timestamptz",
    "current_date": "date",
    "current_time": "timetz",
    "localtimestamp": "timestamp",
    "localtime": "time",
}


def confined(clauses: Clauses, condition: str) -> str:
    if not clauses.where:
        return f"{clauses.statement.text} WHERE {condition}"
    start, end = clauses.where[0].start, clauses.where[-1].end
    return splice(clauses.statement, [Edit(start, start, "("), Edit(end, end, f") AND {condition}")]).text


def as_if_at(clauses: Clauses, time: str) -> Clauses:
    """With that time wherever it asks for the present one, which for one statement does not move."""
    statement = clauses.statement
    edits = _edits_of_times(statement.tokens, f"CAST({quote.literal(time)} AS pg_catalog.timestamptz)")
    edited = replace(splice(statement, edits).as_statement(), params=statement.params)
    return clauses_of(edited) or clauses


def uses_besides_its_table(clauses: Clauses, policies: Sequence[str]) -> frozenset[Use]:
    """`policies` are the conditions that row security adds."""
    uses = scan(clauses.with_clause) | scan(clauses.body)
    for condition in policies:
        uses |= scan(tokenize(f"SELECT {condition}"))
    return uses


def names_in_subqueries(clauses: Clauses) -> set[str]:
    """Those in the parts that one statement may work out just once, for all its rows."""
    names = names_among([*clauses.with_clause, *clauses.other_tables])
    for start, end in _subqueries(clauses.body):
        names |= names_among(clauses.body[start:end])
    return names


def looks_for_childless_rows(clauses: Clauses) -> bool:
    """Whether it has subqueries, and each is a NOT EXISTS with one condition or a NOT IN with none."""
    body = clauses.body
    subqueries = list(_subqueries(body))
    if clauses.with_clause or clauses.other_tables or not subqueries:
        return False
    for start, end in subqueries:
        is_negated = at(body, start - 2).key == "not" and at(body, start - 1).key in ("exists", "in")
        conditions = sum(token.key in ("where", "and", "or", "join") for token in body[start:end])
        most_conditions = 1 if at(body, start - 1).key == "exists" else 0
        if not is_negated or conditions > most_conditions:
            return False
    return True


def _subqueries(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """Where each outermost one starts and ends, with its brackets."""
    place = 0
    while place < len(tokens):
        if tokens[place].key == "(" and at(tokens, place + 1).key in (*QUERIES, "with"):
            end = after_group(tokens, place)
            yield place, end
            place = end
        else:
            place += 1


def _edits_of_times(tokens: Sequence[Token], time: str) -> Iterator[Edit]:
    for place, token in enumerate(tokens):
        coming = [each.key for each in tokens[place + 1 : place + 4]]
        is_qualified = at(tokens, place - 1).key == "."
        if token.key in _TIME_FUNCTIONS and coming[:2] == ["(", ")"]:
            if not is_qualified:
                yield Edit(token.start, tokens[place + 2].end, time)
            elif at(tokens, place - 2).value == "pg_catalog":
                yield Edit(tokens[place - 2].start, tokens[place + 2].end, time)
        elif token.key in _TYPES_OF_TIME_WORDS and not is_label(tokens, place):
            has_precision = coming[::2] == ["(", ")"]
            precision = f"({tokens[place + 2].value})" if has_precision else ""
            end = tokens[place + 3].end if has_precision else token.end
            yield Edit(token.start, end, f"CAST({time} AS pg_catalog.{_TYPES_OF_TIME_WORDS[token.key]}{precision})")
