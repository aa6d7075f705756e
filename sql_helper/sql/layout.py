"""Where the parts of a query stand in its text, so that they can be quoted and replaced as their author wrote them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from sql_helper.sql.keywords import words
from sql_helper.sql.tokens import at, find, is_label, tokenize

_CLOSERS = {"(": ")", "[": "]", "case": "end"}
_VERBS = words("select update delete table")
_CLAUSES = (
    "select",
    "update",
    "delete",
    "from",
    "where",
    "group",
    "having",
    "window",
    "order",
    "limit",
    "offset",
    "fetch",
)
_ENDINGS = words("union intersect except for returning ;")
_JOIN_WORDS = words("natural inner left right full outer cross join")
# A type's name reads the same with these as without.
_END_OF_A_TYPE = words("precision without time zone")
_TOP = -1
_MOST_STEPS = 24


class Span(NamedTuple):
    start: int
    end: int


class FromItem(NamedTuple):
    whole: Span
    """With its comma or JOIN, and its ON or USING."""
    source: Span
    on: Span | None
    is_in_brackets: bool = False


@dataclass(frozen=True)
class Clauses:
    """Those of one SELECT, UPDATE or DELETE, each under its first word."""

    wholes: dict[str, Span]
    bodies: dict[str, Span]
    """Without their key words."""
    from_items: list[FromItem]

    def place_for(self, clause: str) -> int:
        """Where that clause ends, or would go."""
        earlier = _CLAUSES[: _CLAUSES.index(clause) + 1]
        return max(span.end for name, span in self.wholes.items() if name in earlier)


class Layout:
    """Positions are those of characters. CASE and END count as brackets."""

    def __init__(self, text: str) -> None:
        self._tokens = tokenize(text)
        self._starts = [token.start for token in self._tokens]
        self._partner: dict[int, int] = {}
        self._opener: list[int] = []
        """For each token, the bracket that it stands in."""
        self._match_brackets()

    def spans_around(self, first: int, last: int, landmarks: Sequence[int]) -> Iterator[Span]:
        """Where an expression could lie that has tokens at `first` and `last`, the shortest first.

        It takes in no other of the sorted positions in `landmarks`, which are known to belong to other expressions.
        """
        left, right = self._at_one_level(self._index(first), self._index(last))
        before, after = bisect_left(landmarks, first), bisect_right(landmarks, last)
        lowest = self._index(landmarks[before - 1]) + 1 if before else 0
        highest = self._index(landmarks[after]) - 1 if after < len(landmarks) else len(self._tokens) - 1
        while lowest <= left and right <= highest:
            starts = [place for place in self._walk(left, -1) if place >= lowest]
            ends = [place for place in self._walk(right, 1) if place <= highest]
            for end in ends:
                if at(self._tokens, end + 1).key not in _END_OF_A_TYPE:
                    yield from (self._span(start, end) for start in starts)
            left = self._opener[left]
            right = self._partner.get(left, len(self._tokens))

    def spans_within(self, whole: Span, landmarks: Sequence[int]) -> Iterator[Span]:
        """The runs of tokens in it that have no landmark, from its end backwards."""
        first, last = self._index(whole.start), self._index(whole.end - 1)
        inside = landmarks[bisect_left(landmarks, whole.start) : bisect_left(landmarks, whole.end)]
        taken = {self._index(position) for position in inside}
        for end in range(last, first - 1, -1):
            for start in range(end, max(first, end - _MOST_STEPS) - 1, -1):
                if start in taken:
                    break
                yield self._span(start, end)

    def token(self, position: int) -> Span:
        place = self._index(position)
        return self._span(place, place)

    def token_after(self, position: int) -> Span:
        return self.token(self._starts[bisect_left(self._starts, position)])

    def words_after(self, position: int, count: int) -> list[str]:
        place = bisect_left(self._starts, position)
        return [token.key for token in self._tokens[place : place + count]]

    def up_to_word(self, span: Span, word: str) -> Span:
        """From its start to the end of the first such word."""
        first = self._index(span.start)
        return self._span(first, find(self._tokens, first, word))

    def case_tests(self, position: int) -> list[Span]:
        """What stands between each WHEN and its THEN, in the CASE at this position."""
        case = self._index(position)
        inside = [place for place in range(case, self._partner[case]) if self._opener[place] == case]
        whens = [place for place in inside if self._tokens[place].key == "when"]
        thens = [place for place in inside if self._tokens[place].key == "then"]
        return [self._span(when + 1, then - 1) for when, then in zip(whens, thens, strict=False)]

    def end_of_cte(self, position: int) -> int:
        """`position` is that of its name."""
        place = self._index(position)
        while self._tokens[place].key != "(" or self._tokens[place - 1].key not in ("as", "materialized"):
            place += 1
        return self._tokens[self._partner[place]].end

    def clauses(self, position: int) -> Clauses:
        """Of the innermost statement that has a token at this position."""
        places = list(self._statement(self._verb(self._index(position))))
        heads = [number for number, place in enumerate(places) if not number or self._starts_clause(place)]
        wholes, bodies, from_items = {}, {}, []
        for head, next_head in pairwise([*heads, len(places)]):
            word = self._tokens[places[head]].key.replace("table", "from")
            key_words = 2 if word in ("group", "order") else 1  # with BY
            body = places[head + key_words : next_head]
            wholes[word] = self._span_of(places[head:next_head])
            if body:
                bodies[word] = self._span_of(body)
            if word == "from":
                from_items = list(self._from_items(body))
        return Clauses(wholes, bodies, from_items)

    def _match_brackets(self) -> None:
        opened: list[int] = []
        for place, token in enumerate(self._tokens):
            key = "" if is_label(self._tokens, place) else token.key
            if opened and key == _CLOSERS[self._tokens[opened[-1]].key]:
                opener = opened.pop()
                self._partner |= {opener: place, place: opener}
            self._opener.append(opened[-1] if opened else _TOP)
            if key in _CLOSERS:
                opened.append(place)

    def _at_one_level(self, left: int, right: int) -> tuple[int, int]:
        while self._opener[left] != self._opener[right]:
            if self._opener[right] > left:
                right = self._partner[self._opener[right]]
            else:
                left = self._opener[left]
        return left, max(right, self._partner.get(right, right))

    def _walk(self, place: int, step: int) -> Iterator[int]:
        """From a token outwards, over whole brackets, up to a comma or the bracket around it."""
        level = self._opener[place]
        for _ in range(_MOST_STEPS):
            yield place
            place += step
            if not 0 <= place < len(self._tokens) or self._opener[place] != level or self._tokens[place].key == ",":
                return
            place = self._partner.get(place, place)

    def _verb(self, place: int) -> int:
        while place > 0 and (self._tokens[place].key not in _VERBS or is_label(self._tokens, place)):
            place = min(place, self._partner.get(place, place)) - 1
        return place

    def _statement(self, verb: int) -> Iterator[int]:
        """Its tokens, with only the opener of each pair of brackets."""
        place = verb
        while place < len(self._tokens) and self._opener[place] == self._opener[verb]:
            key = "" if is_label(self._tokens, place) else self._tokens[place].key
            if key in _ENDINGS or (key, at(self._tokens, place + 1).key) == ("on", "conflict"):
                return
            yield place
            place = self._partner.get(place, place) + 1

    def _starts_clause(self, place: int) -> bool:
        key, before = self._tokens[place].key, self._tokens[place - 1].key
        if key not in _CLAUSES or key in _VERBS or is_label(self._tokens, place):
            return False
        return (before, key) not in (("distinct", "from"), ("rows", "from"), ("within", "group"))

    def _split_at_joins(self, places: Sequence[int]) -> list[list[int]]:
        items: list[list[int]] = [[]]
        for place in places:
            if self._is_join_word(place) and not self._is_join_word(place - 1):
                items.append([])
            items[-1].append(place)
        return list(filter(None, items))

    def _is_join_word(self, place: int) -> bool:
        key = self._tokens[place].key
        is_call = key in ("left", "right") and at(self._tokens, place + 1).key == "("
        return key == "," or (key in _JOIN_WORDS and not is_call and not is_label(self._tokens, place))

    def _from_items(self, clause: Sequence[int]) -> Iterator[FromItem]:
        for places in self._split_at_joins(clause):
            rest = [place for place in places if not self._is_join_word(place)]
            keys = [self._tokens[place].key for place in rest]
            end = next((number for number, key in enumerate(keys) if key in ("on", "using")), len(rest))
            on = self._span_of(rest[end + 1 :]) if keys[end : end + 1] == ["on"] else None
            if keys[:end] == ["("] and at(self._tokens, rest[0] + 1).key not in ("select", "with", "values", "table"):
                first, *others = self._from_items(list(self._statement(rest[0] + 1)))
                yield from (item._replace(is_in_brackets=True) for item in (first._replace(on=on), *others))
            else:
                yield FromItem(self._span_of(places), self._span_of(rest[:end]), on)

    def _span_of(self, places: Sequence[int]) -> Span:
        return self._span(places[0], self._partner.get(places[-1], places[-1]))

    def _span(self, first: int, last: int) -> Span:
        return Span(self._tokens[first].start, self._tokens[last].end)

    def _index(self, position: int) -> int:
        return bisect_right(self._starts, position) - 1
