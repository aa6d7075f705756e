"""Reads a run of tokens from left to right, for the parsers of commands."""

from collections.abc import Sequence

from sql_helper.sql.tokens import Token, after_group, at, dotted_name, find

QualifiedName = tuple[str, ...]


class Reader:
    def __init__(self, script: str, tokens: Sequence[Token]) -> None:
        self.script = script
        self._tokens = tokens
        self._place = 0

    def __bool__(self) -> bool:
        return self._place < len(self._tokens)

    @property
    def key(self) -> str:
        """The next key word or mark, or an empty string."""
        return at(self._tokens, self._place).key

    @property
    def rest(self) -> Sequence[Token]:
        return self._tokens[self._place :]

    @property
    def text(self) -> str:
        """The SQL that is left."""
        return self.script[self._tokens[self._place].start : self._tokens[-1].end] if self else ""

    @property
    def first_text(self) -> str:
        """The next token, as it was written."""
        token = at(self._tokens, self._place)
        return self.script[token.start : token.end]

    def accept(self, *keys: str) -> bool:
        """Moves past these key words, if they all come next."""
        coming = tuple(token.key for token in self._tokens[self._place : self._place + len(keys)])
        if coming == keys:
            self._place += len(keys)
        return coming == keys

    def accept_any(self, *keys: str) -> set[str]:
        """Moves past these key words, in whatever order they come, and gives those that it met."""
        met = set()
        while self.key in keys:
            met.add(self.word())
        return met

    def word(self) -> str:
        """Moves past one token, and gives its value."""
        self._place += 1
        return at(self._tokens, self._place - 1).value

    def name(self) -> QualifiedName:
        parts, self._place = dotted_name(self._tokens, self._place)
        return tuple(parts)

    def brackets(self) -> "Reader":
        """Moves past a bracketed group, and reads what is in it. Empty if none comes next."""
        start = self._place
        if self.key == "(":
            self._place = after_group(self._tokens, start)
        return Reader(self.script, self._tokens[start : self._place][1:-1])

    def until(self, *keys: str) -> "Reader":
        """Moves to the first of these key words outside brackets, or to the end, and reads what came before."""
        start = self._place
        self._place = find(self._tokens, start, *keys)
        return Reader(self.script, self._tokens[start : self._place])

    def skip_past(self, key: str) -> bool:
        self.until(key)
        return self.accept(key)

    def items(self) -> list["Reader"]:
        """What is left, as a list with commas between its items."""
        found = []
        while self:
            found.append(self.until(","))
            self.accept(",")
        return found

    def has(self, *keys: str) -> bool:
        """Whether these key words follow each other somewhere in what is left, outside brackets."""
        ahead = Reader(self.script, self.rest)
        while ahead.skip_past(keys[0]):
            if ahead.accept(*keys[1:]):
                return True
        return False
