"""Fits lines of text under the cap on a reply, and says how to get the rest."""

import json
from collections.abc import Iterable, Mapping

from sql_helper.errors import shorten
from sql_helper.results.reply import Reply

# Room for line ends, and for the name of a database in the calls that the status suggests.
_SPARE = 120


def one_line(text: str, limit: int) -> str:
    """Text from the database, which must not pass for lines of ours."""
    return shorten(" ".join(text.split()), limit)


def call_text(tool: str, arguments: Mapping[str, object]) -> str:
    return f"{tool}({', '.join(f'{k}={json.dumps(v, ensure_ascii=False)}' for k, v in arguments.items() if v)})"


def listing(
    status: str, items: Iterable[str], offset: int, total: int, cap: int, tool: str, arguments: Mapping[str, object]
) -> Reply:
    """`items` start at `offset`, and are made only as far as they are shown."""

    def more(next_offset: int) -> str:
        call = call_text(tool, {**arguments, "offset": next_offset})
        if len(call.encode()) > cap // 4:
            call = f"the same call with offset={next_offset}"
        return f"showing {offset + 1}-{next_offset} of {total}; next: {call}"

    status = shorten(status, cap // 3) if status else ""
    room = cap - len(status.encode()) - len(more(total).encode()) - _SPARE
    shown: list[str] = []
    for item in items:
        item = item if shown else shorten(item, room - 1)
        room -= len(item.encode()) + 1
        if room < 0:
            break
        shown.append(item)
    paging = more(offset + len(shown)) if offset + len(shown) < total else ""
    if offset and not shown:
        paging = f"the offset is past the end: there are {total}"
    return Reply("\n\n".join(filter(None, ["\n".join(filter(None, [status, paging])), "\n".join(shown)])))
