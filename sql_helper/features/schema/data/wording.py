"""A column's profile in a few bytes."""

import re

from sql_helper.features.schema.data.profile import ColumnProfile, Kind, TableProfile
from sql_helper.sql import quote
from sql_helper.text.wording import count

MOST_VALUES = 30
_MOST_PATHS = 12
_VALUES_BYTES = 700
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[ T].*")


def source_of(profile: TableProfile) -> str:
    if profile.rows_seen is None:
        return "data as last analysed, from a sample"
    if profile.is_whole:
        which = "all"
    elif profile.is_spread:
        which = "a sample of"
    else:
        which = "only the first"
    return f"data from {which} {count(profile.rows_seen, 'row')}"


def summary(kind: Kind, profile: ColumnProfile, *, is_key: bool, is_whole: bool) -> str:
    """Only of what was seen whole is it said that something holds for every row."""
    parts = [_nulls(profile.null_share, is_whole)]
    has_few = 0 < profile.distinct <= MOST_VALUES and sum(map(len, profile.values)) <= _VALUES_BYTES
    if kind is Kind.TEXT and has_few and profile.values:
        parts.append("common values: " + ", ".join(map(quote.shown, profile.values)))
    elif kind is Kind.INTEGER and has_few and profile.values and not is_key and not _are_consecutive(profile):
        parts.append("common values: " + ", ".join(sorted(profile.values, key=int)))
    elif profile.ends and not (is_key and kind is Kind.INTEGER):
        parts.append(_range(profile, is_whole))
    elif profile.paths:
        paths = [f"{quote.json_path('', path)} {type_name}" for path, type_name in profile.paths.items()]
        more = f", +{len(paths) - _MOST_PATHS} more" if len(paths) > _MOST_PATHS else ""
        parts.append(f"keys: {', '.join(paths[:_MOST_PATHS])}{more}")
    return "; ".join(filter(None, parts))


def _range(profile: ColumnProfile, is_whole: bool) -> str:
    least, greatest = (_MOMENT.sub(r"\1", end) for end in profile.ends)
    if least != greatest:
        return f"{least} to {greatest}"
    return f"always {least}" if is_whole else f"in the sample, always {least}"


def _nulls(share: float, is_whole: bool) -> str:
    if share == 0:
        return ""
    if share == 1:
        return "all NULL" if is_whole else "all NULL in the sample"
    if share < 0.01:
        return "<1% NULL"
    if share > 0.99:
        return ">99% NULL"
    return f"{round(share * 100)}% NULL"


def _are_consecutive(profile: ColumnProfile) -> bool:
    numbers = list(map(int, profile.values))
    return len(numbers) > 2 and max(numbers) - min(numbers) < len(numbers)
