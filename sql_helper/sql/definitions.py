"""The pieces that tables are defined with: types, columns, constraints, indexes' keys and partitions' bounds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from sql_helper.sql.expressions import NO_EXPRESSION, Expression
from sql_helper.sql.keywords import words
from sql_helper.sql.quote import bare_name
from sql_helper.sql.reader import QualifiedName, Reader
from sql_helper.sql.tokens import at, string_value, tokenize

# SQL's own spellings, with the names that they have in pg_type.
_SPELLINGS = {
    "national character varying": "varchar",
    "character varying": "varchar",
    "char varying": "varchar",
    "bit varying": "varbit",
    "double precision": "float8",
    "national character": "bpchar",
    "character": "bpchar",
    "char": "bpchar",
    "nchar": "bpchar",
    "smallint": "int2",
    "integer": "int4",
    "int": "int4",
    "bigint": "int8",
    "real": "float4",
    "float": "float8",
    "decimal": "numeric",
    "dec": "numeric",
    "boolean": "bool",
}
_SPELT_WORDS = [(spelling.split(), name) for spelling, name in _SPELLINGS.items()]
_SERIALS = {
    **dict.fromkeys(["smallserial", "serial2"], "int2"),
    **dict.fromkeys(["serial", "serial4"], "int4"),
    **dict.fromkeys(["bigserial", "serial8"], "int8"),
}
_ONE_LONG_BY_DEFAULT = words("character char nchar national bit")
_BITS_IN_A_REAL = 24
_INTERVAL_FIELDS = words("year month day hour minute second to")
_CONSTRAINT_STARTS = words("constraint check unique primary foreign exclude not")
_AFTER_OPERATOR_CLASS = words("asc desc nulls with without")
_COLUMN_CLAUSES = words("constraint not null default generated check unique primary references collate")


class TypeName(NamedTuple):
    name: QualifiedName
    limits: tuple[int, ...] = ()
    """Its length, or its precision and scale."""
    is_array: bool = False
    qualifier: str = ""
    """An interval's last field, or what its brackets hold other than numbers."""
    is_serial: bool = False


class Keys(NamedTuple):
    """What an index or a partitioning is on."""

    columns: tuple[str, ...] = ()
    """An empty string stands for an expression."""
    expressions: tuple[Expression, ...] = ()
    labels: tuple[str, ...] = ()
    """What PostgreSQL calls each, when it makes up a name for the index."""
    with_default_class: tuple[str, ...] = ()
    """The columns for which no operator class is named."""
    classes: tuple[str, ...] = ()
    """The operator classes that are named."""


_NO_KEYS = Keys()


@dataclass(frozen=True)
class Constraint:
    name: str | None
    kind: str
    """Its first word: check, unique, primary, foreign, exclude, or not (null)."""
    text: str
    """Without its name."""
    keys: Keys = _NO_KEYS
    condition: Expression = NO_EXPRESSION
    target: QualifiedName = ()
    target_columns: tuple[str, ...] = ()
    index: str | None = None
    """After USING INDEX."""
    index_text: str = ""
    """What CREATE UNIQUE INDEX would take after the table's name. Empty if it could not build the same."""
    method: str = "btree"
    """The kind of its index."""
    timing: str = ""
    """DEFERRABLE and the like."""
    is_valid: bool = True
    is_inherited: bool = True


@dataclass(frozen=True)
class ColumnDefinition:
    name: str
    type: TypeName
    type_text: str
    collation: str | None = None
    is_not_null: bool = False
    default: Expression = NO_EXPRESSION
    """Also the expression of a generated column."""
    generated: str = ""
    """identity, stored or virtual."""
    constraints: tuple[Constraint, ...] = ()
    bare_text: str = ""
    """All of it but those constraints."""
    not_null_name: str | None = None
    sequence: str | None = None
    """The name of an identity's sequence, if it is given one."""


class Bound(NamedTuple):
    kind: str
    """default, from, in or with."""
    values: tuple[tuple[str, ...], ...] = ()
    """Those in each pair of brackets, without their quotes."""
    texts: tuple[str, ...] = ()


