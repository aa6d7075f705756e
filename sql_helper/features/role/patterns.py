"""Finds the columns that a pattern of --hide names."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from sql_helper.errors import Code, Error
from sql_helper.features.role.catalog import CatalogRelation, ColumnOf
from sql_helper.text.near import nearest, offer

# Out of 100. It is low, because a pattern without its stars is only part of a name.
_LEAST_LIKENESS = 30


def matching(pattern: str, relations: Sequence[CatalogRelation]) -> list[ColumnOf]:
    wanted = pattern.casefold()
    globs = [part.strip('"') for part in wanted.split(".")]
    columns = [ColumnOf(relation, name) for relation in relations for name in relation.columns]
    found = [column for column in columns if _matches(_path(column), wanted, globs)]
    if found:
        return found

    def as_written(column: ColumnOf) -> str:
        """With as many parts as the pattern has."""
        return ".".join(_path(column)[-len(globs) :])

    near = nearest(wanted.replace("*", ""), columns, as_written, least=_LEAST_LIKENESS)
    raise Error(
        Code.UNKNOWN_COLUMN,
        f"--hide {pattern!r} matches no column",
        next_step=offer(near) or "Write column, table.column or schema.table.column; * stands for any text.",
    )


def _path(column: ColumnOf) -> list[str]:
    return [name.casefold() for name in (column.relation.schema, column.relation.name, column.name)]


def _matches(path: Sequence[str], wanted: str, globs: Sequence[str]) -> bool:
    # A name may itself have a dot or a bracket in it.
    if any(".".join(path[start:]) == wanted for start in range(len(path))):
        return True
    return len(globs) <= len(path) and all(map(fnmatchcase, reversed(path), reversed(globs)))
