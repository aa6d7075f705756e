"""Reads the folder. Every use looks at it again, so an edit shows in the next call. All of this blocks."""

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sql_helper.features.schema.notes.mark import Author, unmarked
from sql_helper.features.schema.notes.parts import NotePart, parts_of
from sql_helper.text.wording import one_line, size

SUFFIXES = ".md", ".sql"
MOST_FILES = 2000
_LARGEST_BYTES = 512 * 1024
# What editors save in: Notepad's "Unicode" and PowerShell's `>` are UTF-16, and its "ANSI" is this code page.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True, eq=False)
class Note:
    name: str
    """Its path in the folder, with forward slashes."""
    author: Author
    text: str
    parts: Sequence[NotePart]


class NoteFiles(NamedTuple):
    files: tuple[Note, ...] = ()
    left_out: Sequence[str] = ()

    def named(self, name: str) -> Note | None:
        return next((note for note in self.files if note.name == name), None)


class NotesFolder:
    """Keeps each file's note for as long as the file is unchanged."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[tuple[Path, int, int, int], Note] = {}

    def read(self, folder: Path | None) -> NoteFiles:
        if not folder:
            return NoteFiles()
        folder = folder.expanduser()
        left_out: list[str] = []
        notes = {}
        with self._lock:
            for path in _files_in(folder, left_out):
                name = path.relative_to(folder).as_posix()
                try:
                    facts = path.stat()
                    key = path, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size
                    notes[key] = self._known.get(key) or read_note(path, name)
                except (OSError, ValueError) as failure:
                    why = failure.strerror if isinstance(failure, OSError) else failure
                    left_out.append(one_line(f"the note {name}: {why}", 200))
            self._known = notes
        return NoteFiles(tuple(notes.values()), left_out)


def read_note(path: Path, name: str) -> Note:
    """Raises OSError, or ValueError for a file that is no note."""
    from charset_normalizer import from_bytes  # slow to load, and most runs have no notes

    if not path.is_file():
        raise ValueError("it is not a file")
    if path.stat().st_size > _LARGEST_BYTES:
        raise ValueError(f"it is larger than {size(_LARGEST_BYTES)}")
    decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if decoded is None or "\0" in str(decoded):
        raise ValueError("it is not text; save it as UTF-8")
    author, text = unmarked("".join(f"{line}\n" for line in str(decoded).splitlines()))
    return Note(name, author, text, parts_of(text, is_sql=path.suffix.lower() == ".sql"))


def _files_in(folder: Path, left_out: list[str]) -> Iterator[Path]:
    def note_failure(failure: OSError) -> None:
        left_out.append(one_line(f"the notes in {failure.filename}: {failure.strerror}", 200))

    found = 0
    for parent, folders, files in os.walk(folder, onerror=note_failure):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(files):
            # An editor's lock and swap files start with one of these.
            if name.lower().endswith(SUFFIXES) and not name.startswith((".", "~$")):
                found += 1
                if found > MOST_FILES:
                    left_out.append(f"the notes after the first {MOST_FILES:,}")
                    return
                yield Path(parent, name)
