"""Finds objects by name as PostgreSQL would at this point of the script."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar

from sql_helper.features.review.migration.model import (
    COMPOSITE,
    CONSTRAINTS,
    INDEXES,
    UNKNOWN_TYPE,
    Column,
    ColumnType,
    DataType,
    EventTrigger,
    Object,
    Relation,
    Routine,
    TablePart,
)
from sql_helper.sql import quote
from sql_helper.sql.commands import QualifiedName, Signature
from sql_helper.sql.ddl import MAX_NAME_BYTES, cut_name
from sql_helper.sql.definitions import TypeName
from sql_helper.sql.quote import bare_name
from sql_helper.text.near import nearest, offer

T = TypeVar("T")
Key = tuple[str, str]
TEMPORARY = "pg_temp"


class Refused(Exception):
    """PostgreSQL would refuse the statement."""

    def __init__(self, why: str, advice: str = "", *, is_sure: bool = True) -> None:
        self.why = why
        self.advice = advice
        self.is_sure = is_sure
        """It holds even if code that the review cannot follow has made more objects."""


class Missing(Refused):
    def __init__(self, noun: str, name: QualifiedName, owner: Object | None = None, advice: str = "") -> None:
        what = f"{noun} {quote.dotted(name)}"
        super().__init__(f"{owner} has no {what}" if owner else f"{what} does not exist", advice, is_sure=False)
        self.noun = noun
        self.name = bare_name(name)


@dataclass
class Schema:
    version: int
    user: str
    first_path: list[str]
    first_time_zone: str
    schemas: set[str]
    path: list[str] = field(default_factory=list)
    time_zone: str = ""
    relations: dict[Key, Relation | TablePart] = field(default_factory=dict)
    """With the indexes, which share one namespace with the tables."""
    types: dict[Key, DataType] = field(default_factory=dict)
    routines: dict[str, list[Routine]] = field(default_factory=lambda: defaultdict(list))
    casts: dict[tuple[DataType, DataType], str] = field(default_factory=dict)
    """binary, automatic or explicit."""
    default_grants: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The roles that new tables are open to, by schema. An empty string stands for every schema."""
    extensions: dict[str, bool] = field(default_factory=dict)
    """Those that are available, with whether each is installed."""
    operator_classes: dict[str, set[DataType]] = field(default_factory=lambda: defaultdict(set))
    """The types that each kind of index takes by default."""
    operator_class_names: set[tuple[str, str]] = field(default_factory=set)
    """Each kind of index, with each class that it has."""
    roles: set[str] = field(default_factory=set)
    checks_privileges: bool = True
    """False for a superuser, and once the script turns to another role."""
    may_create_schemas: bool = True
    owned_schemas: set[str] = field(default_factory=set)
    unusable_schemas: set[str] = field(default_factory=set)
    closed_schemas: set[str] = field(default_factory=set)
    """The connected role may create nothing in these."""
    event_triggers: list[EventTrigger] = field(default_factory=list)
    tablespaces: set[str] = field(default_factory=set)
    statistics: dict[str, TablePart] = field(default_factory=dict)
    is_in_doubt: bool = False
    """Something has run that may have made objects which the model lacks."""
    pending_checks: set[Relation] = field(default_factory=set)
    """The tables with deferred checks that wait for the commit."""
    made: list[Object] = field(default_factory=list)
    """The objects that the transaction under way has made."""
    new_labels: dict[str, DataType] = field(default_factory=dict)
    """The values that the transaction under way has added to enums."""

    types_by_oid: dict[int, ColumnType] = field(default_factory=dict)
    changed_names: set[str] = field(default_factory=set)
    """Of the types, functions and relations that the script has made, changed or dropped so far."""

    def __post_init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.path, self.time_zone = self.first_path, self.first_time_zone

    def commit(self) -> None:
        for made in self.made:
            made.is_new = False
        self.made.clear()
        self.new_labels.clear()
        self.pending_checks.clear()

    def find(self, name: QualifiedName) -> Relation | TablePart | None:
        return self._look_up(self.relations, name)

    def relation(self, name: QualifiedName, *kinds: str) -> Relation:
        found = self.find(name)
        if not found:
            raise Missing("relation", name)
        if not isinstance(found, Relation) or (kinds and found.kind not in kinds):
            raise Refused(f"{found} is of the wrong kind for this statement: {found.kind}")
        return found

    def relations_among(self, names: Iterable[QualifiedName]) -> list[Relation]:
        return [found for found in dict.fromkeys(map(self.find, names)) if isinstance(found, Relation)]

    def index(self, name: QualifiedName) -> TablePart:
        found = self.find(name)
        if not found:
            raise Missing("index", name)
        if not isinstance(found, TablePart):
            raise Refused(f"{found} is not an index")
        return found

    def find_type(self, name: QualifiedName) -> DataType | None:
        found = self._look_up(self.types, name)
        relation = self.find(name)
        if found or not isinstance(relation, Relation):
            return found
        relation.row_type = relation.row_type or DataType("type", relation.name, relation.schema, category=COMPOSITE)
        return relation.row_type

    def type(self, name: QualifiedName) -> DataType:
        found = self.find_type(name)
        if not found:
            raise Missing("type", name)
        return found

    def find_column_type(self, written: TypeName) -> ColumnType | None:
        found, is_array = self.find_type(written.name), written.is_array
        if not found and written.name and written.name[-1].startswith("_"):
            found, is_array = self.find_type((*written.name[:-1], written.name[-1][1:])), True
        return ColumnType(found, written.limits, is_array, written.qualifier) if found else None

    def argument_types(self, signature: Signature) -> tuple[tuple[DataType, bool], ...]:
        types = (self.find_column_type(written) or UNKNOWN_TYPE for written in signature.arguments or ())
        return tuple((found.type, found.is_array) for found in types)

    def find_routine(self, signature: Signature) -> Routine | None:
        arguments = self.argument_types(signature)
        fitting = {
            (routine.schema, routine.name): routine
            for routine in self.routines[bare_name(signature.name)]
            if signature.arguments is None or routine.arguments == arguments
        }
        return self._look_up(fitting, signature.name)

    def place_for(self, name: QualifiedName, *, is_temporary: bool = False) -> Key:
        """Where a new object of that name would go."""
        is_qualified = len(name) > 1
        if is_temporary or (is_qualified and name[-2] == TEMPORARY):
            return TEMPORARY, name[-1]
        if is_qualified:
            self.require_schema(name[-2])
            return name[-2], name[-1]
        for schema in self._path():
            if schema in self.schemas:
                return schema, name[-1]
        raise Refused(f"the search path has no schema to create {quote.dotted(name)} in")

    def require_schema(self, name: str) -> None:
        if name not in self.schemas:
            raise Missing("schema", (name,))

    def require_free(self, place: Key, *, as_type: bool = False) -> None:
        taken: Object | None = self.relations.get(place)
        if as_type and not taken:
            taken = self.types.get(place)
        if taken:
            raise Refused(f"{taken.title} already exists")

    def label_for(self, schema: str, name: str) -> str:
        is_first = schema == TEMPORARY or schema in self._path()[:2]
        found = self.find((name,))
        is_hidden = found is not None and found.schema != schema
        return quote.identifier(name) if is_first and not is_hidden else quote.qualified(schema, name)

    def add(self, made: Object) -> None:
        self.made.append(made)
        self.enter(made)

    def enter(self, named: Object) -> None:
        self.note_change(named)
        place = named.schema, named.name
        if isinstance(named, Relation) or (isinstance(named, TablePart) and named.kind in INDEXES):
            self.relations[place] = named
        elif isinstance(named, DataType):
            self.types[place] = named
        elif isinstance(named, Routine):
            self.routines[named.name].append(named)
        elif isinstance(named, TablePart) and named.kind == "statistics":
            self.statistics[named.name] = named

    def note_change(self, named: Object) -> None:
        if isinstance(named, DataType | Routine | Relation):
            self.changed_names.add(named.name)

    def remove(self, named: Object) -> None:
        self.note_change(named)
        place = named.schema, named.name
        if self.relations.get(place) is named:
            del self.relations[place]
        elif self.types.get(place) is named:
            del self.types[place]
        elif isinstance(named, Routine):
            self.routines[named.name].remove(named)
        elif named.kind == "statistics":
            self.statistics.pop(named.name, None)

    def move(self, named: Object, schema: str, name: str) -> None:
        """Renames it, or moves it to another schema with what it owns."""
        if isinstance(named, Relation):
            if schema != named.schema:
                for owned in [*named.parts, *named.sequences]:
                    self.move(owned, schema, owned.name)
            if named.row_type:
                self.move(named.row_type, schema, name)
        self.remove(named)
        named.schema, named.name = schema, name
        self.enter(named)

    def members(self, schema: str) -> list[Object]:
        routines = [routine for overloads in self.routines.values() for routine in overloads]
        everything = [*self.relations.values(), *self.types.values(), *routines]
        return [member for member in everything if member.schema == schema and not isinstance(member, TablePart)]

    def free_name(self, table: Relation, columns: Iterable[str], suffix: str) -> str:
        """The name that PostgreSQL makes up for an index, a constraint or a sequence."""
        middle = "_".join(columns)
        taken = {part.name for part in table.parts_of(*CONSTRAINTS)}
        for number in count():
            name = _joined(table.name, middle, f"{suffix}{number or ''}")
            if (table.schema, name) not in self.relations and name not in taken:
                break
        return name

    def _path(self) -> list[str]:
        return [self.user if schema == "$user" else schema for schema in self.path]

    def _look_up(self, objects: Mapping[Key, T], name: QualifiedName) -> T | None:
        schemas = [name[-2]] if len(name) > 1 else [TEMPORARY, "pg_catalog", *self._path()]
        places = ((schema, bare_name(name)) for schema in schemas)
        return next((objects[place] for place in places if place in objects), None)


