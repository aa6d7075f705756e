"""What an entry's command would run, told from its words alone."""

import re
import shlex
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PureWindowsPath

_NAME = r"sql[-_.]+helper"
# The name with any extras and version, but not `name @ URL`, which says where it comes from.
_BY_NAME = re.compile(rf"\s*{_NAME}(?:\.exe)?\s*(?:\[.*\])?\s*(?:[=<>~!;(].*|@[\w.*+!-]+)?", re.IGNORECASE)
_CALLS_A_RUNNER = r"""(?:^|[\s/\\"';&|(])(?:uvx?|pipx|npx|bunx|pnpm)(?:\.\w+)?["']?\s"""
_SHELL_LINE = re.compile(rf"{_CALLS_A_RUNNER}|^{_NAME} +(?![ @])", re.IGNORECASE)
_INSTALLED_SCRIPT = re.compile(rf"[/\\](?:bin|scripts)[/\\]{_NAME}(?:\.exe)?$", re.IGNORECASE)
_RUNNERS = "uvx", "tool", "pipx", "npx", "bunx", "dlx"  # `tool` as in `uv tool run`
_SOURCES = "--from", "--spec"
_ADDITIONS = "--with", "-w"
_FETCHED = *_SOURCES, *_ADDITIONS, "--index", "--index-url", "--default-index", "--extra-index-url", "--find-links"


def words_of(parts: Iterable[str]) -> list[str]:
    """With a shell's command line, as after `sh -c`, taken apart, and `--option=value` as two words."""
    words = []
    for part in parts:
        inner = _split(part) if _SHELL_LINE.search(part) else [part]
        if inner != [part]:
            words += words_of(inner)
        elif part.startswith("--"):
            words += part.split("=", 1)
        else:
            words.append(part)
    return words


def runs_ours(words: list[str]) -> bool:
    """A folder of our name among the arguments, as a file server might have, does not count."""
    if words and _BY_NAME.fullmatch(_program(words[0])):
        return True
    return any(_BY_NAME.fullmatch(word) or _INSTALLED_SCRIPT.search(word) for word in words)


def fetches_by_name(words: list[str]) -> bool:
    """Whether it would download whichever package has our name on a public index."""
    from_index = False
    for before, word in pairwise(words):
        if _program(before) in _RUNNERS:
            from_index = True
        if before in _SOURCES + _ADDITIONS:
            if any(map(_BY_NAME.fullmatch, [word, *word.split(",")])):
                return True
            if before in _SOURCES:
                from_index = False
        elif from_index and _BY_NAME.fullmatch(word):
            return True
    return False


def bridged_url(words: list[str]) -> str | None:
    """The address that a bridge such as mcp-remote would call."""
    for before, word in pairwise(words):
        if before not in _FETCHED and re.match("https?://", word, re.IGNORECASE):
            return word
    return None


def _program(word: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", PureWindowsPath(word).name.lower())  # it takes both kinds of slash


def _split(line: str) -> list[str]:
    spaced = re.sub(r"[;&|()`]", " ", line.replace("\\", "/"))
    try:
        return shlex.split(spaced)
    except ValueError:
        return re.sub("[\"']", " ", spaced).split()
