"""The way to join some tables that gives the right totals, as SQL that is ready to paste."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from sql_helper.catalog.guesses import guess_between, shared_tenants, type_column_of
from sql_helper.catalog.model import Relation
from sql_helper.features.schema.facts import DescribedTable
from sql_helper.features.schema.paths import Joined, JoinStep, Path, best_path, is_a_hub, rival_of
from sql_helper.sql import quote

_MOST_FOR_BOLD_GUESSES = 12
# An estimate of distinct values is rough, so fewer rows than this for each may well be one.
_REPEATS = 1.2


def join_lines(tables: Sequence[DescribedTable]) -> list[str]:
    relations = [facts.relation for facts in tables]
    pairs = permutations(relations[:_MOST_FOR_BOLD_GUESSES], 2)
    bold = [key for source, target in pairs for key in guess_between(source, target)]
    # One that has no keys, such as a view, would lead nowhere as a start.
    has_a_guess = {table for key in bold for table in (key.source, key.target)}
    relations.sort(key=lambda table: not (table.references or table.referenced_by or table in has_a_guess))
    clause = _FromClause(relations[0], tables)
    notes = list(_polymorphic_columns(relations))
    while wanted := [relation for relation in relations if relation not in clause.joined]:
        path = best_path(clause.joined, wanted, bold)
        if not path:
            unreached = ", ".join(map(str, wanted))
            notes.append(f"no foreign key, declared or likely, leads from {relations[0]} to {unreached}")
            break
        rival = rival_of(path, clause.joined)
        if rival:
            notes.append(f"another path of equal length: {_by_names(rival)}")
        for step in path:
            clause.add(step)
    if len(clause.joined) == 1:
        return notes
    return ["join path:", *clause.lines, *notes]


class _FromClause:
    def __init__(self, first: Relation, tables: Sequence[DescribedTable]) -> None:
        self._facts = {facts.relation: facts for facts in tables}
        self.lines = [f"FROM {first}"]
        self.joined: Joined = {first: None}
        self._aliases = {first: first.name}
        self._optional: set[Relation] = set()

    def add(self, step: JoinStep) -> None:
        step = self._within_a_tenant(step)
        start, end = step.start, step.end
        alias = end.name if end.name not in self._aliases.values() else f"t{len(self._aliases) + 1}"
        self._aliases[end] = alias
        # An inner join after an outer one would drop the rows again.
        if start in self._optional or (step.goes_up and step.is_nullable):
            self._optional.add(end)
        table = str(end) if alias == end.name else f"{end} AS {alias}"
        join = "LEFT JOIN" if end in self._optional else "JOIN"
        line = f"{join} {table} ON {_condition(step, self._aliases[start], alias)}"
        remarks = self._remarks(step)
        self.lines.append(f"{line} -- {'; '.join(remarks)}" if remarks else line)
        self.joined[end] = start if step.goes_up and step.fans_back else None
        if step.multiplies:
            self.joined[start] = self.joined[start] or end

    def _within_a_tenant(self, step: JoinStep) -> JoinStep:
        """Ids that repeat are most often unique for each tenant."""
        key = step.key
        if not self._repeats(step):
            return step
        tenants = [name for name in shared_tenants(key.source, key.target) if name not in key.columns]
        wider = key._replace(columns=(*tenants, *key.columns), target_columns=(*tenants, *key.target_columns))
        return step._replace(key=wider)

    def _repeats(self, step: JoinStep) -> bool:
        """The data shows that what was guessed to be a key is none."""
        key = step.key
        is_a_simple_guess = not key.oid and len(key.target_columns) == 1
        if not is_a_simple_guess or key.target not in self._facts or key.target.is_unique(key.target_columns):
            return False
        return self._facts[key.target].rows_for_each(key.target_columns[0]) > _REPEATS

    def _remarks(self, step: JoinStep) -> list[str]:
        remarks = []
        key = step.key
        sibling = self.joined[step.start] if step.multiplies else None
        pairing = f"pairs every {sibling} with every {step.end} of the same {step.start}"
        if sibling and is_a_hub(step.start):
            remarks.append(f"relates nothing: it {pairing}")
        elif sibling:
            remarks.append(f"multiplies rows: it {pairing}, related or not")
        elif step.multiplies:
            remarks.append(f"multiplies rows: many {step.end} for each {step.start}")
        if self._repeats(step):
            column = quote.identifier(key.target_columns[0])
            remarks.append(f"multiplies rows until you pick one: {column} repeats in {key.target}")
        if not step.goes_up and step.is_nullable and key.oid:
            remarks.append(f"drops the rows of {step.end} whose {quote.identifier(step.end_columns[-1])} is NULL")
        if step.multiplies and step.end not in self._optional:
            remarks.append(f"drops the rows of {step.start} that have none")
        if not key.oid:
            remarks.append("a guess from names and types")
        if not key.oid and not step.multiplies and not step.end.is_unique(step.end_columns):
            remarks.append("no key says that it matches one row")
        return remarks


def _polymorphic_columns(relations: Sequence[Relation]) -> Iterator[str]:
    for table in relations:
        keyed = table.referring_columns
        for column in table.columns:
            type_column = type_column_of(table, column.name)
            if type_column and column.name not in keyed:
                link = f"{table}.{quote.identifier(column.name)}"
                yield f"{link} may be the real link: join on it, and filter by {quote.identifier(type_column)}"


def _by_names(path: Path) -> str:
    return ", then ".join(_condition(step, step.start.name, step.end.name) for step in path)


def _condition(step: JoinStep, start: str, end: str) -> str:
    pairs = zip(step.end_columns, step.start_columns, strict=True)
    return " AND ".join(f"{quote.qualified(end, theirs)} = {quote.qualified(start, ours)}" for theirs, ours in pairs)
