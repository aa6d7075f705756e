"""Turns a fault into a finding whose fix is the caller's own text with the smallest change."""

from sql_helper.answers.faults import Fault
from sql_helper.results.findings import Finding
from sql_helper.sql.layout import on_one_line
from sql_helper.sql.splice import edited
from sql_helper.sql.statement import Statement, split_script
from sql_helper.text.wording import one_line

_WHOLE_FIX_BYTES = 1500
_CONTEXT_CHARACTERS = 30


def mended(sql: str, fault: Fault) -> Statement:
    return split_script(edited(sql, fault.edits))[0]


def as_finding(sql: str, fault: Fault, *, can_fix: bool) -> Finding:
    evidence = " ".join(filter(None, [fault.evidence, fault.advice]))
    return Finding(fault.severity, fault.what, evidence, _fix(sql, fault) if can_fix else "")


def _fix(sql: str, fault: Fault) -> str:
    if len(sql) <= _WHOLE_FIX_BYTES:
        return on_one_line(edited(sql, fault.edits))
    changes = []
    for start, end, new in sorted(fault.edits):
        line = sql.count("\n", 0, start) + 1
        if start == end:
            changes.append(
                f"on line {line}, after {one_line(sql[max(0, start - _CONTEXT_CHARACTERS) : start], 100)} add {on_one_line(new)}"
            )
        else:
            changes.append(
                f"on line {line}, in place of {one_line(sql[start:end], 200)} write {on_one_line(new) or 'nothing'}"
            )
    return "; ".join(changes)
