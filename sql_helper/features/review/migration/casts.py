"""How PostgreSQL gets from one type to another."""

from sql_helper.features.review.migration.model import ColumnType
from sql_helper.features.review.migration.schema import Schema


def cast_between(schema: Schema, old: ColumnType, new: ColumnType) -> str | None:
    """binary, automatic or explicit; None if there is no cast."""
    old, new = old.stored, new.stored
    if old.is_array and new.is_array:
        how = cast_between(schema, ColumnType(old.type), ColumnType(new.type))
        return "automatic" if how == "binary" and old.type is not new.type else how
    if not old.is_array and not new.is_array:
        how = "binary" if old.type is new.type else schema.casts.get((old.type, new.type))
        if how:
            return how
    # Anything can be written as text, and read from it.
    if new.is_text:
        return "automatic"
    return "explicit" if old.is_text else None
