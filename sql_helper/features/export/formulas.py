"""Keeps a spreadsheet from running the text in a CSV as formulas."""

import re

_FORMULA_START = r"(?: *(?:[-=+@]|＋|－|＝|＠)|[\t\r])"
_CURRENCY = r"(?:\$|£|¥|€|₹)"
_DIGITS = "\\d(?:[\\d., ]|\u00a0|\u202f)*"
_NEGATIVE_AMOUNT = rf"-(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|{_CURRENCY} ?{_DIGITS}|{_DIGITS}{_CURRENCY})"
# Within a cell every quote is doubled, so a lone one that has a sign after it can only open a cell.
_OPENS_A_FORMULA = re.compile(rf'"(?={_FORMULA_START})(?<!"")(?!{_NEGATIVE_AMOUNT}"[,\n])'.encode())
_LOOK_AHEAD_BYTES = 200_000


class FormulaEscaper:
    """Puts ' before each quoted cell that starts as a formula does. The CSV may come in pieces that end anywhere."""

    def __init__(self) -> None:
        self.escaped = 0
        # The last byte that was passed on, then those that are held back.
        self._tail = b"\n"

    def escape(self, piece: bytes) -> bytes:
        data = self._tail + piece
        # The end of an unfinished line is held back, as its last cell may yet turn out to be a number.
        end = max(data.rfind(b"\n") + 1, len(data) - _LOOK_AHEAD_BYTES, 1)
        cuts = [found.end() for found in _OPENS_A_FORMULA.finditer(data, 1) if found.end() <= end]
        self.escaped += len(cuts)
        self._tail = data[end - 1 :]
        return b"'".join([data[start:stop] for start, stop in zip([1, *cuts], [*cuts, end], strict=True)])
