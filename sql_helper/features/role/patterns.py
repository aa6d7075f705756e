"""Finds the columns that a pattern of --hide names."""

from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from sql_helper.errors import Code, Error
from sql_helper.features.role.catalog import Column, Relation


def matching(pattern: str, relations: Sequence[Relation]) -> list[Column]:
    wanted = pattern.casefold()
    globs = [part.strip('"') for part in wanted.split(".")]
    columns = [Column(relation, name) for relation in relations for name in relation.columns]
    if found := [column for column in columns if _matches(_path(column), wanted, globs)]:
        return found
    by_name = {".".join(_path(column)[-len(globs) :]): column for column in columns}
    near = get_close_matches(wanted[:200].replace("*", ""), by_name, n=3, cutoff=0.3)
    raise Error(
        Code.UNKNOWN_COLUMN,
        f"--hide {pattern!r} matches no column",
        next_step=f"Did you mean {' or '.join(str(by_name[name]) for name in near)}?"
        if near
        else "Write column, table.column or schema.table.column; * stands for any text.",
    )


def _path(column: Column) -> list[str]:
    return [name.casefold() for name in (column.relation.schema, column.relation.name, column.name)]


def _matches(path: Sequence[str], wanted: str, globs: Sequence[str]) -> bool:
    # A name may itself have a dot or a bracket in it.
    if any(".".join(path[start:]) == wanted for start in range(len(path))):
        return True
    return len(globs) <= len(path) and all(map(fnmatchcase, reversed(path), reversed(globs)))
