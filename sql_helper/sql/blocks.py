"""Looks inside a DO block."""

from dataclasses import dataclass

from sql_helper.errors import Error
from sql_helper.sql import bodies, commands, hazards
from sql_helper.sql.classify import classify
from sql_helper.sql.commands import Command
from sql_helper.sql.keywords import words
from sql_helper.sql.outline import ROW_CHANGES
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, at, find, tokenize

_HIDE_THEIR_WORK = words("execute call do")
_RUN_NO_SQL = words("raise null return exit continue get")


@dataclass(frozen=True)
class Block:
    statements: list[tuple[Statement, Command]]
    """Its SQL commands, whether or not the branch that holds them will run."""
    query_tokens: list[Token]
    """All of it but the DDL: queries, conditions, declarations and assignments."""
    is_opaque: bool
    """It may do more than its statements show."""


def read_block(block: commands.Do) -> Block:
    unreadable = Block([], [], is_opaque=True)
    if block.body is None or block.languages not in ((), ("plpgsql",)):
        return unreadable
    try:
        tokens = tokenize(block.body)
    except Error:
        return unreadable
    statements = []
    query_tokens: list[Token] = []
    done = 0
    for start, end in _spans(tokens):
        if tokens[start].key in _RUN_NO_SQL:
            continue
        statement = Statement(block.body, tokens[start:end])
        command = classify(statement)
        statements.append((statement, command))
        if not is_query(statement, command):
            query_tokens += tokens[done:start]
            done = end
    query_tokens += tokens[done:]
    hides_work = not _HIDE_THEIR_WORK.isdisjoint(bodies.verbs(tokens, "plpgsql"))
    return Block(statements, query_tokens, is_opaque=hides_work or _changes_its_own_names(statements))


def _spans(tokens: list[Token]) -> list[tuple[int, int]]:
    """Where each command starts and ends, including that of `FOR r IN DELETE … LOOP`."""
    spans = [(start, find(tokens, start, ";")) for start in bodies.starts(tokens, "plpgsql")]
    for place, token in enumerate(tokens):
        if token.key == "in" and at(tokens, place + 1).key in ("with", *ROW_CHANGES):
            spans.append((place + 1, find(tokens, place + 1, "loop", ";")))
    return sorted(spans)


def is_query(statement: Statement, command: Command) -> bool:
    return isinstance(command, commands.Select | commands.RowChange) or statement.tokens[0].key in bodies.READS


def _changes_its_own_names(statements: list[tuple[Statement, Command]]) -> bool:
    """A block is judged as a whole beforehand, which cannot tell what a name will mean halfway through it."""
    has_new_code = has_new_names = False
    for statement, command in statements:
        if (has_new_code and is_query(statement, command)) or (has_new_names and hazards.may_lose_data(command)):
            return True
        has_new_names = has_new_names or hazards.rearranges(command) or _moves_the_path(command)
        has_new_code = has_new_code or has_new_names or _defines_code(command)
    return False


def _defines_code(command: Command) -> bool:
    match command:
        case commands.OtherCommand(verb="create" | "alter", noun="extension" | "function" | "operator" | "cast"):
            return True
    return isinstance(command, commands.CreateRoutine | commands.CreateOnTable | commands.CreateView)


def _moves_the_path(command: Command) -> bool:
    return isinstance(command, commands.SetVariable) and command.moves_the_path
