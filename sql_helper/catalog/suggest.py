"""Adds the fix to an error about a name that does not exist."""

import re
from collections.abc import Sequence

from sql_helper.catalog.model import Relation
from sql_helper.catalog.names import near_relations, nearest, offer
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error
from sql_helper.sql import quote
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, dotted_name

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
    names = Code.UNKNOWN_SCHEMA, Code.UNKNOWN_TABLE, Code.UNKNOWN_COLUMN, Code.UNKNOWN_FUNCTION
    return (
        error.code in names
        or error.sqlstate == "42501"
        or (error.sqlstate == "22P02" and "enum" in error.message.lower())
    )


def next_step(error: Error, statement: Statement, snapshot: Snapshot) -> str | None:
    tokens = statement.tokens
    # The place is the same in any language; the message is for errors that have none.
    start = tokens[0].start + (error.position if error.position is not None else -1)
    index = next((i for i, token in enumerate(tokens) if token.start == start), len(tokens))
    quoted = re.findall(r'"(.*?)"', error.message)
    parts, end = dotted_name(tokens, index)
    if error.code is Code.PERMISSION_DENIED:
        tables = (r for r in _tables_used(tokens, snapshot).values() if error.message.endswith(f" {r.name}"))
        readable = (f"Of {r}, this role may read: {quote.identifiers(c.name for c in r.columns)}." for r in tables)
        return next(readable, None) if tokens[0].key in ("select", "with", "table") else None
    if error.code is Code.INVALID_VALUE:
        return _enum_label(error.message, quoted[-1] if quoted else "", snapshot)
    if not (parts := parts or (quoted[0].split(".") if quoted and error.position is None else [])):
        return None
    if error.code is Code.UNKNOWN_COLUMN:
        if any(token.key == "user" and at(tokens, i - 1).key in ("from", "join") for i, token in enumerate(tokens)):
            return f"Unquoted, USER is the name of the current role, not a table. {_table(['user'], snapshot)}"
        labels = [
            t.value
            for i, t in enumerate(tokens)
            if t.is_name and at(tokens, i - 1).key == "as" and t.value != parts[-1]
        ]
        used = _tables_used(tokens, snapshot)
        if near := nearest(parts[-1], set(labels) - set(used), str):
            return offer(map(quote.identifier, near))
        return _column(parts, at(tokens, index), used, snapshot, qualify=error.position is not None)
    if error.code is Code.UNKNOWN_FUNCTION or (at(tokens, end).key == "(" and error.code is Code.UNKNOWN_SCHEMA):
        return _function(parts[-1], snapshot)
    if error.code is Code.UNKNOWN_SCHEMA:
        return offer(map(quote.identifier, nearest(parts[0], snapshot.schemas, str)))
    return None if "FROM" in error.message.split('"')[0] else _table(parts, snapshot)


def _table(parts: Sequence[str], snapshot: Snapshot) -> str:
    near = near_relations(snapshot, parts[-1])
    advice = offer(near) or "Find it with search_schema."
    if near and near[0].name != parts[-1] and near[0].name.lower() == parts[-1]:
        return advice + _QUOTES_MATTER
    if near and near[0].name == parts[-1] and len(parts) == 1:
        return advice + " Its schema is not on the search path, so it must be written."
    return advice


def _tables_used(tokens: Sequence[Token], snapshot: Snapshot) -> dict[str, Relation]:
    """By the name that the statement knows each by."""
    used = {}
    for index, token in enumerate(tokens):
        if token.is_name and at(tokens, index - 1).key in ("from", "join", ",", "(", "update", "into", "only", "using"):
            parts, end = dotted_name(tokens, index)
            if relation := snapshot.named(parts):
                alias = at(tokens, end + (at(tokens, end).key == "as"))
                is_alias = alias.kind == "quoted" or (alias.is_name and quote.identifier(alias.value) == alias.value)
                used[alias.value if is_alias and alias.key != "set" else relation.name] = relation
    return used


def _column(
    parts: Sequence[str], token: Token, used: dict[str, Relation], snapshot: Snapshot, *, qualify: bool
) -> str | None:
    name = parts[-1]

    def near(tables: dict[str, Relation]) -> list[tuple[str, str]]:
        columns = [(alias, column.name) for alias, relation in tables.items() for column in relation.columns]
        return nearest(name, columns, lambda found: found[1])

    asked = {alias: relation for alias, relation in used.items() if parts[-2:-1] in ([], [alias])}
    exact_elsewhere = [
        (alias, name) for alias, relation in used.items() if alias not in asked and relation.column(name)
    ]
    if found := exact_elsewhere or near(asked) or near(used):
        if found[0][1] == name and len(parts) == 1:
            return f"{used[found[0][0]]} has this column, but is not in scope at this place."
        advice = offer(
            quote.qualified(*pair) if qualify and used.keys() - {pair[0]} else quote.identifier(pair[1])
            for pair in found
        )
        return f"{advice}{_QUOTES_MATTER if found[0][1] != name == found[0][1].lower() else ''}"
    advice = "Double quotes make a name; text takes single quotes. " if token.kind == "quoted" and not parts[1:] else ""
    for relation in list(dict.fromkeys(asked.values()))[:4]:
        names = [quote.identifier(column.name) for column in relation.columns]
        advice += f"{relation} has: {', '.join(names[:40])}{', …' if names[40:] else ''}. "
    if holders := [str(relation) for relation in snapshot.listed if relation.column(name)][:5]:
        advice += f"{quote.identifier(name)} is a column of {', '.join(holders)}."
    return advice.strip() or None


def _function(name: str, snapshot: Snapshot) -> str | None:
    same = [function for function in snapshot.functions if function.name.lower() == name.lower()]
    if name in _ELSEWHERE and not any(not function.internal for function in same):
        return f"In PostgreSQL, write {_ELSEWHERE[name]}."
    if same:
        return "Call it as one of these, with casts if needed: " + ", ".join(map(str, same[:12]))
    one_of_each = {(function.schema, function.name): function for function in snapshot.functions}
    near = nearest(name, sorted(one_of_each.values(), key=lambda f: f.internal), lambda function: function.name)
    return offer(function._replace(arguments="…") for function in near)


def _enum_label(message: str, value: str, snapshot: Snapshot) -> str | None:
    for enum, labels in snapshot.enums.items():
        if f" {enum}:" in message:
            listed = ", ".join(map(quote.shown, labels[:40])) + (", …" if labels[40:] else "")
            return f"{offer(map(quote.shown, nearest(value, labels, str))) or ''} {enum} has: {listed}".strip()
    return None
