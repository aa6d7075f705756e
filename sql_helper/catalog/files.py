"""Loads the SQL that is kept in files beside the code."""

import re
from importlib.resources import files

from sql_helper.caching import cached

_COMMENT_LINE = re.compile(r"^ *--(?! name: ).*\n", re.MULTILINE)
_PART_HEADING = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)


@cached()
def sql_file(package: str | None, name: str) -> str:
    """Without its comments, which would only fill pg_stat_activity and the network."""
    text = files(package or __name__).joinpath(f"{name}.sql").read_text(encoding="utf-8")
    return _COMMENT_LINE.sub("", text)


@cached()
def sql_parts(package: str | None, name: str) -> dict[str, str]:
    """The parts of a file, each of which follows a line such as `-- name: version`."""
    _, *pieces = _PART_HEADING.split(sql_file(package, name))
    return {heading: text.strip() for heading, text in zip(pieces[::2], pieces[1::2], strict=True)}


@cached(most=256)
def filled(sql: str, /, **parts: str) -> str:
    """With each `{name}` replaced by that part. Other braces are SQL's own."""
    return re.sub(r"\{(\w+)\}", lambda found: parts.get(found[1], found[0]), sql)
