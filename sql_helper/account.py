"""A person who has signed in. On stdio, or with the single token, there is none."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Account:
    issuer: str
    subject: str
    name: str
    """For people to read. It may change, and two people may have the same."""
    databases: tuple[str, ...]
    """Those that their token opens, in the order of the settings."""

    @cached_property
    def person(self) -> str:
        """The same for all their tokens and hosts, and nobody else's."""
        return f"{self.issuer} {self.subject}"

    @cached_property
    def shown_name(self) -> str:
        """Short, and in printable ASCII, which is all that PostgreSQL keeps of an application name."""
        return _escaped(self.name)[:_LONGEST_NAME]

    @cached_property
    def log_fields(self) -> str:
        """With `sub`, since some providers let people choose their own name."""
        return f'person="{self.shown_name}" sub="{_escaped(self.subject)}"'

    @cached_property
    def folder_name(self) -> str:
        readable = re.sub(r"[^a-z0-9]+", "_", self.name.lower())[:40]
        return f"{readable}-{hashlib.sha256(self.person.encode()).hexdigest()[:12]}"


def person_of(account: Account | None) -> str | None:
    return account.person if account else None


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode().replace('"', r"\x22")
