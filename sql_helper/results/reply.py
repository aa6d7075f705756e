"""What a tool gives back. It stays data until `server/dispatch.py` renders it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class ToolCall(NamedTuple):
    """A call that a reply suggests."""

    tool: str
    arguments: Mapping[str, object]

    def render(self, database: str | None = None) -> str:
        arguments = dict(self.arguments)
        if database and "task_id" not in arguments:  # a task knows its own
            arguments = {"database": database} | arguments
        given = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items() if value]
        return f"{self.tool}({', '.join(given)})"


Line = str | tuple[str | ToolCall, ...]
"""A status line, in parts if it has calls in it."""


@dataclass(frozen=True)
class Reply:
    status: Sequence[Line] = ()
    body: Sequence[str] = ()
    """Lines, or blocks of them."""
    rows: int = 0
    """How many rows the body has."""
    png: bytes | None = None
    is_running: bool = False

    @property
    def names_a_task(self) -> bool:
        """The caller can come back for the task, which must then be kept."""
        parts = (part for line in self.status if isinstance(line, tuple) for part in line)
        return any(isinstance(part, ToolCall) and "task_id" in part.arguments for part in parts)

    def render(self, database: str | None = None) -> str:
        """`database` is named in the suggested calls, which would otherwise go to the first one."""
        status = [render_status(self.status, database)] if self.status else []
        blank_line = [""] if status and self.body else []
        return "\n".join([*status, *blank_line, *self.body])


def with_next_call(text: str, call: ToolCall) -> Line:
    return f"{text}; next: ", call


def get_result(task_id: str, offset: int = 0) -> ToolCall:
    return ToolCall("get_query_result", {"task_id": task_id, "offset": offset})


def render_status(status: Sequence[Line], database: str | None = None) -> str:
    return "\n".join([_render_line(line, database) for line in status])


def status_size(status: Sequence[Line]) -> int:
    return len(render_status(status).encode())


def _render_line(line: Line, database: str | None) -> str:
    if isinstance(line, str):
        return line
    return "".join(part if isinstance(part, str) else part.render(database) for part in line)
