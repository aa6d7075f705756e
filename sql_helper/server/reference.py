"""Prints docs/tools.md from the tools' definitions: `python -m sql_helper.server.reference > docs/tools.md`."""

import sys

from sql_helper.server.tools import TOOLS, Tool

_INTRODUCTION = """\
# Tools

This is what a model is told. It is generated from `sql_helper/server/tools.py` by
`uv run python -m sql_helper.server.reference > docs/tools.md`.

`execute_write` and `undo_write` are listed when [writes](writes.md) are on, `save_note` when a
[notes folder](schema.md#notes) is set, `export_query` when an [export folder](exports.md) is, and `chart_query` when the
`charts` extra is installed. With several databases, each tool that takes no `task_id` also takes `database`.
[Replies](replies.md) describes what comes back.
"""


def page() -> str:
    return "\n".join([_INTRODUCTION, *map(_section, TOOLS)])


def _section(tool: Tool) -> str:
    lines = [
        f"## `{tool.name}`",
        "",
        tool.description.replace("\\", "\\\\"),
        "",
        "| Argument | Type | Meaning |",
        "|---|---|---|",
    ]
    for argument in tool.arguments:
        schema = argument.schema()
        kind = ", ".join(f"`{choice}`" for choice in schema.get("enum", ())) or schema["type"]
        optional = "" if argument.required else " (optional)"
        lines.append(f"| `{argument.name}`{optional} | {kind} | {argument.description} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
