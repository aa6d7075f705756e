"""Reads from a DDL statement which table it changes, how, and under which lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from sql_helper.sql.keywords import words
from sql_helper.sql.statement import Statement
from sql_helper.sql.tokens import Token, after_group, at, dotted_name, find

_NOISE = words(
    "table view materialized foreign if not exists only concurrently unlogged temp temporary full verbose analyze freeze index"
)
_CONSTRAINTS = words("constraint check unique primary foreign exclude")


class Lock(Enum):
    """From the weakest, with what each blocks."""

    SHARE_UPDATE_EXCLUSIVE = "blocks neither reads nor writes"
    SHARE = "blocks writes"
    SHARE_ROW_EXCLUSIVE = "blocks writes and other DDL"
    EXCLUSIVE = "blocks all but reads"
    ACCESS_EXCLUSIVE = "blocks reads and writes"

    def __str__(self) -> str:
        return f"{self.name.replace('_', ' ')} lock ({self.value})"


@dataclass(frozen=True)
class Action:
    """One comma-separated part of ALTER TABLE."""

    kind: str
    column: str
    rest: Sequence[Token]
    """The tokens after the column's name, or after `kind` where there is no column."""

    def has(self, *keys: str) -> bool:
        return any([t.key for t in self.rest[i : i + len(keys)]] == list(keys) for i in range(len(self.rest)))


@dataclass(frozen=True)
class Change:
    statement: Statement
    kind: str
    name: tuple[str, ...]
    lock: Lock | None = None
    actions: Sequence[Action] = ()

    def has(self, key: str) -> bool:
        return find(self.statement.tokens, 0, key) < len(self.statement.tokens)


def changes(statement: Statement) -> list[Change]:
    tokens = statement.tokens
    verb, heading = tokens[0].key, [token.key for token in tokens[1:5]]
    gentle = Lock.SHARE_UPDATE_EXCLUSIVE if find(tokens, 0, "concurrently") < len(tokens) else None
    noun = next(
        (
            key
            for key in heading
            if key not in words("or replace unique unlogged temp temporary materialized constraint")
        ),
        "",
    )

    def on(kind: str, start: int, lock: Lock | None) -> list[Change]:
        name, end = _name_at(tokens, start)
        more = on(kind, end + 1, lock) if verb in ("drop", "truncate") and at(tokens, end).key == "," else []
        actions = _actions(tokens[end + (at(tokens, end).key == "*") :]) if kind == "alter table" else []
        lock = max(map(_lock, actions), key=list(Lock).index) if actions else lock
        return [Change(statement, kind, name, lock, actions), *more] if name else []

    match verb, noun:
        case "create", "table" | "view":
            return on(f"create {noun}", find(tokens, 0, noun), None)
        case "create", "index":
            return on("create index", find(tokens, 0, "on") + 1, gentle or Lock.SHARE)
        case "create", "trigger":
            return on("create trigger", find(tokens, 0, "on") + 1, Lock.SHARE_ROW_EXCLUSIVE)
        case "create" | "drop", "policy" | "trigger" | "rule":
            return on(f"{verb} {noun}", find(tokens, 0, "on") + 1, Lock.ACCESS_EXCLUSIVE)
        case "alter" | "drop", "table" | "view" | "index":
            return (
                on(f"{verb} {noun}", 1, gentle or Lock.ACCESS_EXCLUSIVE) if (verb, noun) != ("alter", "index") else []
            )
        case "truncate" | "cluster", _:
            return on(verb, 1, Lock.ACCESS_EXCLUSIVE)
        case "vacuum", _ if any(token.key == "full" for token in tokens):
            return on("vacuum full", after_group(tokens, 1) if noun == "(" else 1, Lock.ACCESS_EXCLUSIVE)
        case "reindex", "table" | "index":
            return on(f"reindex {noun}", 1, gentle or Lock.SHARE)
        case "refresh", _:
            return on(verb, 1, Lock.EXCLUSIVE if gentle else Lock.ACCESS_EXCLUSIVE)
    return []


def _name_at(tokens: Sequence[Token], index: int) -> tuple[tuple[str, ...], int]:
    while at(tokens, index).key in _NOISE and at(tokens, index + 1).is_name:
        index += 1
    parts, end = dotted_name(tokens, index)
    return tuple(parts), end


def _actions(tokens: Sequence[Token]) -> list[Action]:
    actions, start = [], 0
    while start < len(tokens):
        end = find(tokens, start, ",")
        verb, rest, start = tokens[start].key, tokens[start + 1 : end], end + 1
        first = at(rest, 0).key
        if verb not in ("add", "drop", "alter", "rename") or first == "to":
            actions.append(Action(verb, "", rest))
        elif first in _CONSTRAINTS:
            actions.append(Action(f"{verb} constraint", "", rest))
        else:
            skipped = next((i for i, t in enumerate(rest) if t.key not in ("column", "if", "not", "exists")), 0)
            actions.append(Action(f"{verb} column", at(rest, skipped).value, rest[skipped + 1 :]))
    return actions


def _lock(action: Action) -> Lock:
    first = at(action.rest, 0).key
    is_option = action.kind in ("set", "reset") and first == "("
    if (
        action.kind in ("validate", "cluster", "attach")
        or is_option
        or action.has("set", "statistics")
        or action.has("concurrently")
    ):
        return Lock.SHARE_UPDATE_EXCLUSIVE
    if (action.kind == "add constraint" and action.has("foreign", "key")) or (
        action.kind in ("enable", "disable") and action.has("trigger")
    ):
        return Lock.SHARE_ROW_EXCLUSIVE
    return Lock.ACCESS_EXCLUSIVE
