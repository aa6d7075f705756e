"""Gets a password from a command, as for a cloud token that expires."""

import shutil
from collections.abc import Sequence

from sql_helper.errors import Code, Error
from sql_helper.programs import output_of

_SECONDS = 30


async def password_from(command: Sequence[str]) -> str:
    """Neither its arguments nor what it prints is ever shown: any of that could be secret."""
    # which() also finds the .cmd files that cloud tools are on Windows.
    program = shutil.which(command[0])
    if not program:
        raise _failed("names a program that was not found", "Give its absolute path, or add PATH to the entry's env.")
    try:
        status, output = await output_of([program, *command[1:]], b"", _SECONDS)
    except TimeoutError:
        raise _failed(f"did not end in {_SECONDS} s") from None
    except OSError as failure:
        raise _failed(f"could not be started: {failure.strerror}") from None
    if status:
        raise _failed(f"ended with status {status}")
    password = output.decode("utf-8-sig", errors="replace").strip("\r\n")
    if not password:
        raise _failed("printed nothing")
    return password


def _failed(how: str, advice: str = "Run it in a terminal to see why; a cloud login may have expired.") -> Error:
    return Error(Code.CONNECTION_FAILED, f"the password command (SQL_HELPER_PASSWORD_COMMAND) {how}", next_step=advice)
