"""Adds the fix to an error about a name that does not exist."""

import re
from collections.abc import Collection, Mapping, Sequence

from sql_helper.catalog.model import Relation
from sql_helper.catalog.names import about_another_database, near_relations
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql import mentions, quote
from sql_helper.sql.classify import classify
from sql_helper.sql.commands import Select
from sql_helper.sql.lists import ListValue
from sql_helper.sql.mentions import NameInText
from sql_helper.sql.statement import Statement
from sql_helper.text.near import nearest, offer

_MOST_LISTED = 40
_QUOTES_MATTER = " Keep the double quotes: without them PostgreSQL reads a name in lower case."
# Models bring these along from other databases.
_ELSEWHERE = {
    **dict.fromkeys(["ifnull", "isnull", "nvl"], "coalesce(a, b)"),
    **dict.fromkeys(["date_format", "strftime"], "to_char(value, 'YYYY-MM-DD')"),
    **dict.fromkeys(["group_concat", "listagg"], "string_agg(value, ', ')"),
    **dict.fromkeys(["datediff", "date_diff", "timestampdiff"], "later - earlier"),
    **dict.fromkeys(["dateadd", "date_add"], "value + interval '1 day'"),
    **dict.fromkeys(["getdate", "sysdate", "curdate"], "now() or current_date"),
    **dict.fromkeys(["if", "iif", "iff"], "CASE WHEN … THEN … ELSE … END"),
    **{part: f"extract({part} FROM value)" for part in ("year", "month", "day", "hour")},
    "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY value)",
    "len": "length(value)",
}


def can_help(error: Error) -> bool:
    about_a_name = Code.UNKNOWN_SCHEMA, Code.UNKNOWN_TABLE, Code.UNKNOWN_COLUMN, Code.UNKNOWN_FUNCTION
    about_a_label = error.sqlstate == SqlState.INVALID_TEXT_REPRESENTATION and "enum" in error.message.lower()
    return error.code in about_a_name or error.code is Code.PERMISSION_DENIED or about_a_label


def add_advice(error: Error, statement: Statement, snapshot: Snapshot, other_databases: Collection[str] = ()) -> None:
    if any(isinstance(value, ListValue) for value in statement.params) and "[]" in error.message and error.next_step:
        return  # the name is right, and the list is out of place
    advice = _advice(error, statement, snapshot, other_databases)
    if advice:
        error.next_step = advice
        # PostgreSQL's own guess ignores grants and quoting, and ours covers it.
        if "Perhaps" in (error.hint or "") or error.code is Code.UNKNOWN_FUNCTION:
            error.hint = None


def _advice(error: Error, statement: Statement, snapshot: Snapshot, other_databases: Collection[str]) -> str | None:
    quoted = re.findall(r'"(.*?)"', error.message)
    if error.code is Code.PERMISSION_DENIED:
        return _readable_columns(error, statement, snapshot)
    if error.code is Code.INVALID_VALUE:
        return _enum_label(error.message, quoted[-1] if quoted else "", snapshot)
    # The name is found by the error's position, which is the same in any language, or failing that in its message.
    if error.position is not None:
        name = mentions.name_at(statement, error.position)
    else:
        name = NameInText(tuple(quoted[0].split(".")) if quoted else ())
    if not name.parts:
        return None
    if error.code is Code.UNKNOWN_COLUMN:
        return _column(name, statement, snapshot, may_qualify=error.position is not None)
    if error.code is Code.UNKNOWN_FUNCTION or (error.code is Code.UNKNOWN_SCHEMA and name.is_called):
        return _function(name.parts[-1], snapshot)
    if error.code is Code.UNKNOWN_SCHEMA:
        return offer(map(quote.identifier, nearest(name.parts[0], snapshot.schemas)))
    is_about_an_alias = "FROM" in error.message.split('"')[0]
    if is_about_an_alias:
        return None
    return about_another_database(snapshot, name.parts, other_databases) or _table(name.parts, snapshot)


def _readable_columns(error: Error, statement: Statement, snapshot: Snapshot) -> str | None:
    if isinstance(classify(statement), Select):
        for table in _tables_used(statement, snapshot).values():
            if error.message.endswith(f" {table.name}"):
                return f"Of {table}, this role may read: {quote.identifiers(column.name for column in table.columns)}."
    return None


