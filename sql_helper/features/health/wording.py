"""Figures, sessions and groups of findings as short text."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.text.wording import duration, one_line

SHOWN = 5
_SQL_BYTES = 300
# Other clients' statements can set a role's password or hold a connection string.
_FROM_SECRET = re.compile(r"(\bpassword\s*(?:=|E?'|U&'|\$\w*\$)|://[^\s:/@]+:(?=[^\s/]*@)).*", re.I | re.S)


def name(row: Any, column: str = "name") -> str:
    return quote.qualified(row["schema"], row[column])


def statement(text: str) -> str:
    return one_line(_FROM_SECRET.sub(r"\1…", text), _SQL_BYTES)


def session(row: Any) -> str:
    """A row of activity.sql."""
    facts = [
        row["role"] and f"role {quote.identifier(row['role'])}",
        row["application"] and f"application {quote.shown(one_line(row['application'], 64))}",
        row["kind"] != "client backend" and row["kind"],
    ]
    if row["state"] and row["state_seconds"] is not None:
        facts.append(f"{row['state']} for {duration(row['state_seconds'])}")
    if row["state"] == "active" and row["wait"]:
        facts.append(f"waiting on {row['wait']}")
    if row["transaction_seconds"] is not None:
        facts.append(f"transaction open for {duration(row['transaction_seconds'])}")
    described = f"pid {row['pid']} ({', '.join(filter(None, facts))})"
    if row["hidden"] or not row["sql"]:
        return f"{described}, state and SQL not visible"
    label = "SQL" if row["state"] == "active" else "last SQL"
    return f"{described}, {label}: {statement(row['sql'])}"


def first_lines(rows: Sequence[Any], line: Callable[[Any], str], most: int = SHOWN) -> list[str]:
    lines = [line(row) for row in rows[:most]]
    if len(rows) > most:
        lines.append(f"and {len(rows) - most:,} more")
    return lines


def first_names(names: Sequence[str], most: int) -> str:
    return ", ".join(first_lines(names, str, most))


def grouped(
    severity: Severity, title: str, rows: Sequence[Any], evidence: Callable[[Any], str], fix: Callable[[Any], str] | str
) -> Finding:
    """One finding for all `rows`, which come worst first."""
    if not isinstance(fix, str):
        fixes = dict.fromkeys(fix(row) for row in rows[:SHOWN])
        fix = "\n".join(filter(None, fixes))
    return Finding(severity, title, "\n".join(first_lines(rows, evidence)), fix)
