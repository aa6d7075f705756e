"""Gathers a script's plans, with the indexes that it builds taken into account, and advises one set for them all."""

from dataclasses import replace

from sql_helper.catalog.snapshot import Snapshot
from sql_helper.errors import Code, Error
from sql_helper.features.review.notes import Notes
from sql_helper.sql import commands, quote, reads
from sql_helper.sql.indexes import read_definition
from sql_helper.sql.reads import Read
from sql_helper.sql.splice import with_literals
from sql_helper.sql.statement import Statement
from sql_helper.text.wording import one_line
from sql_helper.tuning import wording
from sql_helper.tuning.advice import advise
from sql_helper.tuning.hypopg import Lab
from sql_helper.tuning.plan import Plan
from sql_helper.tuning.planning import Planner
from sql_helper.tuning.tables import Tables, stored_in
from sql_helper.tuning.workload import Planned, WhatIf


class IndexReview:
    def __init__(self, planner: Planner, snapshot: Snapshot, notes: Notes) -> None:
        self._planner = planner
        self._notes = notes
        self._tables = Tables(snapshot, {}, {})
        self._workload: list[Planned] = []
        self._what_ifs: list[WhatIf] = []
        self._dropped: set[str] = set()

    def assume(self, statement: Statement, command: commands.CreateIndex) -> None:
        """The plans that come later take this index to exist."""
        table = self._tables.snapshot.named(command.table.name) if command.table else None
        if table:
            written = with_literals(statement).as_statement()
            uses = reads.to_plan(written, changes_rows=False).uses
            label = f"the index of line {statement.line}"
            self._what_ifs.append(WhatIf(label, command.name, table, read_definition(written.text), uses))

    def forget(self, command: commands.Drop) -> None:
        """The plans that come later do without these indexes, if the script itself built them."""
        names = {name[-1] for name in command.names}
        self._what_ifs = [what_if for what_if in self._what_ifs if what_if.name not in names]
        self._dropped |= names

    async def add(self, read: Read, plan: Plan, scanned: Tables) -> tuple[Planned, str]:
        """Also gives a remark for the plan's heading, if the script's own indexes bear on it."""
        known = self._tables
        self._tables = Tables(known.snapshot, {**known.facts, **scanned.facts}, scanned.extensions or known.extensions)
        label = f"line {read.statement.line}" if self._notes.is_script else ""
        query = await self._with_what_ifs(Planned(label, read, plan, scanned))
        self._workload.append(query)
        self._note_dropped_indexes(query)
        if not query.assumed:
            return query, ""
        if plan.milliseconds is not None:
            self._notes.leave_out("analyze, for the plans that assume an index of the script")
        used = {node.what_if for node in query.plan.root.walk()}
        unused = [f"; {each.label} is not used" for each in query.assumed if each.label not in used]
        return query, f", and {plan.cost:.0f} without the script's indexes{''.join(unused)}"

    async def advise(self) -> None:
        advice = await advise(self._planner, self._workload, self._tables, self._what_ifs)
        self._notes.findings += wording.findings(advice)
        summary = wording.summary(advice)
        if summary and self._notes.is_script:
            self._notes.add_status(summary)
        unseen = wording.unseen(advice)
        if unseen:
            self._notes.not_checked(f"indexes on {unseen}. {wording.HOW_TO_SEE}")
        if advice.stopped_by:
            self._notes.not_checked(f"other indexes, as the search stopped: {advice.stopped_by}")

    def _note_dropped_indexes(self, query: Planned) -> None:
        used = {node.facts.get("Index Name") for node in query.plan.root.walk()}
        for name in sorted(self._dropped & used):
            index = quote.identifier(name)
            self._notes.not_checked(f"the plan of {query.label} without {index}, which it uses and the script drops")

    async def _with_what_ifs(self, query: Planned) -> Planned:
        read_tables = {scan.table for scan in query.scans}
        for what_if in self._what_ifs:
            if read_tables.isdisjoint(stored_in(what_if.table)):
                continue
            try:
                query = await self._assuming(query, what_if)
            except Error as error:
                self._notes.not_checked(f"what {what_if.label} does to later plans: {one_line(error.message, 200)}")
        return query

    async def _assuming(self, query: Planned, what_if: WhatIf) -> Planned:
        schema = query.tables.extensions.get("hypopg")
        if not schema:
            raise Error(Code.SQL_ERROR, wording.NO_HYPOPG)
        # Making even a hypothetical index may run the functions in it, so the guard judges it too.
        read = replace(query.read, uses=query.read.uses | what_if.uses)
        query = replace(query, read=read, assumed=[*query.assumed, what_if])
        return replace(query, plan=await Lab(self._planner, schema).plan_assuming(query))
