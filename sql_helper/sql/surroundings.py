"""What stands around a placeholder, which is what PostgreSQL takes its type from."""

from collections.abc import Hashable
from typing import NamedTuple

from sql_helper.caching import cached
from sql_helper.sql.keywords import words
from sql_helper.sql.parameters import Placeholder
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, is_label

# Their arguments may be of any type, so they give PostgreSQL nothing to infer one from.
_TAKE_ANY_TYPE = words("""
    concat concat_ws format num_nulls num_nonnulls json_build_object jsonb_build_object json_build_array
    jsonb_build_array json_object_agg jsonb_object_agg row
""")
_NULL_TESTS = ["is", "null"], ["is", "not", "null"], ["isnull"], ["notnull"]
_WORDS_BEFORE_AN_OPERAND = words("like ilike zone between when then else")
_OPENING, _CLOSING = ("(", "["), (")", "]")


class _Argument(NamedTuple):
    opening: int
    """The place of the bracket that it is in."""
    position: int


class Surroundings:
    def __init__(self, statement: Statement) -> None:
        self._tokens = statement.tokens
        self._values = statement.params
        self._arguments: dict[int, _Argument] = {}
        """For the place of each placeholder that is a whole argument."""
        self._other_bracket: dict[int, int] = {}
        self._spelling = cached()(self._spell)
        self._match_brackets()

    def give_no_type(self, placeholder: Placeholder) -> bool:
        """As in `$1 IS NULL` and `concat($1)`."""
        tokens, place = self._tokens, placeholder.place
        argument = self._arguments.get(place)
        if argument:
            return at(tokens, argument.opening - 1).key in _TAKE_ANY_TYPE
        after = [token.key for token in tokens[place + 1 : place + 4]]
        is_whole_operand = at(tokens, place - 1).kind != "operator"
        return is_whole_operand and any(after[: len(test)] == test for test in _NULL_TESTS)

    def expression(self, placeholder: Placeholder) -> Hashable:
        """Equal for two placeholders with the same value and the same part in the same expression."""
        place = placeholder.place
        before, after = at(self._tokens, place - 1), at(self._tokens, place + 1)
        argument = self._arguments.get(place)
        if argument:
            closing = self._other_bracket.get(argument.opening, place)
            return self._spelling(self._call_start(argument.opening), closing), argument.position
        if after.key == "::":
            return self._spelling(place, place + 2)
        if before.kind == "operator" or before.key in _WORDS_BEFORE_AN_OPERAND:
            return self._spelling(self._operand_start(place - 2), place)
        if after.kind == "operator" or after.key in ("is", "isnull", "notnull", "as"):
            return self._spelling(place, self._operand_end(place + 2))
        return place

    def _match_brackets(self) -> None:
        tokens = self._tokens
        enclosing: list[_Argument] = []
        for place, token in enumerate(tokens):
            if token.key in _OPENING:
                enclosing.append(_Argument(place, 0))
            elif not enclosing:
                continue
            elif token.key in _CLOSING:
                opening = enclosing.pop().opening
                self._other_bracket |= {opening: place, place: opening}
            elif token.key == ",":
                enclosing[-1] = enclosing[-1]._replace(position=enclosing[-1].position + 1)
            elif token.kind == "param":
                starts_one = tokens[place - 1].key in (*_OPENING, ",")
                if starts_one and at(tokens, place + 1).key in (*_CLOSING, ","):
                    self._arguments[place] = enclosing[-1]

    def _call_start(self, opening: int) -> int:
        # In `a IN (…)` and `a = ANY (…)`, the type comes from what stands before.
        word = at(self._tokens, opening - 1).key
        if word == "in":
            is_negated = at(self._tokens, opening - 2).key == "not"
            return self._operand_start(opening - 3 if is_negated else opening - 2)
        if word in ("any", "all", "some"):
            return self._operand_start(opening - 3)
        return opening - 1

    def _operand_start(self, last: int) -> int:
        if at(self._tokens, last).key in _CLOSING:
            return self._other_bracket.get(last, last) - 1
        return last

    def _operand_end(self, first: int) -> int:
        while at(self._tokens, first + 1).key == ".":
            first += 2
        if at(self._tokens, first + 1).key in _OPENING:
            return self._other_bracket.get(first + 1, first)
        return first

    def _spell(self, first: int, last: int) -> str:
        """With values for placeholders, and without qualifiers, since `o.total` and `total` may be one column."""
        parts: list[str | None] = []
        for token in self._tokens[max(0, first) : last + 1]:
            if token.key == "." and parts:
                parts.pop()
            elif token.kind == "param":
                parts += "$", self._values[int(token.value[1:10]) - 1]
            else:
                parts.append(token.value)
        return repr(parts)


def word_before(statement: Statement, placeholder: Placeholder) -> Token | None:
    """The key word that it directly follows, if any."""
    place = placeholder.place - 1
    token = at(statement.tokens, place)
    return token if token.kind == "word" and not is_label(statement.tokens, place) else None
