"""What is known of the data in a table's columns, and what of it may be shown unasked."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from sql_helper.catalog.model import Relation
from sql_helper.text import documents, private
from sql_helper.text.documents import Path

_JSON_TYPES = {str: "text", float: "number", bool: "bool", list: "array", dict: "object"}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
# It sorts as text until it is cast.
_NUMBER_AS_TEXT = "text of a number"
# An object with more keys than this uses them as data, such as ids or addresses.
_MOST_KEYS = 50
LONGEST_VALUE = 80


class Kind(Enum):
    TEXT = auto()
    INTEGER = auto()
    ORDERED = auto()
    """Any other number, or a date."""
    JSON = auto()
    OTHER = auto()


@dataclass(frozen=True)
class ColumnProfile:
    null_share: float
    ends: Sequence[str] = ()
    """The least and the greatest."""
    values: Sequence[str] = ()
    """The most common first."""
    distinct: float = 0
    paths: Mapping[Path, str] = field(default_factory=dict)
    """In a JSON column, each with its type. The most common come first."""

    @property
    def lacks_its_paths(self) -> bool:
        """Statistics have no `json` at all, and no `jsonb` over 1 kB."""
        return not self.paths and self.null_share < 1


@dataclass(frozen=True)
class TableProfile:
    columns: Mapping[str, ColumnProfile]
    rows_seen: int | None = None
    """None for one that is from statistics."""
    is_whole: bool = False
    """The sample was every row."""
    is_spread: bool = False
    """The sample was from all over the table, and not its first rows."""


def kind_of(type_name: str) -> Kind:
    base = type_name.partition("(")[0]
    if type_name.endswith("]"):
        return Kind.OTHER
    if base in ("text", "varchar", "char", "name") or base.endswith("citext"):
        return Kind.TEXT
    if base in ("smallint", "int", "bigint"):
        return Kind.INTEGER
    if base in ("numeric", "real", "float8", "date", "timestamp", "timestamptz"):
        return Kind.ORDERED
    return Kind.JSON if base in ("json", "jsonb") else Kind.OTHER


def column_profile(
    relation: Relation,
    name: str,
    kind: Kind,
    null_share: float,
    ends: Sequence[str],
    values: Sequence[str],
    distinct: float,
) -> ColumnProfile:
    """This is where what must not be shown is dropped. For JSON, `values` are documents."""
    if relation.is_secret(name):
        return ColumnProfile(null_share)
    if kind is Kind.JSON:
        return ColumnProfile(null_share, paths=_paths_in(values))
    if relation.is_private(name) or any(map(private.looks_private, values)):
        return ColumnProfile(null_share)
    short = [value for value in values if len(value) <= LONGEST_VALUE]
    return ColumnProfile(null_share, ends, short, distinct)


def _paths_in(texts: Iterable[str]) -> dict[Path, str]:
    types: dict[Path, Counter[str]] = defaultdict(Counter)
    for text in texts:
        in_document = {(path, _json_type(value)) for path, value in documents.walk(text)}
        for path, type_name in in_document:
            types[path][type_name] += 1
    children = Counter(path[:-1] for path in types if path)

    def is_structure(path: Path) -> bool:
        has_few_neighbours = all(children[path[:end]] <= _MOST_KEYS for end in range(len(path)))
        return has_few_neighbours and not any(len(key) > LONGEST_VALUE or private.looks_private(key) for key in path)

    shown = [path for path in types if path and is_structure(path)]
    # An object or an array is told by what is in it, if that is shown.
    parents = {path[:-1] for path in shown}
    leaves = sorted((path for path in shown if path not in parents), key=lambda path: (-types[path].total(), path))
    return {path: _either(set(types[path])) for path in leaves}


def _json_type(value: object) -> str:
    """Empty for null."""
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return _NUMBER_AS_TEXT
    return _JSON_TYPES.get(type(value), "")


def _either(type_names: set[str]) -> str:
    if "text" in type_names:
        type_names = type_names - {_NUMBER_AS_TEXT}
    return " or ".join(sorted(filter(None, type_names))) or "null"
