"""GRANT and REVOKE, as far as they open tables to everyone."""

from collections.abc import Iterable

from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.model import Relation
from sql_helper.sql import quote
from sql_helper.sql.commands import Grant
from sql_helper.sql.ddl import DefaultGrant

EVERYONE = {"public": "PUBLIC", "anon": "anon"}
_NOT_NAMES = {"public", "current_user", "current_role", "session_user", "group"}


def grant(effects: Effects, command: Grant) -> None:
    schema = effects.schema
    tables = [schema.relation(name) for name in command.tables]
    require_roles(effects, command.roles)
    roles = _everyone(command.roles)
    for name in command.schemas if roles else ():
        tables += (member for member in schema.members(name) if isinstance(member, Relation))
    for table in tables if roles else ():
        if command.is_revoke:
            table.open_to -= roles
        else:
            table.open_to |= roles
            effects.opened.append(table)


def require_roles(effects: Effects, roles: Iterable[str]) -> None:
    for role in sorted(set(roles) - effects.schema.roles - _NOT_NAMES):
        if not effects.schema.is_in_doubt:
            effects.would_fail(f"role {quote.identifier(role)} does not exist")


def default_grant(effects: Effects, command: DefaultGrant) -> None:
    for name in command.schemas or ("",):
        if command.is_revoke:
            effects.schema.default_grants[name] -= _everyone(command.roles)
        else:
            effects.schema.default_grants[name] |= _everyone(command.roles)


def _everyone(roles: frozenset[str]) -> set[str]:
    return {EVERYONE[role] for role in roles if role in EVERYONE}
