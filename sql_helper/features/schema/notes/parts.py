"""Cuts a file into parts that can be found and shown by themselves: a glossary's terms, or a script's queries."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADING = re.compile(r"#{1,6} +(.*?)[ #]*")
_ITEM = re.compile(r"(?:[-*+]|\d+\.) +|\|")
# `**Term**: …`, `- Term: …` or `| Term | …`.
_TERM = re.compile(r"(?:(?:[-*+]|\d+\.|\|) +)?[*_`]*([^:|*`\n]{1,60}?)[*_`]*(?::| - | – | — | \|)")
_AFTER_A_QUERY = re.compile(r"(?<=;)[ \t]*\n\s*(?=--|/\*)")
_COMMENTS = re.compile(r"(?:\s*(?:--[^\n]*|/\*.*?\*/))*", re.DOTALL)
_LONG_SECTION = 700


class Part(NamedTuple):
    title: str
    text: str
    is_sql: bool = False


def parts_of(text: str, *, is_sql: bool) -> list[Part]:
    found = _queries(text) if is_sql else _sections(text)
    return [part._replace(text=part.text.strip()) for part in found if part.text.strip()]


def _queries(text: str) -> Iterator[Part]:
    for query in _AFTER_A_QUERY.split(text):
        comments = _COMMENTS.match(query)
        yield Part(comments[0][:300] if comments else "", query, is_sql=True)


def _sections(text: str) -> Iterator[Part]:
    title, blocks = "", [""]
    is_in_code = False
    for line in text.split("\n"):
        heading = None if is_in_code else _HEADING.fullmatch(line)
        if heading:
            yield from _section(title, blocks)
            title, blocks = heading[1], [""]
        # Code stays with the words that lead to it.
        elif (
            not is_in_code
            and not line.startswith(("```", " ", "\t"))
            and line
            and (blocks[-1].endswith("\n\n") or _ITEM.match(line))
        ):
            blocks.append("")
        blocks[-1] += f"{line}\n"
        is_in_code ^= line.lstrip().startswith("```")
    yield from _section(title, blocks)


def _section(title: str, blocks: list[str]) -> Iterator[Part]:
    whole = "".join(blocks)
    if len(whole) <= _LONG_SECTION:
        # A heading alone says nothing.
        if not _HEADING.fullmatch(whole.strip()):
            yield Part(title, whole)
        return
    for block in blocks:
        term = _TERM.match(block)
        if not _HEADING.fullmatch(block.strip()):
            yield Part(term[1] if term else title, block)
