"""The shortest way to join some tables, as SQL that is ready to paste."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sql_helper.catalog.model import ForeignKey, Relation
from sql_helper.sql import quote


class JoinStep(NamedTuple):
    start: Relation
    start_columns: tuple[str, ...]
    end: Relation
    end_columns: tuple[str, ...]
    key: ForeignKey
    multiplies: bool


Path = tuple[JoinStep, ...]


def join_lines(relations: Sequence[Relation]) -> list[str]:
    # One that has no keys, such as a view, would lead nowhere as a start.
    relations = sorted(relations, key=lambda relation: not relation.references and not relation.referenced_by)
    aliases = {relations[0]: relations[0].name}
    lines, notes = [f"FROM {relations[0]}"], []
    while wanted := [relation for relation in relations if relation not in aliases]:
        paths = _shortest(aliases, wanted, guesses=False) or _shortest(aliases, wanted, guesses=True)
        if not paths:
            notes.append(
                f"no foreign key, declared or likely, leads from {relations[0]} to {', '.join(map(str, wanted))}"
            )
            break
        for step in paths[0]:
            lines.append(_join(step, aliases))
        if paths[1:]:
            notes.append("another path of equal length: " + ", then ".join(map(_condition_by_name, paths[1])))
    return [*(["join path:", *lines] if lines[1:] else []), *notes]


def _shortest(joined: Collection[Relation], wanted: Collection[Relation], *, guesses: bool) -> list[Path]:
    """The best two paths to the nearest wanted table."""
    reached = set(joined)
    frontier: dict[Relation, list[Path]] = {relation: [()] for relation in joined}
    while frontier:
        following: dict[Relation, list[Path]] = {}
        for relation, paths in frontier.items():
            for step in _steps(relation):
                if step.end not in reached and (guesses or step.key.oid):
                    both = [*following.get(step.end, ()), *((*path, step) for path in paths)]
                    following[step.end] = sorted(both, key=_awkwardness)[:2]
        if found := [following[relation] for relation in wanted if relation in following]:
            return found[0]
        reached.update(following)
        frontier = following
    return []


def _steps(relation: Relation) -> Iterator[JoinStep]:
    for key in relation.references:
        yield JoinStep(relation, key.columns, key.target, key.target_columns, key, multiplies=False)
    for key in relation.referenced_by:
        yield JoinStep(
            relation, key.target_columns, key.source, key.columns, key, not key.source.is_unique(key.columns)
        )


def _awkwardness(path: Path) -> tuple[int, ...]:
    # Up to a shared parent and down again pairs rows that have little to do with each other.
    detours = sum(not first.multiplies and second.multiplies for first, second in pairwise(path))
    optional = sum(
        not column.not_null for step in path for column in step.key.source.columns if column.name in step.key.columns
    )
    return sum(not step.key.oid for step in path), detours, sum(step.multiplies for step in path), optional


def _join(step: JoinStep, aliases: dict[Relation, str]) -> str:
    alias = step.end.name if step.end.name not in aliases.values() else f"t{len(aliases) + 1}"
    aliases[step.end] = alias
    notes = [f"multiplies rows: many {step.end} for each {step.start}"] if step.multiplies else []
    if not step.key.oid:
        is_sure = step.multiplies or step.end.is_unique(step.end_columns)
        notes.append("a guess from names and types" + ("" if is_sure else "; no key says that it matches one row"))
    table = str(step.end) if alias == step.end.name else f"{step.end} AS {alias}"
    return f"JOIN {table} ON {_condition(step, aliases[step.start], alias)}" + (
        f" -- {'; '.join(notes)}" if notes else ""
    )


def _condition_by_name(step: JoinStep) -> str:
    return _condition(step, step.start.name, step.end.name)


def _condition(step: JoinStep, start: str, end: str) -> str:
    pairs = zip(step.end_columns, step.start_columns, strict=True)
    return " AND ".join(f"{quote.qualified(end, theirs)} = {quote.qualified(start, ours)}" for theirs, ours in pairs)
