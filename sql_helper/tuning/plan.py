"""PostgreSQL's plan for a statement, and its compact form."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from sql_helper.db.query import Answer, Query
from sql_helper.sql import quote
from sql_helper.sql.binding import Binding
from sql_helper.text.wording import one_line

_MOST_LINES = 40
# Of a worker's rows: the leader scans too, between gathering theirs.
_LEADERS_SHARE = 0.5
_NOT_SHOWN = "Hash", "Materialize", "Gather", "Gather Merge"
_DETAILS = "Index Cond", "Hash Cond", "Merge Cond", "Join Filter", "Filter", "Sort Key", "Group Key"
_NOTHING = {"Node Type": "Nothing, by a rule", "Total Cost": 0, "Plan Rows": 0}
STAND_IN = re.compile(r"\(InitPlan \w+\)\.col1|\$\d+")
"""A value that the planner cannot see, as a plan prints it."""


@dataclass(eq=False)
class PlanNode:
    facts: Mapping[str, Any]
    parent: "PlanNode | None" = field(repr=False)
    children: list["PlanNode"] = field(default_factory=list)
    what_if: str = ""
    """What to call its index, if that is a hypothetical one."""

    @property
    def kind(self) -> str:
        return str(self.facts["Node Type"])

    @property
    def rows(self) -> float:
        """For one run of this step, by all its parallel workers: measured if there is a measurement."""
        rows = float(self.facts["Actual Rows" if self.facts.get("Actual Loops") else "Plan Rows"])
        gather = self._gather
        if gather and self.facts["Parallel Aware"]:
            rows *= gather.facts["Workers Planned"] + _LEADERS_SHARE
        return rows

    @property
    def milliseconds(self) -> float:
        # Parallel workers count as loops, but run at the same time.
        loops = 1 if self._gather else self.facts.get("Actual Loops", 0)
        return float(self.facts.get("Actual Total Time", 0) * loops)

    @property
    def _gather(self) -> "PlanNode | None":
        """The step above it that starts parallel workers, if any."""
        return next((step for step in self.ancestors() if "Workers Planned" in step.facts), None)

    @property
    def title(self) -> str:
        facts = self.facts
        join = facts.get("Join Type", "Inner")
        kind = facts.get("Operation", self.kind) if self.kind == "ModifyTable" else self.kind
        parts = [kind, "" if join == "Inner" else f"({join.lower()})"]
        parts += [quote.identifier(facts[name]) for name in ("Relation Name", "CTE Name") if name in facts]
        if "Index Name" in facts:
            parts.append(f"using {self.what_if or quote.identifier(facts['Index Name'])}")
        return " ".join(filter(None, parts))

    def walk(self) -> Iterator["PlanNode"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ancestors(self) -> Iterator["PlanNode"]:
        step = self.parent
        while step:
            yield step
            step = step.parent


@dataclass(frozen=True)
class Plan:
    binding: Binding
    """What was explained."""
    root: PlanNode
    milliseconds: float | None
    planning_seconds: float
    added_by_rules: Sequence[PlanNode]
    is_generic: bool = False
    """It has stand-ins for placeholders that had no value."""

    @property
    def cost(self) -> float:
        return float(self.root.facts["Total Cost"])

    def lines(self, remark: str = "") -> list[str]:
        lines = [line for root in (self.root, *self.added_by_rules) for line in _lines(root, 1, self.is_generic)]
        took = "" if self.milliseconds is None else f", ran in {self.milliseconds:.1f} ms"
        more = [f"  … {len(lines) - _MOST_LINES} more steps"] if len(lines) > _MOST_LINES else []
        return [f"plan (cost {self.cost:.0f}{took}{remark}):", *lines[:_MOST_LINES], *more]


def explaining(binding: Binding, *, analyze: bool = False, verbose: bool = True) -> Query:
    """The guard must have passed the statement, since even planning runs functions."""
    # HypoPG stands aside at the word ANALYZE, even with `false` after it.
    options = f"FORMAT JSON, SUMMARY, VERBOSE {verbose}"
    if analyze:
        options += ", ANALYZE"
    return Query(f"EXPLAIN ({options}) {binding.sql}", binding.values, binding.types)


def read_plan(answer: Answer, binding: Binding, *, is_generic: bool = False) -> Plan:
    # A rule can turn one statement into several, or into none, or into a NOTIFY, which has no plan.
    results = [result for result in answer.records[0][0] if isinstance(result, dict) and "Plan" in result]
    results = results or [{"Plan": _NOTHING}]
    root, *added = (_step(result["Plan"], None) for result in results)
    planning_seconds = results[0].get("Planning Time", 0) / 1000
    return Plan(binding, root, results[0].get("Execution Time"), planning_seconds, added, is_generic)


def _step(facts: Mapping[str, Any], parent: PlanNode | None) -> PlanNode:
    step = PlanNode(facts, parent)
    for child in facts.get("Plans", ()):
        is_a_stand_in = child["Node Type"] == "Result" and child.get("Output", [""])[0].startswith("NULL::")
        if not is_a_stand_in:
            step.children.append(_step(child, step))
    return step


def _lines(step: PlanNode, depth: int, generic: bool) -> Iterator[str]:
    if step.kind in _NOT_SHOWN and len(step.children) == 1:
        yield from _lines(step.children[0], depth, generic)
        return
    figures = f"~{_estimated_rows(step):.0f} rows{_measurements(step)}"
    yield f"{'  ' * depth}{step.title} [{figures}] {_details(step, generic)}".rstrip()
    is_append = step.kind.endswith("Append")
    for _, alike in groupby(step.children, key=lambda child: child.kind if is_append else id(child)):
        first, *rest = alike
        yield from _lines(first, depth + 1, generic)
        if len(rest) > 1:
            yield f"{'  ' * (depth + 1)}… and {len(rest)} more like it"
        elif rest:
            yield from _lines(rest[0], depth + 1, generic)


def _details(step: PlanNode, generic: bool) -> str:
    """Its conditions and keys, without its own alias and the commonest casts."""
    facts = step.facts
    parts = []
    for key in _DETAILS:
        if key in facts:
            parts.append(", ".join(facts[key]) if key.endswith("Key") else facts[key])
    text = " ".join(parts)
    if "Alias" in facts:
        text = text.replace(f"{facts['Alias']}.", "")
    text = re.sub(r"::(text|bpchar|timestamp with(out)? time zone)\b(?!\[)", "", text)
    if generic:
        text = STAND_IN.sub("?", text)
    return one_line(text, 140)


def _measurements(step: PlanNode) -> str:
    facts = step.facts
    if "Actual Loops" not in facts:
        return ""
    loops = f" ×{facts['Actual Loops']}" if facts["Actual Loops"] != 1 else ""
    return f", actual {facts['Actual Rows']:.0f}{loops}, {step.milliseconds:.1f} ms"


def _estimated_rows(step: PlanNode) -> float:
    """For a write, the rows that it changes. Its own estimate is of those that it returns."""
    if step.kind == "ModifyTable":
        for child in step.children:
            if child.facts["Parent Relationship"] == "Outer":
                return float(child.facts["Plan Rows"])
    return float(step.facts["Plan Rows"])