def column_of(table: Relation, name: str) -> Column:
    if name in table.columns:
        return table.columns[name]
    if table.has_unknown_columns:
        return table.add_column(name, UNKNOWN_TYPE)
    raise Missing("column", (name,), table, offer(map(quote.identifier, nearest(name, table.columns))))


def part_of(table: Relation, noun: str, name: str) -> TablePart:
    kinds = {"constraint": CONSTRAINTS, "index": INDEXES}.get(noun, (noun,))
    part = table.part(name, *kinds)
    if not part:
        names = [other.name for other in table.parts_of(*kinds)]
        raise Missing(noun, (name,), table, offer(map(quote.identifier, nearest(name, names))))
    return part


def _joined(first: str, middle: str, suffix: str) -> str:
    """Joins them with underscores, and cuts the longer of the first two until the whole fits."""
    underscores = 2 if middle else 1
    room = MAX_NAME_BYTES - len(suffix) - underscores
    first_bytes, middle_bytes = len(first.encode()), len(middle.encode())
    while first_bytes + middle_bytes > room:
        if first_bytes > middle_bytes:
            first_bytes -= 1
        else:
            middle_bytes -= 1
    return "_".join(filter(None, [cut_name(first, first_bytes), cut_name(middle, middle_bytes), suffix]))
