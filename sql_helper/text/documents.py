"""The places in a JSON document."""

import json
from collections.abc import Iterator
from typing import Any

Path = tuple[str, ...]

ANY_ELEMENT = "\0"
"""In a path, in place of a key. No key in PostgreSQL's JSON has this character."""
_DEEPEST = 6


def walk(document: str) -> Iterator[tuple[Path, Any]]:
    """Each value in it with its path, itself first. Nothing for a document that was cut short."""
    try:
        whole = json.loads(document, parse_int=float)
    except (ValueError, RecursionError):
        return
    yield from _walk(whole, ())


def _walk(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    yield path, value
    if len(path) == _DEEPEST:
        return
    if isinstance(value, list):
        for element in value:
            yield from _walk(element, (*path, ANY_ELEMENT))
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _walk(inner, (*path, key))
