"""Puts the parts of the `.sql` files together, and reads their results."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from sql_helper.caching import cached
from sql_helper.catalog.files import filled, sql_file, sql_parts
from sql_helper.db.query import Query, own
from sql_helper.db.records import Record
from sql_helper.sql import facts
from sql_helper.sql.facts import Facts, ObjectId
from sql_helper.sql.uses import ChangeKind, Kind, Name

Versions = Mapping[Name | ObjectId, str]

# This reaches PostgreSQL's log, inside an error about a boolean.
_STALE = "sql-helper found a change in the catalog, and will check its statement again"


class _Source(NamedTuple):
    file: str
    fact_type: type[facts.Fact]
    named_as: str | None
    """The file that says what its names mean."""


_SOURCES: dict[Kind, _Source] = {
    "function": _Source("function", facts.FunctionFact, "function"),
    "relation": _Source("relation", facts.RelationFact, "relation"),
    "foreign": _Source("foreign", facts.ForeignFact, None),
    "type": _Source("type", facts.TypeFact, "type"),
    "operator": _Source("operator", facts.OperatorOrCastFact, "operator"),
    "cast": _Source("cast", facts.OperatorOrCastFact, "cast"),
    "backslash": _Source("backslash", facts.BackslashFact, "backslash"),
    **dict.fromkeys(get_args(ChangeKind), _Source("change", facts.ChangeFact, "relation")),
}


def look_up(names: Sequence[Name]) -> Query:
    kinds, schemas, bare_names = zip(*names, strict=True)
    return own(_look_up_sql(), kinds, schemas, bare_names)


def read(names: Sequence[Name], records: Sequence[Record]) -> Facts:
    """What `look_up` found for these names."""
    found = Facts()
    for number, oids, described, leads_to, fields, version in records:
        if number:
            name = names[number - 1]
            found.meanings[name] = [ObjectId(name.kind, oid) for oid in oids]
            found.versions[name] = version
        else:
            target = _object_id(described)
            fact_type = _SOURCES[target.kind].fact_type
            found.objects[target] = fact_type(leads_to=list(map(_object_id, leads_to)), **fields)
            found.versions[target] = version
    for name, meanings in found.meanings.items():
        # A bare name is resolved outside the query's snapshot, and so may mean a relation too new for it to see.
        if _SOURCES[name.kind].named_as == "relation" and not all(meant in found.objects for meant in meanings):
            found.versions[name] = "to be read again"
    return found


def test(versions: Versions, *, raises: bool) -> Query:
    """Gives true if none has changed. Otherwise it gives false, or raises. It has only the parts that it needs."""
    rows = []
    name_files, object_files = set(), set()
    for key, version in versions.items():
        if isinstance(key, Name):
            rows.append((key.kind, key.schema, key.name, 0, version))
            name_files.add(_SOURCES[key.kind].named_as)
        else:
            rows.append((key.kind, "", "", key.oid, version))
            object_files.add(_SOURCES[key.kind].file)
    sql = _test_sql(frozenset(filter(None, name_files)), frozenset(object_files))
    return own(sql, *zip(*rows, strict=True), _STALE if raises else "false")


@cached()
def _look_up_sql() -> str:
    parts = sql_parts(__package__, "look_up")
    files = list(dict.fromkeys(source.file for source in _SOURCES.values()))
    return filled(
        parts["query"],
        meanings=_meanings(files),
        version=_version(files),
        facts="\nUNION ALL\n".join(_part(file, "fact") for file in files),
        objects_in_trees=parts["objects_in_trees"],
    )


@cached()
def _test_sql(name_files: frozenset[str], object_files: frozenset[str]) -> str:
    return filled(sql_file(__package__, "test"), meanings=_meanings(name_files), version=_version(object_files))


def _meanings(files: Collection[str]) -> str:
    return _by_kind({kind: source.named_as for kind, source in _SOURCES.items()}, files, "meanings")


def _version(files: Collection[str]) -> str:
    return _by_kind({kind: source.file for kind, source in _SOURCES.items()}, files, "version")


def _by_kind(file_of_kind: dict[Kind, Any], files: Collection[str], part: str) -> str:
    """An expression that picks, by `wanted.kind`, that part of one of the files."""
    branches = []
    for file in sorted(files):
        kinds = ", ".join(f"'{kind}'" for kind, its_file in file_of_kind.items() if its_file == file)
        if kinds:
            branches.append(f"WHEN wanted.kind IN ({kinds}) THEN\n{_part(file, part)}\n")
    return f"CASE {''.join(branches)} END" if branches else "NULL"


def _part(file: str, name: str) -> str:
    """A part may use others of its file, and those of look_up.sql."""
    shared = sql_parts(__package__, "look_up")
    parts = sql_parts(__package__, file) | {
        "schema": shared["schema"],
        "schemas": filled(shared["schemas"], schema=shared["schema"]),
    }
    return filled(parts[name], **parts)


def _object_id(text: str) -> ObjectId:
    kind: Any
    kind, oid = text.split()
    return ObjectId(kind, int(oid))
