"""The way to join some tables that gives the right totals, as SQL that is ready to paste."""

from collections.abc import Sequence

from sql_helper.catalog.model import Relation
from sql_helper.features.schema.paths import Joined, JoinStep, Path, best_path, is_a_hub, rival_of
from sql_helper.sql import quote


def join_lines(relations: Sequence[Relation]) -> list[str]:
    # One that has no keys, such as a view, would lead nowhere as a start.
    relations = sorted(relations, key=lambda relation: not relation.references and not relation.referenced_by)
    clause, notes = _FromClause(relations[0]), []
    while wanted := [relation for relation in relations if relation not in clause.joined]:
        path = best_path(clause.joined, wanted)
        if not path:
            notes.append(
                f"no foreign key, declared or likely, leads from {relations[0]} to {', '.join(map(str, wanted))}"
            )
            break
        rival = rival_of(path, clause.joined)
        if rival:
            notes.append(f"another path of equal length: {_by_names(rival)}")
        for step in path:
            clause.add(step)
    return [*(["join path:", *clause.lines] if clause.lines[1:] else []), *notes]


class _FromClause:
    def __init__(self, first: Relation) -> None:
        self.lines = [f"FROM {first}"]
        self.joined: Joined = {first: None}
        self._aliases = {first: first.name}
        self._optional: set[Relation] = set()

    def add(self, step: JoinStep) -> None:
        start, end = step.start, step.end
        alias = end.name if end.name not in self._aliases.values() else f"t{len(self._aliases) + 1}"
        self._aliases[end] = alias
        # An inner join after an outer one would drop the rows again.
        if start in self._optional or (step.goes_up and step.is_nullable):
            self._optional.add(end)
        table = str(end) if alias == end.name else f"{end} AS {alias}"
        line = (
            f"{'LEFT ' if end in self._optional else ''}JOIN {table} ON {_condition(step, self._aliases[start], alias)}"
        )
        remarks = self._remarks(step)
        self.lines.append(f"{line} -- {'; '.join(remarks)}" if remarks else line)
        self.joined[end] = start if step.goes_up and step.fans_back else None
        if step.multiplies:
            self.joined[start] = self.joined[start] or end

    def _remarks(self, step: JoinStep) -> list[str]:
        remarks = []
        sibling = self.joined[step.start] if step.multiplies else None
        if sibling and is_a_hub(step.start):
            remarks.append(f"relates nothing: it pairs every {sibling} with every {step.end} of the same {step.start}")
        elif step.multiplies:
            remarks.append(f"multiplies rows: many {step.end} for each {step.start}")
        if not step.goes_up and step.is_nullable and step.key.oid:
            remarks.append(f"drops the rows of {step.end} whose {quote.identifier(step.end_columns[-1])} is NULL")
        if not step.key.oid:
            is_sure = step.multiplies or step.end.is_unique(step.end_columns)
            remarks.append(
                "a guess from names and types" + ("" if is_sure else "; no key says that it matches one row")
            )
        return remarks


def _by_names(path: Path) -> str:
    return ", then ".join(_condition(step, step.start.name, step.end.name) for step in path)


def _condition(step: JoinStep, start: str, end: str) -> str:
    pairs = zip(step.end_columns, step.start_columns, strict=True)
    return " AND ".join(f"{quote.qualified(end, theirs)} = {quote.qualified(start, ours)}" for theirs, ours in pairs)
