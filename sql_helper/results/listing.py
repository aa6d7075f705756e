"""Fits lines of text under the cap on a reply, and says how to get the rest."""

from collections.abc import Iterable, Sequence

from sql_helper.results.reply import Line, Reply, ToolCall, render_status, status_size, with_next_call
from sql_helper.text.wording import shorten

# Room for line ends, and for the name of a database in the calls that the status suggests.
_SPARE = 120


def listing(status: Sequence[Line], items: Iterable[str], offset: int, total: int, cap: int, call: ToolCall) -> Reply:
    """`items` start at `offset`, and are made only as far as they are shown. `call` is the one being answered."""

    def more(next_offset: int) -> Line:
        showing = f"showing {offset + 1}-{next_offset} of {total}"
        next_call = call._replace(arguments={**call.arguments, "offset": next_offset})
        if len(next_call.render().encode()) > cap // 4:
            return f"{showing}; next: the same call with offset={next_offset}"
        return with_next_call(showing, next_call)

    lines = list(status)
    if status_size(lines) > cap // 3:
        lines = [shorten(render_status(lines), cap // 3)]
    room = cap - status_size([*lines, more(total)]) - _SPARE
    shown: list[str] = []
    for item in items:
        if not shown:
            item = shorten(item, room - 1)
        room -= len(item.encode()) + 1
        if room < 0:
            break
        shown.append(item)
    if offset and not shown:
        lines.append(f"the offset is past the end: there are {total}")
    elif offset + len(shown) < total:
        lines.append(more(offset + len(shown)))
    return Reply(lines, shown)
