"""Cuts a file into parts that can be found and shown by themselves: a glossary's terms, or a script's queries."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_HEADING = re.compile(r"(#{1,6}) +(.*?)[ #]*")
_ITEM = re.compile(r"(?:[-*+]|\d+\.) +|\|")
# `**Term**: …`, `- Term: …` or `| Term | …`.
_TERM = re.compile(r"(?:(?:[-*+]|\d+\.|\|) +)?[*_`]*([^:|*`\n]{1,60}?)[*_`]*(?::| - | – | — | \|)")
# A query ends at a semicolon that has a comment on a later line, which is the next query's title.
_QUERY = re.compile(r".*?(?:;[ \t]*(?:--[^\n]*)?\n\s*(?=--|/\*)|\Z)", re.DOTALL)
_TABLE_RULE = re.compile(r"\|[ :|-]*-[ :|-]*")
_COMMENTS = re.compile(r"(?:\s*(?:--[^\n]*|/\*.*?\*/))*", re.DOTALL)
_LONG_SECTION = 700


class NotePart(NamedTuple):
    title: str
    text: str
    is_sql: bool = False


def parts_of(text: str, *, is_sql: bool) -> list[NotePart]:
    found = _queries(text) if is_sql else _sections(text)
    return [part._replace(text=part.text.strip()) for part in found if part.text.strip()]


def _queries(text: str) -> Iterator[NotePart]:
    for query in _QUERY.findall(text):
        comments = _COMMENTS.match(query)
        yield NotePart(comments[0][:300] if comments else "", query, is_sql=True)


def _sections(text: str) -> Iterator[NotePart]:
    headings: list[re.Match[str]] = []
    blocks = [""]
    is_in_code = False
    for line in text.split("\n"):
        heading = None if is_in_code else _HEADING.fullmatch(line)
        if heading:
            yield from _section(headings, blocks)
            headings = [*(outer for outer in headings if len(outer[1]) < len(heading[1])), heading]
            blocks = [""]
            continue
        if not is_in_code and _starts_a_block(line, blocks[-1]):
            blocks.append("")
        blocks[-1] += f"{line}\n"
        if line.lstrip().startswith("```"):
            is_in_code = not is_in_code
    yield from _section(headings, blocks)


def _starts_a_block(line: str, before: str) -> bool:
    """Code stays with the words that lead to it, and a table's rule with its header."""
    if not line or line.startswith(("```", " ", "\t")) or _TABLE_RULE.fullmatch(line):
        return False
    return before.endswith("\n\n") or bool(_ITEM.match(line))


def _section(headings: Sequence[re.Match[str]], blocks: Sequence[str]) -> Iterator[NotePart]:
    """A part keeps the headings above it, as `Definition` alone would not tell of what."""
    whole = "".join(blocks)
    above = "".join(f"{heading[0]}\n" for heading in headings)
    # The outermost heading is about the whole file, so it is the title only where there is no other.
    title = ": ".join(heading[2] for heading in headings[1:] or headings)
    if len(whole) <= _LONG_SECTION:
        if whole.strip():
            yield NotePart(title, above + whole)
        return
    table_header = ""
    for block in filter(str.strip, blocks):
        if _TABLE_RULE.search(block):
            table_header = block
            continue
        term = _TERM.match(block)
        header = table_header if block.startswith("|") else ""
        yield NotePart(term[1] if term else title, above + header + block)