def read_type(reader: Reader) -> TypeName:
    first_word = reader.key
    name = _read_type_name(reader)
    fields = []
    while name == ("interval",) and reader.key in _INTERVAL_FIELDS:
        fields.append(reader.word())
    inside = ["".join(item.text.lower().split()) for item in reader.brackets().items()]
    limits = tuple(int(item) for item in inside if item.removeprefix("-").isdecimal() and len(item) < 10)
    qualifier = fields[-1] if fields else ""
    if len(limits) < len(inside):
        qualifier = ",".join(inside)
    if reader.accept("with", "time", "zone"):
        name = (f"{''.join(name)}tz",)
    reader.accept("without", "time", "zone")
    is_array = reader.accept("array") or reader.key == "["
    while reader.accept("["):
        reader.skip_past("]")
    if first_word == "float" and limits:
        if limits[0] <= _BITS_IN_A_REAL:
            name = ("float4",)
        limits = ()
    if first_word in _ONE_LONG_BY_DEFAULT and name in (("bpchar",), ("bit",)):
        limits = limits or (1,)
    if len(name) == 1 and name[0] in _SERIALS:
        return TypeName((_SERIALS[name[0]],), is_serial=True)
    return TypeName(name, limits, is_array, qualifier)


def parse_type(text: str) -> TypeName:
    return read_type(Reader(text, tokenize(text)))


def _read_type_name(reader: Reader) -> QualifiedName:
    for spelling, name in _SPELT_WORDS:
        if reader.key == spelling[0] and reader.accept(*spelling):
            return (name,)
    return reader.name()


def read_keys(reader: Reader) -> Keys:
    columns, expressions, labels, with_default_class = [], [], [], []
    classes: list[str] = []
    for item in reader.items():
        _skip_period(item)
        start = item.rest
        name = item.name()
        if len(name) == 1 and item.key != "(":
            columns.append(name[0])
            labels.append(name[0])
        else:
            item.brackets()
            expression = Expression(Reader(item.script, start[: len(start) - len(item.rest)]))
            columns.append("")
            expressions.append(expression)
            labels.append(expression.calls[0] if expression.calls else "expr")
        if item.accept("collate"):
            item.name()
        if item and item.key not in _AFTER_OPERATOR_CLASS:
            classes += item.name()[-1:]
        elif columns[-1] and item.key != "without":  # OVERLAPS
            with_default_class.append(columns[-1])
    return Keys(tuple(columns), tuple(expressions), tuple(labels), tuple(with_default_class), tuple(classes))


def _skip_period(item: Reader) -> None:
    """The last column of a temporal foreign key follows this word."""
    if len(item.rest) == 2 and item.rest[1].is_name and item.rest[1].key not in ("asc", "desc"):
        item.accept("period")


def read_names(reader: Reader) -> tuple[str, ...]:
    return tuple(item.word() for item in reader.items())


def starts_a_constraint(reader: Reader) -> bool:
    if reader.key == "exclude":  # which may also name a column
        return at(reader.rest, 1).key in ("(", "using")
    return reader.key in _CONSTRAINT_STARTS


def read_constraint(reader: Reader) -> Constraint:
    """As a table has it, not a column."""
    name = reader.word() if reader.accept("constraint") else None
    constraint = Constraint(
        name,
        reader.key,
        reader.text,
        timing=_timing(reader),
        is_valid=not reader.has("not", "valid") and not reader.has("not", "enforced"),
        is_inherited=not reader.has("no", "inherit"),
    )
    reader.word()
    reader.accept("key")
    if constraint.kind == "check":
        return replace(constraint, condition=Expression(reader.brackets()))
    if reader.accept("null"):
        return replace(constraint, keys=_one_key(reader.word()))
    if reader.accept("using", "index"):
        return replace(constraint, index=reader.word())
    if reader.accept("using"):
        constraint = replace(constraint, method=reader.word())
    nulls, inside = reader.until("(").text, reader.brackets()
    index_text = _index_text(inside, reader, nulls)
    constraint = replace(constraint, keys=read_keys(inside))
    if reader.accept("references"):
        return replace(constraint, target=reader.name(), target_columns=read_keys(reader.brackets()).columns)
    condition = Expression(reader.brackets()) if reader.skip_past("where") else NO_EXPRESSION
    return replace(constraint, index_text=index_text, condition=condition)


def _index_text(keys: Reader, after: Reader, nulls: str) -> str:
    if keys.has("without", "overlaps"):
        return ""
    ahead = Reader(after.script, after.rest)
    include = f"INCLUDE ({ahead.brackets().text})" if ahead.accept("include") else ""
    options = f"WITH ({ahead.brackets().text})" if ahead.accept("with") else ""
    tablespace = ahead.until("deferrable", "initially", "not").text if ahead.accept("using", "index") else ""
    return " ".join(filter(None, [f"({keys.text})", include, nulls, options, tablespace]))


