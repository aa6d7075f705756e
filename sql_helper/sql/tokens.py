"""A lexer that ends strings, comments and names exactly where PostgreSQL does.

The guard stands on it: a call that is taken for part of a string here would run unjudged.
It assumes `standard_conforming_strings=on`. Where that matters and is not so, the guard refuses the statement.
"""

import re
import string
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sql_helper.errors import Code, Error, SqlState

Kind = Literal["word", "quoted", "string", "number", "param", "operator", "mark"]


class Token(NamedTuple):
    kind: Kind
    value: str
    """A name as PostgreSQL would look it up; the source text of anything else."""
    key: str
    """`value` for what may be syntax (a bare word, an operator, a mark), else empty. Match syntax on this."""
    start: int
    end: int

    @property
    def is_name(self) -> bool:
        return self.kind == "word" or self.kind == "quoted"


NOTHING = Token("mark", "", "", 0, 0)

# Spelt as "all but the rest of ASCII": a class that lists every other code point is slow to compile.
_LETTER = r"[^\x00-@\[-^`{-\x7f]"
_LETTER_OR_DIGIT = r"[^\x00-/:-@\[-^`{-\x7f]"
_NAME_PART = r"[^\x00-#%-/:-@\[-^`{-\x7f]"
# Two quoted parts with a line break between them are one string, and the second keeps the first one's escapes.
_LINE_GAP = r"(?>(?:[ \t\f\v]|--[^\n\r]*+)*)[\n\r](?>(?:[ \t\n\r\f\v]|--[^\n\r]*+)*)"
_TOKEN = re.compile(
    rf"""(?>(?:[ \t\n\r\f\v]++|--[^\n\r]*+)*)(?:
     (?P<string>[eE]'(?>(?:[^'\\]++|\\.|''|'{_LINE_GAP}')*)'
        |[bBxX]'(?>(?:[^']++|'{_LINE_GAP}')*)'|(?:[nN]|[uU]&)?'(?>(?:[^']++|''|'{_LINE_GAP}')*)')
    |(?P<quoted>(?:[uU]&)?"(?>(?:[^"]++|"")*)")
    |(?P<unclosed>[eE]?'|")
    |(?P<word>{_LETTER}{_NAME_PART}*+)
    |(?P<number>(?:[0-9]++(?:\.(?!\.)[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)
    |(?P<comment>/\*)
    |(?P<operator>(?>(?:[~!@\#^&|`?+*%<>=]|-(?!-)|/(?!\*))+))
    |(?P<dollar>\$(?:{_LETTER}{_LETTER_OR_DIGIT}*+)?\$)
    |(?P<param>\$[0-9]++)
    |(?P<mark>::|:=|\.\.|.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NOT_IN_SQL_OPERATORS = frozenset("~!@#^&|`?%")


def tokenize(sql: str) -> list[Token]:
    """Every token but comments and white space."""
    tokens: list[Token] = []
    position, has_unicode_names = 0, False
    while found := _TOKEN.match(sql, position):
        kind = found.lastgroup or ""
        start, position = found.span(kind)
        text = found[kind]
        if kind == "word":
            text = text.lower() if text.isascii() else text.translate(_ASCII_LOWER)
            tokens.append(Token("word", text, text, start, position))
        elif kind == "mark":
            tokens.append(Token("mark", text, text, start, position))
        elif kind == "number" or kind == "string" or kind == "param":
            tokens.append(Token(kind, text, "", start, position))  # type: ignore[arg-type]
        elif kind == "operator":
            tokens += _operators(text, start)
        elif kind == "quoted":
            has_unicode_names |= text[0] != '"'
            tokens.append(Token("quoted", text[text.index('"') + 1 : -1].replace('""', '"'), "", start, position))
        elif kind == "comment":
            position = _comment_end(sql, start)
        elif kind == "dollar" and (close := sql.find(text, position)) >= 0:
            position = close + len(text)
            tokens.append(Token("string", sql[start:position], "", start, position))
        else:
            raise _unclosed("quoted name" if text == '"' else "string", start)
    return _decode_unicode_names(sql, tokens) if has_unicode_names else tokens


def at(tokens: Sequence[Token], index: int) -> Token:
    """The token there, or `NOTHING` beyond either end."""
    return tokens[index] if 0 <= index < len(tokens) else NOTHING


def after_group(tokens: Sequence[Token], index: int) -> int:
    """The index past the token at `index`, or past the whole group if that token opens one."""
    depth = 0
    while index < len(tokens):
        key = tokens[index].key
        if key in ("(", "["):
            depth += 1
        elif key in (")", "]"):
            depth -= 1
        index += 1
        if depth <= 0:
            break
    return index


def find(tokens: Sequence[Token], index: int, *keys: str) -> int:
    """The index of the first of `keys` outside any brackets, from `index` on; `len(tokens)` if there is none."""
    while index < len(tokens) and (tokens[index].key not in keys or is_label(tokens, index)):
        index = after_group(tokens, index)
    return index


def is_label(tokens: Sequence[Token], index: int) -> bool:
    """After a dot or AS, even a reserved word is only a name."""
    if tokens[index].kind != "word":
        return False
    before = at(tokens, index - 1).key
    if before != "as":
        return before == "."
    # In `t.as FROM` and `1 AS as FROM`, the word before is itself a name.
    first = index - 1
    while at(tokens, first - 1).key == "as" and index - first < 4:
        first -= 1
    # Each AS or dot makes a name of the word after it, unless it is a name itself. So every second one counts.
    run = index - first
    if at(tokens, first - 1).key == ".":
        run += 1
    return run % 2 == 1


def dotted_name(tokens: Sequence[Token], index: int) -> tuple[list[str], int]:
    """The parts of the name that starts at `index`, and the index past it."""
    parts = []
    while at(tokens, index).is_name:
        parts.append(tokens[index].value)
        index += 1
        if at(tokens, index).key != "." or not at(tokens, index + 1).is_name:
            break
        index += 1
    return parts, index


def string_value(string: Token) -> str | None:
    """Of a dollar-quoted string, or of a plain one in one piece. None for any other."""
    text = string.value
    if text.startswith("$"):
        tag = text.index("$", 1) + 1
        return text[tag:-tag]
    is_plain = text.startswith("'") and "'" not in text[1:-1].replace("''", "")
    return text[1:-1].replace("''", "'") if is_plain else None


def _operators(text: str, start: int) -> list[Token]:
    # `a*-b` is two operators: a name may end in a sign only if SQL itself has no use for one of its characters.
    length = len(text)
    if length > 1 and _NOT_IN_SQL_OPERATORS.isdisjoint(text):
        length = len(text.rstrip("+-")) or 1
    name = "<>" if text[:length] == "!=" else text[:length]
    signs = (Token("operator", sign, sign, i, i + 1) for i, sign in enumerate(text[length:], start + length))
    return [Token("operator", name, name, start, start + length), *signs]


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    raise _unclosed("comment", start)


def _unclosed(what: str, start: int) -> Error:
    return Error(
        Code.SYNTAX_ERROR, f"a {what} is opened and never closed", sqlstate=SqlState.SYNTAX_ERROR, position=start
    )


def _decode_unicode_names(sql: str, tokens: list[Token]) -> list[Token]:
    decoded, index = [], 0
    while index < len(tokens):
        token = tokens[index]
        index += 1
        if token.kind == "quoted" and sql[token.start] != '"':
            escape = "'\\'"
            if at(tokens, index).key == "uescape":
                escape, index = at(tokens, index + 1).value, index + 2
                token = token._replace(end=at(tokens, index - 1).end)
            token = token._replace(value=_unescape(token, escape))
        decoded.append(token)
    return decoded


def _unescape(name: Token, escape: str) -> str:
    invalid = Error(
        Code.SYNTAX_ERROR, "invalid Unicode escape in a name", sqlstate=SqlState.SYNTAX_ERROR, position=name.start
    )
    plain = re.fullmatch(r"[eE]?'([^\\])'|'(\\)'|\$\$(.)\$\$", escape)
    if not plain:
        invalid.next_step = "Write the escape character plainly, as in UESCAPE '!'."
        raise invalid
    mark = plain[plain.lastindex or 1]
    pattern = re.escape(mark) + rf"(?:{re.escape(mark)}|([0-9a-fA-F]{{4}})|\+([0-9a-fA-F]{{6}}))"

    def character(found: re.Match[str]) -> str:
        code = found[1] or found[2]
        return chr(int(code, 16)) if code else mark

    try:
        text = re.sub(pattern, character, name.value)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16")
    except ValueError:
        raise invalid from None
    if "\0" in text:
        raise invalid
    return text
