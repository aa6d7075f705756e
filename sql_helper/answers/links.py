"""What a column identifies, and so which columns join two sources: by declared keys, or failing those by names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from sql_helper.answers.tree.model import Frame, Ref, Source
from sql_helper.catalog.guesses import Words, identified_by, subject_of
from sql_helper.catalog.tables import Table

T = TypeVar("T")

# A table with one of these in its name has the ids of the table without it.
_COPY_WORDS = {"archive", "archived", "history", "old", "new", "backup", "copy", "snapshot", "current", "all", "clean"}


class Link(NamedTuple):
    pairs: Sequence[tuple[Ref, Ref]]
    """A column that refers, and the one that it refers to."""
    is_declared: bool

    def __str__(self) -> str:
        return " AND ".join(f"{ours} = {theirs}" for ours, theirs in self.pairs)


class Identity(NamedTuple):
    """A table whose rows a column identifies."""

    table: str
    oid: int | None
    """None for a guess."""
    is_own: bool = False

    @property
    def subject(self) -> Words:
        return tuple(word for word in subject_of(self.table) if word not in _COPY_WORDS and not word.isdecimal())


def links_between(one: Source, other: Source) -> list[Link]:
    """Declared ones first."""
    directions = (one, other), (other, one)
    declared = [link for source, target in directions for link in _declared(source, target)]
    taken = {ours for link in declared for ours, _ in link.pairs}
    guessed = [link for source, target in directions for link in _guessed(source, target)]
    return [*declared, *(link for link in guessed if link.pairs[0][0] not in taken)]


def shared_keys(one: Source, other: Source) -> list[Link]:
    """Columns of one name by which both refer to some third table."""
    names = [name for name in one.columns if name in other.columns and identified_by(name)]
    return [Link([(one.columns[name], other.columns[name])], is_declared=False) for name in names]


def identities(ref: Ref) -> list[Identity]:
    """The tables whose rows the column identifies. Empty if there is no telling."""
    table, name = ref.table, ref.base.name
    if not table:
        return []
    keys = [key for key in table.foreign_keys if name in key.pairs]
    if keys:
        # Its target may hold a third table's ids in turn, and that table is not at hand.
        is_open = any(name in key.leads_further for key in keys)
        return [] if is_open else [Identity(key.target_name, key.target_oid) for key in keys]
    named = identified_by(name)
    if named == () or (named and named == subject_of(table.name)[-len(named) :]):
        return [Identity(table.name, table.oid, is_own=True)] if _can_be_its_key(table, name) else []
    if not named:
        return []
    at_hand = [source.table.name for source in ref.source.frame.sources if source.table]
    return [Identity(other, None) for other in {*table.neighbours, *at_hand} if subject_of(other) == named]


def equal_sets(frame: Frame) -> dict[Ref, set[Ref]]:
    """For each joined column, all those that the joins make equal to it."""
    return frame.query.once(_equal_sets, frame)


def is_joined_by(frame: Frame, link: Link) -> list[bool]:
    """For each pair of the link, whether the frame's joins make it equal."""
    return [theirs in equal_sets(frame).get(ours, ()) for ours, theirs in link.pairs]


def ties(frame: Frame) -> Iterator[set[Source]]:
    """The sets of sources that a condition, a USING or a lateral reference has to do with."""
    yield from map(frame.sources_in, frame.conditions)
    yield from ({left.source, right.source} for left, right in frame.merged)
    yield from ({source, *source.parents} for source in frame.sources)


def connected(sources: Iterable[Source], ties: Iterable[Iterable[Source]]) -> dict[Source, set[Source]]:
    """For each source, all those that a chain of ties leads to, and itself."""
    return _merge_sets({source: {source} for source in sources}, ties)


def _equal_sets(frame: Frame) -> dict[Ref, set[Ref]]:
    return _merge_sets({ref: {ref} for pair in frame.equal_columns for ref in pair}, frame.equal_columns)


def _merge_sets(sets: dict[T, set[T]], ties: Iterable[Iterable[T]]) -> dict[T, set[T]]:
    for tie in ties:
        parts = sorted((sets[member] for member in tie), key=len)
        if not parts:
            continue
        *smaller, largest = parts
        for part in smaller:
            largest.update(part)
            sets.update(dict.fromkeys(part, largest))
    return sets


def _can_be_its_key(table: Table, name: str) -> bool:
    if table.primary_key:
        return name in table.primary_key or (name,) in table.unique_keys
    return name.lower().endswith(("id", "key"))


def _stored_columns(source: Source) -> list[tuple[Table, dict[str, Ref]]]:
    """The tables behind a source, each with the source's column for each of its own."""
    found: dict[Source, dict[str, Ref]] = defaultdict(dict)
    for ref in source.columns.values():
        found[ref.base.source].setdefault(ref.base.name, ref)
    return [(base.table, columns) for base, columns in found.items() if base.table and not base.inner]


def _declared(source: Source, target: Source) -> Iterator[Link]:
    for table, ours in _stored_columns(source):
        for other, theirs in _stored_columns(target):
            for key in table.foreign_keys:
                if key.target_oid == other.oid and all(a in ours and b in theirs for a, b in key.pairs.items()):
                    yield Link([(ours[a], theirs[b]) for a, b in key.pairs.items()], is_declared=True)


def _guessed(source: Source, target: Source) -> Iterator[Link]:
    for other, theirs in _stored_columns(target):
        subject = subject_of(other.name)
        own_keys = [ref for ref in theirs.values() if any(identity.is_own for identity in identities(ref))]
        if not subject or not own_keys:
            continue
        for ref in source.columns.values():
            named = identified_by(ref.base.name) or ()
            is_free = not any(identity.oid for identity in identities(ref))
            if is_free and named[-len(subject) :] == subject:
                same_name = [key for key in own_keys if key.base.name == ref.base.name]
                yield Link([(ref, (same_name or own_keys)[0])], is_declared=False)
