"""Connection strings: where to connect, with the password kept apart from anything that is shown."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote

from sql_helper.errors import Code, Error


@dataclass(frozen=True)
class Target:
    url: str = field(repr=False)
    password: str | None = field(repr=False)
    place: str
    """Host and port, safe to show."""


def parse(text: str) -> Target:
    scheme, _, rest = (text.strip() or "postgresql://").partition("://")
    if scheme not in ("postgres", "postgresql"):
        raise Error(
            Code.INVALID_SETTING,
            "the database URL does not start with postgresql://",
            next_step="Set DB_URL to postgresql://user:password@host:5432/database.",
        )
    login, _, address = rest.rpartition("@")
    user, _, password = login.partition(":")
    place = address.partition("?")[0].partition("/")[0]
    place = place or f"{os.environ.get('PGHOST', 'localhost')}:{os.environ.get('PGPORT', '5432')}"
    return Target(f"postgresql://{user}@{address}", unquote(password) or None, place)
