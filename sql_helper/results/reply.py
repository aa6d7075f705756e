"""What a tool gives back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reply:
    text: str
    rows: int = 0
    """How many rows it shows, for the log."""
    png: bytes | None = None
