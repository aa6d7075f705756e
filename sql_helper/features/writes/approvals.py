"""Carries a question to a terminal and a person's yes back, for hosts that cannot ask.

Both are files in a private folder. It is under the home folder, since hosts pass on no other variable that names one.
"""

import asyncio
import os
import re
import shlex
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sql_helper.errors import Code, Error

LASTS_SECONDS = 600

_CODE_LENGTH = 10
_CODE = re.compile(f"[0-9a-f]{{{_CODE_LENGTH}}}")


@dataclass(frozen=True)
class Question:
    digest: str
    """Of the call and all that it would destroy. A yes is good for this alone."""
    text: str


def offer(question: Question) -> str:
    """Gives the command that shows the question."""
    code = question.digest[:_CODE_LENGTH]
    asked = _folder(create=True) / f"{code}.asked"
    asked.touch(mode=0o600)
    asked.write_bytes(f"{question.digest}\n{question.text}".encode())
    asyncio.get_running_loop().call_later(LASTS_SECONDS + 1, sweep)
    # A server that uvx started is on no PATH.
    script = Path(sys.executable).with_name("sql-helper")
    program = [str(script)] if script.exists() else [sys.executable, "-m", "sql_helper"]
    return shlex.join([*program, "approve", code])


def find(code: str) -> Question:
    code = code.strip().lower()
    if _CODE.fullmatch(code):
        with suppress(FileNotFoundError):
            digest, _, text = _folder().joinpath(f"{code}.asked").read_bytes().decode().partition("\n")
            return Question(digest, text)
    raise Error(
        Code.INVALID_ARGUMENT,
        "no write is waiting under this code",
        detail=f"A code lasts {LASTS_SECONDS // 60} minutes, for the user and the machine that the server runs on.",
        next_step="Have the same call sent again, and run the command in its reply.",
    )


def answer(question: Question, *, is_yes: bool) -> None:
    asked = _folder() / f"{question.digest[:_CODE_LENGTH]}.asked"
    if not asked.exists():
        raise Error(Code.INVALID_ARGUMENT, "the question has expired", next_step="Have the same call sent again.")
    asked.unlink()
    if is_yes:
        asked.with_name(f"{question.digest}.yes").touch(mode=0o600)


def take(digest: str) -> bool:
    """Whether a person has said yes. That is then used up, also for any other server."""
    try:
        _folder().joinpath(f"{digest}.yes").unlink()
    except (OSError, Error):
        return False
    return True


def sweep() -> None:
    with suppress(OSError, Error):
        _folder()


def _folder(*, create: bool = False) -> Path:
    """With what has expired removed from it."""
    folder = Path.home() / ".sql-helper-approvals"
    if create:
        folder.mkdir(mode=0o700, exist_ok=True)
    facts = folder.lstat()
    if sys.platform != "win32" and (facts.st_uid != os.geteuid() or facts.st_mode & 0o077):
        raise Error(Code.INVALID_SETTING, f"{folder} is not private to this user", next_step="Remove it.")
    for file in folder.iterdir():
        with suppress(FileNotFoundError):
            if abs(time.time() - file.stat().st_mtime) > LASTS_SECONDS:
                file.unlink()
    return folder
