"""A tool's result, taken apart as a model would read it."""

import re
from dataclasses import dataclass

_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}


@dataclass(frozen=True)
class Reply:
    content: list
    is_error: bool

    @property
    def text(self):
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def code(self):
        """None unless this is an error."""
        return self.text.partition(":")[0] if self.is_error else None

    @property
    def status(self):
        return self.text.partition("\n\n")[0]

    @property
    def first_line(self):
        return self.text.partition("\n")[0]

    @property
    def warnings(self):
        return [line for line in self.status.split("\n") if line.startswith("warning: ")]

    @property
    def header(self):
        """A `name:type` for each column."""
        return self._table()[0]

    @property
    def rows(self):
        return self._table()[1:]

    @property
    def next_call(self):
        """The arguments that the status gives for get_query_result. Empty when there is nothing more."""
        arguments = {}
        if task := re.search(r'task_id="([^"]+)"', self.status):
            arguments["task_id"] = task[1]
        if offset := re.search(r"offset=(\d+)", self.status):
            arguments["offset"] = int(offset[1])
        return arguments

    def _table(self):
        _, blank_line, table = self.text.partition("\n\n")
        assert blank_line and not self.is_error, f"not a reply with rows: {self.text[:2000]}"
        return [[_unescape(cell) for cell in line.split("\t")] for line in table.split("\n")]


def _unescape(cell):
    return None if cell == r"\N" else re.sub(r"\\(.?)", lambda escape: _ESCAPED[escape[1]], cell)
