"""What a review has to say so far."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sql_helper.results.findings import Finding, report
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Statement
from sql_helper.text.wording import count


class Notes:
    def __init__(self, *, is_script: bool, is_migration: bool) -> None:
        self.is_script = is_script
        self.findings: list[Finding] = []
        self._status: dict[str, None] = {}
        self.background: list[str] = []
        self._is_migration = is_migration
        self.is_partial = False
        """Part of the script was not checked, so that finding nothing is no all-clear."""

    def add(self, statement: Statement, findings: Iterable[Finding], background: Sequence[str] = ()) -> None:
        where = f"line {statement.line}: " if self.is_script else ""
        self.findings += (replace(finding, title=where + finding.title) for finding in findings)
        if background:
            self.background += where + background[0], *background[1:]

    def add_status(self, line: str) -> None:
        self._status[line] = None

    def leave_out(self, what: str) -> None:
        self.add_status(f"left out: {what.strip()}")

    def not_checked(self, what: str) -> None:
        self.add_status(f"not checked: {what}")

    def reply(self, cap: int) -> Reply:
        found = len(set(self.findings))
        verdict = f"{count(found, 'finding')}, worst first" if found else "no problems found"
        has_gaps = any(line.startswith(("not checked:", "left out:")) for line in self._status)
        if not found and (self.is_partial or (self._is_migration and has_gaps)):
            verdict += " in what was checked"
        if found > 1:
            verdict += "; each fix mends its own finding only"
        status = [verdict, *self._status]
        return report(status, self.findings, cap, self.background)
