"""Amounts and excerpts, as a reply shows them."""

from collections.abc import Sequence

MB = 1 << 20
GB = 1 << 30
_FEW = 3


def shorten(text: str, limit: int) -> str:
    """`text` as valid Unicode of at most `limit` bytes, ending in an ellipsis if it was cut."""
    data = text.encode(errors="replace")
    if len(data) <= limit:
        return data.decode()
    return data[: limit - 3].decode(errors="ignore") + "…"


def one_line(text: str, limit: int) -> str:
    """Text from the database, which must not pass for lines of ours."""
    return shorten(" ".join(text.split()), limit)


def plural(number: int, noun: str, several: str = "") -> str:
    if number == 1:
        return noun
    return several or f"{noun}s"


def count(number: int, noun: str, several: str = "") -> str:
    return f"{number:,} {plural(number, noun, several)}"


def first_few(items: Sequence[str], between: str = ", ") -> str:
    shown = [shorten(item, 200) for item in items[:_FEW]]
    if len(items) > _FEW:
        shown.append(f"and {len(items) - _FEW} more")
    return between.join(shown)


def size(octets: float) -> str:
    """In PostgreSQL's units, where a kB is 1,024 bytes."""
    for unit, length in ("TB", 1 << 40), ("GB", GB), ("MB", MB):
        is_whole = octets >= length and not octets % length
        if is_whole or octets >= 2 * length:
            return f"{octets / length:.0f} {unit}"
    return f"{octets / 1024:.0f} kB"


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{max(seconds, 0) * 1000:.0f} ms"
