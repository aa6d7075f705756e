"""A file in the export folder that appears whole or not at all, and never in place of another."""

import os
import shutil
import tempfile
from pathlib import Path

from sql_helper.errors import Code, Error
from sql_helper.text.file_names import is_plain_name

_OWNER_ONLY = 0o600


def check_name(name: str, extensions: list[str]) -> None:
    if not is_plain_name(name):
        raise Error(
            Code.INVALID_ARGUMENT,
            "file_name must be a plain name with no folder, such as orders.csv",
            next_step="The file always goes in the owner's export folder.",
        )
    if Path(name).suffix.lower() not in extensions:
        raise Error(Code.INVALID_ARGUMENT, f"file_name must end in one of {', '.join(extensions)}")


class Destination:
    """The file is drafted in a hidden folder beside it, with whatever else its making needs. Every method blocks."""

    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder.expanduser().absolute() / name
        self._workspace: Path | None = None

    @property
    def draft(self) -> Path:
        assert self._workspace
        return self._workspace / "draft"

    def prepare(self) -> None:
        if os.path.lexists(self.path):
            raise FileExistsError
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._workspace = Path(tempfile.mkdtemp(dir=self.path.parent, prefix=".", suffix=".part"))
        self.draft.touch(_OWNER_ONLY)

    def publish(self) -> None:
        # A rename would replace a file or a link that has appeared meanwhile. This takes the name only if it is free.
        self.path.touch(_OWNER_ONLY, exist_ok=False)
        try:
            self.draft.replace(self.path)
        except OSError:
            self.path.unlink()
            raise

    def clean_up(self) -> None:
        if self._workspace:
            shutil.rmtree(self._workspace, ignore_errors=True)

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