def _timing(reader: Reader) -> str:
    if reader.has("initially", "deferred"):
        return "DEFERRABLE INITIALLY DEFERRED"
    return "DEFERRABLE" if reader.has("deferrable") and not reader.has("not", "deferrable") else ""


def _one_key(column: str) -> Keys:
    return Keys((column,), (), (column,))


def read_column(reader: Reader) -> ColumnDefinition:
    """Also a domain, whose definition has the same clauses."""
    written_name = reader.first_text
    name = reader.word()
    reader.accept("as")
    head = reader.until(*_COLUMN_CLAUSES)
    bare = [written_name, head.text]
    type_text = head.text
    column = ColumnDefinition(name, read_type(head), type_text)
    while reader:
        label = reader.word() if reader.accept("constraint") else None
        clause = _next_clause(reader)
        if clause.key in ("check", "unique", "primary", "references"):
            constraint = _column_constraint(label, name, written_name, clause)
            column = replace(column, constraints=(*column.constraints, constraint))
        else:
            bare.append(clause.text)
            column = _with_clause(column, label, clause)
    return replace(column, bare_text=" ".join(bare))


def _next_clause(reader: Reader) -> Reader:
    tokens = reader.rest
    reader.word()
    reader.until(*_COLUMN_CLAUSES)
    while reader:
        place = len(tokens) - len(reader.rest)
        before, after = tokens[place - 1].key, at(tokens, place + 1).key
        # As in ON DELETE SET NULL, BY DEFAULT, DEFAULT NULL, NOT DEFERRABLE and NULLS NOT DISTINCT.
        if before not in ("set", "by", "not", "default", "is") and after not in ("deferrable", "distinct", "enforced"):
            break
        reader.word()
        reader.until(*_COLUMN_CLAUSES)
    return Reader(reader.script, tokens[: len(tokens) - len(reader.rest)])


def _with_clause(column: ColumnDefinition, label: str | None, clause: Reader) -> ColumnDefinition:
    if clause.accept("not", "null"):
        return replace(column, is_not_null=True, not_null_name=label)
    if clause.accept("collate"):
        return replace(column, collation=bare_name(clause.name()))
    if clause.accept("default"):
        return replace(column, default=Expression(clause))
    if not clause.accept("generated"):
        return column
    clause.skip_past("as")
    if clause.accept("identity"):
        return replace(column, generated="identity", sequence=sequence_name(clause))
    expression = Expression(clause.brackets())
    return replace(column, default=expression, generated="stored" if clause.accept("stored") else "virtual")


def sequence_name(reader: Reader) -> str | None:
    """The SEQUENCE NAME among the options of an identity."""
    reader.until("(")
    options = reader.brackets()
    if options.skip_past("sequence") and options.accept("name") and options:
        return options.name()[-1]
    return None


def _column_constraint(label: str | None, column: str, written_column: str, clause: Reader) -> Constraint:
    """Reads it as the table's constraint that means the same."""
    text = clause.text
    if clause.key == "references":
        text = f"FOREIGN KEY ({written_column}) {text}"
    elif clause.key != "check":
        head = clause.until("with", "using", "deferrable", "initially").text
        if head.lower().endswith("not"):
            head = head[: -len("not")]
        text = f"{head} ({written_column}) {text[len(head) :]}".strip()
    constraint = replace(read_constraint(Reader(text, tokenize(text))), name=label)
    return constraint if constraint.kind == "check" else replace(constraint, keys=_one_key(column))


def read_bound(reader: Reader) -> Bound:
    if not reader.accept("for", "values"):
        return Bound("default")
    kind = reader.word()
    groups = [reader.brackets()]
    if reader.accept("to"):
        groups.append(reader.brackets())
    texts = tuple(group.text for group in groups)
    values = [tuple(map(_bound_value, group.items())) for group in groups]
    return Bound(kind, tuple(values), texts)


def parse_bound(text: str) -> Bound:
    return read_bound(Reader(text, tokenize(text)))


def _bound_value(item: Reader) -> str:
    first = at(item.rest, 0)
    value = string_value(first) if first.kind == "string" else None
    return item.text.lower() if value is None else value
