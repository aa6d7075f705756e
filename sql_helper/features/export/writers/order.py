"""What the server and a writer say to each other.

The first line of a writer's stdin is its order, as JSON. Each later line is a length, up to which the file of rows now
holds whole rows. When stdin ends, the writer completes its file, and prints its notes or its failure as JSON.
Before that it prints a blank line for each batch, which fails, and so stops it, if the server has been killed.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from sql_helper.errors import Error
from sql_helper.text.wording import MB

SHEET_ROWS = 1_048_575
"""Under the header."""
_BATCH_BYTES = 2 * MB


class Field(NamedTuple):
    name: str
    type: str
    """Always a built-in one, such as `int4` or `text[]`."""
    modifier: int = -1


class Order(NamedTuple):
    rows_path: str
    draft_path: str
    fields: list[Field]
    time_zone: str


class Batches:
    """Whole rows, a few megabytes at a time. The first reading waits for the server, and a later one starts again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lengths: list[int] = []

    def __iter__(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            length = 0
            for length in self._each_length():
                if length - file.tell() >= _BATCH_BYTES:
                    print(flush=True)
                    yield file.read(length - file.tell())
            if length > file.tell():
                yield file.read(length - file.tell())

    def _each_length(self) -> Iterator[int]:
        yield from self._lengths
        for line in sys.stdin:
            self._lengths.append(int(line))
            yield int(line)


def carry_out(write: Callable[[Order, Batches], list[str]]) -> None:
    rows_path, draft_path, fields, time_zone = json.loads(sys.stdin.readline())
    order = Order(rows_path, draft_path, [Field(*field) for field in fields], time_zone)
    outcome: dict[str, object]
    try:
        outcome = {"notes": write(order, Batches(Path(rows_path)))}
    except OSError as failure:
        outcome = {"disk_error": os.strerror(failure.errno) if failure.errno else str(failure)}
    except Error as error:
        outcome = {"code": error.code, "message": error.message, "next_step": error.next_step}
    try:
        print(json.dumps(outcome), flush=True)
    except OSError:
        # The server is gone, and nobody else would remove the rows.
        shutil.rmtree(Path(rows_path).parent, ignore_errors=True)
