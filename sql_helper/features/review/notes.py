"""What a review has to say so far."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sql_helper.results.findings import Finding, report
from sql_helper.results.reply import Reply
from sql_helper.sql.statement import Statement
from sql_helper.text.wording import count


class Notes:
    def __init__(self, *, is_script: bool) -> None:
        self.is_script = is_script
        self.findings: list[Finding] = []
        self.background: list[str] = []
        self._status: dict[str, None] = {}
        self._has_gaps = False
        """Something was not checked, so finding nothing is no all-clear."""

    def add(self, statement: Statement, findings: Iterable[Finding], background: Sequence[str] = ()) -> None:
        where = f"line {statement.line}: " if self.is_script else ""
        self.findings += (replace(finding, title=where + finding.title) for finding in findings)
        if background:
            heading, *rest = background
            self.background += [where + heading, *rest]

    def add_status(self, line: str) -> None:
        self._status[line] = None

    def leave_out(self, what: str) -> None:
        self._has_gaps = True
        self.add_status(f"left out: {what.strip()}")

    def not_checked(self, what: str) -> None:
        self._has_gaps = True
        self.add_status(f"not checked: {what}")

    def reply(self, cap: int) -> Reply:
        return report([self._verdict(), *self._status], self.findings, cap, self.background)

    def _verdict(self) -> str:
        found = len(set(self.findings))
        if not found:
            return "no problems found in what was checked" if self._has_gaps else "no problems found"
        verdict = f"{count(found, 'finding')}, worst first"
        if found > 1:
            verdict += "; each fix mends its own finding only"
        return verdict
