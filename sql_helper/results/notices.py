"""What PostgreSQL says besides its answer: the first few notices, and a count of the rest."""

from dataclasses import dataclass

from sql_helper.text.wording import count, one_line

_MOST_KEPT = 5
_LONGEST_BYTES = 300
_WARNING = "WARNING: "


@dataclass(frozen=True)
class Notices:
    first: tuple[str, ...] = ()
    total: int = 0

    def __add__(self, later: "Notices") -> "Notices":
        # Warnings come first, since one may be the only sign that a GRANT or a VACUUM did nothing.
        both = sorted(self.first + later.first, key=lambda text: not text.startswith(_WARNING))
        return Notices(tuple(both[:_MOST_KEPT]), self.total + later.total)

    def with_one(self, severity: str, message: str) -> "Notices":
        if severity in ("DEBUG", "LOG"):
            return self
        label = _WARNING if severity == "WARNING" else ""
        return self + Notices((label + one_line(message[:_LONGEST_BYTES], _LONGEST_BYTES),), 1)

    def warnings(self) -> "Notices":
        kept = tuple(text for text in self.first if text.startswith(_WARNING))
        return Notices(kept, len(kept))

    def lines(self, reply_cap: int) -> list[str]:
        """Status lines, which leave most of a reply to its rows."""
        if not self.total:
            return []
        room = reply_cap // 4
        shown: list[str] = []
        for text in self.first:
            if shown and len(text.encode()) > room:
                break
            shown.append(one_line(text, room))
            room -= len(text.encode())
        if len(shown) < self.total:
            shown.append(f"{count(self.total - len(shown), 'more notice')} not shown")
        return [f"notice: {text}" for text in shown]