def _table(parts: Sequence[str], snapshot: Snapshot) -> str:
    near = near_relations(snapshot, parts[-1])
    advice = offer(near) or "Find it with search_schema."
    if near and near[0].name != parts[-1] and near[0].name.lower() == parts[-1]:
        return advice + _QUOTES_MATTER
    if near and near[0].name == parts[-1] and len(parts) == 1:
        return advice + " Its schema is not on the search path, so it must be written."
    return advice


def _tables_used(statement: Statement, snapshot: Snapshot) -> dict[str, Relation]:
    """By the name that the statement knows each by."""
    used = {}
    for name, alias in mentions.tables(statement):
        relation = snapshot.named(name)
        if relation:
            used[alias or relation.name] = relation
    return used


def _column(wrong: NameInText, statement: Statement, snapshot: Snapshot, *, may_qualify: bool) -> str | None:
    *qualifiers, name = wrong.parts
    if mentions.takes_user_for_a_table(statement):
        return f"Unquoted, USER is the name of the current role, not a table. {_table(['user'], snapshot)}"
    used = _tables_used(statement, snapshot)
    near_labels = nearest(name, sorted(mentions.labels(statement) - {name, *used}))
    if near_labels:
        return offer(map(quote.identifier, near_labels))
    asked = {alias: table for alias, table in used.items() if not qualifiers or alias == qualifiers[-1]}
    exact_elsewhere = [(alias, name) for alias, table in used.items() if alias not in asked and table.column(name)]
    found = exact_elsewhere or _near_columns(name, asked) or _near_columns(name, used)
    if not found:
        return _where_columns_are(wrong, asked, snapshot)
    best_alias, best_name = found[0]
    if best_name == name and not qualifiers:
        return f"{used[best_alias]} has this column, but is not in scope at this place."
    if may_qualify and len(used) > 1:
        advice = offer(quote.qualified(alias, column) for alias, column in found)
    else:
        advice = offer(quote.identifier(column) for _, column in found)
    differs_only_in_case = best_name != name and best_name.lower() == name
    return advice + _QUOTES_MATTER if differs_only_in_case else advice


def _near_columns(name: str, tables: Mapping[str, Relation]) -> list[tuple[str, str]]:
    """Each is an alias and a column's name."""
    columns = [(alias, column.name) for alias, table in tables.items() for column in table.columns]
    return nearest(name, columns, lambda found: found[1])


def _where_columns_are(wrong: NameInText, asked: Mapping[str, Relation], snapshot: Snapshot) -> str:
    name = wrong.parts[-1]
    sentences = []
    if wrong.is_quoted and len(wrong.parts) == 1:
        sentences.append("Double quotes make a name; text takes single quotes.")
    for table in list(dict.fromkeys(asked.values()))[:4]:
        sentences.append(f"{table} has: {_listed([quote.identifier(column.name) for column in table.columns])}.")
    holders = [str(table) for table in snapshot.listed if table.column(name)][:5]
    if holders:
        sentences.append(f"{quote.identifier(name)} is a column of {', '.join(holders)}.")
    return " ".join(sentences)


def _listed(names: Sequence[str]) -> str:
    more = ["…"] if len(names) > _MOST_LISTED else []
    return ", ".join([*names[:_MOST_LISTED], *more])


def _function(name: str, snapshot: Snapshot) -> str | None:
    same = [function for function in snapshot.functions if function.name.lower() == name.lower()]
    if name in _ELSEWHERE and all(function.internal for function in same):
        return f"In PostgreSQL, write {_ELSEWHERE[name]}."
    if same:
        return "Call it as one of these, with casts if needed: " + ", ".join(map(str, same[:12]))
    one_of_each = {(function.schema, function.name): function for function in snapshot.functions}
    own_first = sorted(one_of_each.values(), key=lambda function: function.internal)
    near = nearest(name, own_first, lambda function: function.name)
    return offer(function._replace(arguments="…") for function in near)


def _enum_label(message: str, value: str, snapshot: Snapshot) -> str | None:
    for enum, labels in snapshot.enums.items():
        if f" {enum}:" in message:
            question = offer(map(quote.shown, nearest(value, labels)))
            return f"{question} {enum} has: {_listed(list(map(quote.shown, labels)))}".strip()
    return None
