"""Changes to a frame's clauses, as edits to the caller's text."""

from collections.abc import Sequence

from sqlglot import exp

from sql_helper.answers.tree.model import Frame, Source
from sql_helper.answers.tree.nodes import Node
from sql_helper.sql.splice import Edit


def conjunct(frame: Frame, condition: Node) -> str:
    """Its text, fit to stand beside an AND."""
    written = frame.text.of(condition)
    return f"({written})" if isinstance(condition, exp.Or) else written


def change_where(frame: Frame, *, drop: Sequence[Node] = (), add: Sequence[str] = ()) -> list[Edit]:
    clauses = frame.clauses
    if not frame.where:
        place = clauses.place_for("where")
        return [Edit(place, place, f" WHERE {' AND '.join(add)}")] if add else []
    if not drop and not isinstance(frame.where[0], exp.Or):
        place = clauses.place_for("where")
        return [Edit(place, place, f" AND {' AND '.join(add)}")] if add else []
    dropped = set(map(id, drop))
    kept = [conjunct(frame, condition) for condition in frame.where if id(condition) not in dropped]
    if kept or add:
        return [frame.text.replace(clauses.bodies["where"], " AND ".join([*kept, *add]))]
    return [Edit(clauses.place_for("from"), clauses.wholes["where"].end, "")]


def add_to_join(source: Source, condition: str) -> list[Edit]:
    """Adds it to the source's ON, or failing that to WHERE. No edits where only a new ON would do."""
    frame = source.frame
    on = source.item.on if source.on and isinstance(frame.node, exp.Select) else None
    if not on:
        return [] if source.is_optional else change_where(frame, add=[condition])
    written = frame.text.of(on)
    if isinstance(source.on[0], exp.Or):
        written = f"({written})"
    return [frame.text.replace(on, f"{written} AND {condition}")]


def add_order(frame: Frame, keys: Sequence[str]) -> list[Edit]:
    place = frame.clauses.place_for("order")
    start = ", " if frame.node.args.get("order") else " ORDER BY "
    return [Edit(place, place, start + ", ".join(keys))]
