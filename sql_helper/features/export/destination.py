"""A file in the export folder that appears whole or not at all, and never in place of another."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import IO

from sql_helper.errors import Code, Error
from sql_helper.text.file_names import is_plain_name


def check_name(name: str, extensions: list[str]) -> None:
    if not is_plain_name(name):
        raise Error(
            Code.INVALID_ARGUMENT,
            "file_name must be a plain name with no folder, such as orders.csv",
            next_step="The file always goes in the owner's export folder.",
        )
    if Path(name).suffix.lower() not in extensions:
        raise Error(Code.INVALID_ARGUMENT, f"file_name must end in {' or '.join(extensions)}")


class Destination:
    """Every method blocks, and belongs in a thread."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder.expanduser().absolute() / name
        self._file: IO[bytes] | None = None

    def open(self) -> None:
        if os.path.lexists(self.path):
            raise FileExistsError
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = tempfile.NamedTemporaryFile(dir=self.path.parent, prefix=".", suffix=".part", delete=False)  # noqa: SIM115

    def write(self, data: bytes) -> None:
        assert self._file
        self._file.write(data)

    def publish(self) -> None:
        assert self._file
        self._file.close()
        # A rename would replace a file or a link that has appeared meanwhile. This takes the name only if it is free.
        self.path.touch(0o600, exist_ok=False)
        try:
            Path(self._file.name).replace(self.path)
        except OSError:
            self.path.unlink()
            raise
        self._file = None

    def discard(self) -> None:
        if self._file:
            with suppress(OSError):  # closing tries a failed write again
                self._file.close()
            Path(self._file.name).unlink(missing_ok=True)

    def explain(self, failure: OSError) -> Error:
        if isinstance(failure, FileExistsError) and self.path.parent.is_dir():
            return Error(
                Code.FILE_EXISTS, f"{self.path} exists, and is never overwritten", next_step="Choose another name."
            )
        return Error(
            Code.DISK_ERROR,
            f"cannot write to {self.path.parent}: {failure.strerror}; no file was left",
            next_step="Export fewer rows, or have the server's owner free space or check SQL_HELPER_EXPORT_DIR.",
        )
