"""What an entry's command would run, told from its words alone."""

import re
import shlex
from collections.abc import Iterable
from itertools import pairwise
from pathlib import PureWindowsPath

_NAME = r"sql[-_.]+helper"
# The name with any extras and version, but not `name @ URL`, which says where it comes from.
_BY_NAME = re.compile(rf"\s*{_NAME}(?:\.exe)?\s*(?:\[.*\])?\s*(?:[=<>~!;(].*|@[\w.*+!-]+)?", re.IGNORECASE)
_LINE = re.compile(rf"""(?:^|[\s/\\"';&|(])(?:uvx?|pipx|npx|bunx|pnpm)(?:\.\w+)?["']?\s|^{_NAME} +(?![ @])""", re.I)
_RUNNERS = "uvx", "tool", "pipx", "npx", "bunx", "dlx"  # `tool` as in `uv tool run`
_SOURCES = "--from", "--spec"
_ADDITIONS = "--with", "-w"
_FETCHED = *_SOURCES, *_ADDITIONS, "--index", "--index-url", "--default-index", "--extra-index-url", "--find-links"


def words_of(parts: Iterable[str]) -> list[str]:
    """With a shell's command line, as after `sh -c`, taken apart, and `--option=value` as two words."""
    words = []
    for part in parts:
        inner = _split(part) if _LINE.search(part) else [part]
        if inner != [part]:
            words += words_of(inner)
        else:
            words += part.split("=", 1) if part.startswith("--") else [part]
    return words


def runs_ours(words: list[str]) -> bool:
    """A folder of our name among the arguments, as a file server might have, does not count."""
    return any(map(_BY_NAME.fullmatch, [*map(_program, words[:1]), *words])) or any(
        re.search(rf"[/\\](?:bin|scripts)[/\\]{_NAME}(?:\.exe)?$", word, re.IGNORECASE) for word in words
    )


def fetches_by_name(words: list[str]) -> bool:
    """Whether it would download whichever package has our name on a public index."""
    from_index = False
    for before, word in pairwise(words):
        from_index |= _program(before) in _RUNNERS
        if before in _SOURCES + _ADDITIONS:
            if any(map(_BY_NAME.fullmatch, [word, *word.split(",")])):
                return True
            from_index &= before not in _SOURCES
        elif from_index and _BY_NAME.fullmatch(word):
            return True
    return False


def bridged_url(words: list[str]) -> str | None:
    """The address that a bridge such as mcp-remote would call."""
    urls = (word for before, word in pairwise(words) if before not in _FETCHED and re.match("https?://", word, re.I))
    return next(urls, None)


def _program(word: str) -> str:
    return re.sub(r"\.(exe|cmd|bat)$", "", PureWindowsPath(word).name.lower())  # it takes both kinds of slash


def _split(line: str) -> list[str]:
    spaced = re.sub(r"[;&|()`]", " ", line.replace("\\", "/"))
    try:
        return shlex.split(spaced)
    except ValueError:
        return re.sub("[\"']", " ", spaced).split()
