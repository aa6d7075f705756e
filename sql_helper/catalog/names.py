"""Finds a relation from its name as a person would type it, and the nearest names to a wrong one."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from sql_helper.catalog import words
from sql_helper.catalog.model import Relation
from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error
from sql_helper.sql.tokens import dotted_name, tokenize

T = TypeVar("T")

_OTHER_QUOTES = re.compile(r"`([^`]*)`|\[([^\]]*)\]|^'(.*)'$")


def candidates(snapshot: Snapshot, typed: str) -> list[Relation]:
    """Every relation that `typed` could mean, the one that SQL would take it for first."""
    found = []
    for *schemas, name in _readings(typed):
        exact = snapshot.named([*schemas, name])
        found += [exact] if exact else []
        same_name = snapshot.by_lower_name.get(name.lower(), ())
        found += [r for r in same_name if not schemas or r.schema.lower() == schemas[-1].lower()]
    return list(dict.fromkeys(found))


def resolve(snapshot: Snapshot, typed: str) -> tuple[Relation, list[Relation]]:
    """The relation that is meant, and others of that name. Raises if there is none, or no telling which."""
    found, parts = candidates(snapshot, typed), _readings(typed)[0]
    if not found:
        raise Error(
            Code.UNKNOWN_TABLE,
            f"no table or view that this role may read is named {typed[:200]}",
            next_step=offer(near_relations(snapshot, parts[-1])) or "Find it with search_schema.",
        )
    if not snapshot.named(parts):
        found = [relation for relation in found if not relation.internal] or found
        if len(found) > 1:
            listed = ", ".join(map(str, found[:20])) + (f" and {len(found) - 20} more" if found[20:] else "")
            raise Error(Code.AMBIGUOUS_NAME, f"{typed[:200]} could be {listed}", next_step="Give one of these names.")
    return found[0], [relation for relation in found[1:] if not relation.internal]


def near_relations(snapshot: Snapshot, name: str) -> list[Relation]:
    pool = snapshot.by_oid.values() if name.startswith("pg_") else snapshot.listed
    pool = [*pool, *(child for r in snapshot.listed if r.relkind != "p" for child in r.children)]
    return snapshot.by_lower_name.get(name.lower(), [])[:5] or nearest(name, pool, lambda relation: relation.name)


def nearest(wrong: str, choices: Iterable[T], name_of: Callable[[T], str]) -> list[T]:
    """Up to three, best first. Case, underscores and plurals make no difference."""
    from rapidfuzz import fuzz, process

    def plain(name: str) -> str:
        return "".join(words.split(name)) or name

    def likeness(one: str, other: str, **_: object) -> float:
        contained = min(len(one), len(other)) >= 4 and (one in other or other in one)
        return max(fuzz.ratio(one, other), 70 + fuzz.ratio(one, other) / 10 if contained else 0)

    items = list(choices)
    found = process.extract(plain(wrong), [plain(name_of(item)) for item in items], scorer=likeness, limit=3)
    return [items[index] for _, score, index in found if score >= max(65, found[0][1] - 12)]


def offer(names: Iterable[object]) -> str | None:
    listed = " or ".join(dict.fromkeys(map(str, names)))
    return f"Did you mean {listed}?" if listed else None


def _readings(typed: str) -> list[list[str]]:
    """As SQL, then as bare text with and without a schema."""
    typed = typed.strip().removesuffix(";")
    readings = []
    with suppress(Error):
        tokens = tokenize(_OTHER_QUOTES.sub(lambda quoted: f'"{quoted[quoted.lastindex or 0]}"', typed))
        parts, end = dotted_name(tokens, 0)
        readings += [parts] if parts and end == len(tokens) else []
    return [*readings, [typed], typed.split(".", 1)]
