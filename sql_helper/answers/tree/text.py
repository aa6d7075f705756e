"""A statement's text beside its tree.

sqlglot prints other SQL than it read, so nothing that it prints is ever shown or run. Each piece is found in the text.
"""

from collections.abc import Iterable
from functools import cached_property

from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers

from sql_helper.answers.deadline import Deadline
from sql_helper.answers.tree.nodes import Node
from sql_helper.sql.layout import Layout, Span
from sql_helper.sql.splice import Edit, edited
from sql_helper.text.wording import one_line

_POSTGRES = Dialect.get_or_raise("postgres")
# On some nested SQL the parser backtracks without end. No honest parse needs this many nodes.
_MOST_NODES_PER_TOKEN = 20
_SHOWN_BYTES = 120


class NotInText(Exception):
    """A node whose place cannot be told."""


def parse(sql: str) -> Node | None:
    try:
        tokens = _POSTGRES.tokenize(sql)
        for token in tokens:
            # In `max(doc -> 'a')` sqlglot sees another dialect's lambda. To the rules, `#>` does just as well.
            if token.token_type is TokenType.ARROW:
                token.token_type = TokenType.HASH_ARROW
        [tree] = _POSTGRES.parser(max_nodes=_MOST_NODES_PER_TOKEN * len(tokens) + 1000).parse(tokens, sql)
    except (SqlglotError, RecursionError, ValueError):
        return None
    if tree is None or isinstance(tree, exp.Command):
        return None
    return normalize_identifiers(tree, dialect=_POSTGRES)


def position(node: Node) -> int | None:
    """sqlglot knows that of a name, a literal and most calls."""
    start: int | None = node.meta_get("start")
    return start


def positions(nodes: Iterable[Node]) -> list[int]:
    return sorted(start for start in map(position, nodes) if start is not None)


class SqlText:
    def __init__(self, sql: str, tree: Node, deadline: Deadline) -> None:
        self.sql = sql
        self.tree = tree
        self._deadline = deadline
        self._spans: dict[int, Span] = {}

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.sql)

    def span(self, node: Node) -> Span:
        """Of an expression."""
        if id(node) not in self._spans:
            self._spans[id(node)] = self._find(node)
        return self._spans[id(node)]

    def of(self, part: Node | Span) -> str:
        start, end = part if isinstance(part, Span) else self.span(part)
        return self.sql[start:end]

    def shown(self, part: Node | Span) -> str:
        return one_line(self.of(part), _SHOWN_BYTES)

    def operand(self, node: Node) -> str:
        """In brackets, unless it needs none beside any operator."""
        is_simple = isinstance(node, exp.Column | exp.Literal | exp.Paren | exp.AggFunc | exp.Anonymous)
        return self.of(node) if is_simple else f"({self.of(node)})"

    def replace(self, part: Node | Span, new: str) -> Edit:
        return Edit(*(part if isinstance(part, Span) else self.span(part)), new)

    def remove(self, span: Span) -> Edit:
        """With one space before it."""
        start = span.start - 1 if self.sql[span.start - 1] == " " else span.start
        return Edit(start, span.end, "")

    def edited(self, span: Span, edits: Iterable[Edit]) -> str:
        """That part of the text, with those of the edits that lie in it."""
        inside = [edit for edit in edits if span.start <= edit.start and edit.end <= span.end]
        return edited(self.of(span), [Edit(start - span.start, end - span.start, new) for start, end, new in inside])

    @cached_property
    def _landmarks(self) -> list[int]:
        return positions(self.tree.walk())

    def _find(self, node: Node) -> Span:
        """It is the piece of text around the node's names and literals that parses to an equal node."""
        own = positions(node.walk())
        if not own:
            return self._find_beside_its_neighbours(node)
        if isinstance(node, exp.Column) or (isinstance(node, exp.Literal) and not node.is_string):
            return Span(own[0], self.layout.token(own[-1]).end)
        return self._first_that_parses_to(node, self.layout.spans_around(own[0], own[-1], self._landmarks))

    def _first_that_parses_to(self, node: Node, spans: Iterable[Span]) -> Span:
        for span in spans:
            self._deadline.check()
            parsed = parse(f"SELECT {self.of(span)}")
            if parsed and parsed.expressions == [node]:
                return span
        raise NotInText

    def _find_beside_its_neighbours(self, node: Node) -> Span:
        """For one that has no name or literal, such as `current_date - interval '1 day'`."""
        parent = node.parent
        if parent is None or not isinstance(parent, exp.Binary | exp.Between | exp.Paren | exp.In | exp.Func):
            raise NotInText
        return self._first_that_parses_to(node, self.layout.spans_within(self.span(parent), self._landmarks))
