"""Reads what follows CREATE and its noun."""

from sql_helper.sql import commands
from sql_helper.sql.commands import Like, Signature, TableDefinition, TableReference
from sql_helper.sql.definitions import (
    TypeName,
    read_bound,
    read_column,
    read_constraint,
    read_keys,
    read_names,
    read_type,
    starts_a_constraint,
)
from sql_helper.sql.expressions import Expression
from sql_helper.sql.reader import QualifiedName, Reader
from sql_helper.sql.tokens import at, string_value


def read_table(reader: Reader) -> TableReference:
    """Reads `name`, `name *`, `ONLY name` or `ONLY (name)`."""
    only = reader.accept("only")
    name = (reader.brackets() or reader).name()
    reader.accept("*")
    return TableReference(name, only)


def read_table_definition(reader: Reader) -> TableDefinition:
    """What follows the table's name."""
    parent = reader.name() if reader.accept("partition", "of") else ()
    of_type = reader.name() if reader.accept("of") else ()
    columns, constraints, likes = [], [], []
    for item in reader.brackets().items():
        if item.accept("like"):
            likes.append(Like(item.name(), _includes(item, "indexes"), _includes(item, "constraints")))
        elif starts_a_constraint(item):
            constraints.append(read_constraint(item))
        else:
            columns.append(read_column(item))
    parents, bound = [], None
    if parent:
        parents, bound = [parent], read_bound(reader)
    if reader.accept("inherits"):
        parents = [item.name() for item in reader.brackets().items()]
    key = None
    if reader.skip_past("partition"):
        reader.until("(")
        key = read_keys(reader.brackets())
    return TableDefinition(tuple(columns), tuple(constraints), tuple(likes), tuple(parents), bound, key, of_type)


def _includes(like: Reader, what: str) -> bool:
    return (like.has("including", what) or like.has("including", "all")) and not like.has("excluding", what)


def read_index(reader: Reader, *, is_unique: bool) -> commands.CreateIndex:
    concurrently = reader.accept("concurrently")
    if_not_exists = reader.accept("if", "not", "exists")
    name = reader.until("on").word() or None
    reader.accept("on")
    table = read_table(reader)
    text = reader.text
    method = reader.word() if reader.accept("using") else "btree"
    keys = read_keys(reader.brackets())
    included = read_names(reader.brackets()) if reader.accept("include") else ()
    reader.skip_past("where")
    condition = Expression(reader)
    return commands.CreateIndex(
        table, concurrently, name, if_not_exists, is_unique, keys, included, condition, text, method
    )


def read_on_table(reader: Reader, noun: str, *, or_replace: bool) -> commands.CreateOnTable:
    name = reader.word()
    text = Expression(reader)
    events = reader.until("to" if noun == "rule" else "on")
    reader.word()
    is_of_columns = events.skip_past("update") and events.accept("of")
    columns = read_names(events.until("or")) if is_of_columns else ()
    table = read_table(reader).name
    is_for_each_row = reader.has("each", "row") or reader.has("for", "row")
    function: QualifiedName = ()
    if noun == "trigger" and reader.skip_past("execute"):
        reader.word()
        function = reader.name()
    return commands.CreateOnTable(noun, table, name, or_replace, text, is_for_each_row, function, columns)


def read_routine(reader: Reader, languages: tuple[str, ...], *, or_replace: bool) -> commands.CreateRoutine:
    signature = read_signature(reader)
    text = Expression(reader)
    options = reader.until("return", "atomic")
    volatility = next((word for word in ("immutable", "stable") if options.has(word)), "volatile")
    body = None
    if options.skip_past("as"):
        body = string_value(at(options.rest, 0)) or ""
    return commands.CreateRoutine(languages, signature, or_replace, volatility, body, text)


def read_signature(reader: Reader) -> Signature:
    name = reader.name()
    if reader.key != "(":
        return Signature(name, None)
    arguments = [item.until("default", "=") for item in reader.brackets().items()]
    return Signature(name, tuple(_argument_type(argument) for argument in arguments if not argument.has("out")))


def _argument_type(argument: Reader) -> TypeName:
    argument.accept_any("in", "inout", "variadic")
    unnamed = Reader(argument.script, argument.rest)
    type_name = read_type(unnamed)
    if not unnamed:
        return type_name
    argument.word()
    argument.accept_any("in", "inout", "variadic")
    return read_type(argument)
