"""Turns a fault into a finding whose fix is the caller's own text with the smallest change."""

from sql_helper.answers.faults import Fault
from sql_helper.results.findings import Finding
from sql_helper.sql.one_line import on_one_line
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
    """The whole statement as mended or, for a long one, the changes to make."""
    if len(sql) <= _WHOLE_FIX_BYTES:
        return on_one_line(edited(sql, fault.edits))
    return "; ".join(_in_words(sql, *edit) for edit in sorted(fault.edits))


def _in_words(sql: str, start: int, end: int, new: str) -> str:
    line = sql.count("\n", 0, start) + 1
    if start == end:
        before = sql[max(0, start - _CONTEXT_CHARACTERS) : start]
        return f"on line {line}, after {one_line(before, 100)} add {on_one_line(new)}"
    old = one_line(sql[start:end], 200)
    return f"on line {line}, in place of {old} write {on_one_line(new) or 'nothing'}"
