"""The statements under review, and what the earlier ones change for the later ones."""

from dataclasses import dataclass, replace

from sql_helper.errors import Code, Error, SqlState
from sql_helper.sql import commands
from sql_helper.sql.classify import classify_in_script, without_explain
from sql_helper.sql.commands import Command
from sql_helper.sql.keywords import words
from sql_helper.sql.parameters import parse
from sql_helper.sql.statement import Params, Statement
from sql_helper.sql.wrapping import unwrap

Script = dict[Statement, Command]

_DEFINE_NOTHING = words("begin start commit end rollback abort savepoint release set reset show lock")
_NAMING_SETTINGS = words("search_path schema role authorization session_authorization")
_DATA_EXCEPTION = "22"


def read_script(sql: str, params: Params) -> Script:
    """A lone read loses the BEGIN and COMMIT around it and keeps its SETs, as it would if it were run."""
    # The ANALYZE of an EXPLAIN must not be obeyed.
    statements = map(without_explain, parse(sql, params, values_optional=True))
    script = {statement: classify_in_script(statement) for statement in statements}
    work = [command for command in script.values() if not _defines_nothing(command)]
    if len(work) == 1 and commands.only_queries(work[0]) and not commands.row_changes(work[0]):
        middle, settings = unwrap(list(script))
        # With a timeout it is a step of a migration, such as SELECT backfill(), and no read may set one.
        if len(middle) == 1 and not any(setting.name.endswith("timeout") for setting in settings):
            return {replace(middle[0], settings=settings): work[0]}
    return script


@dataclass
class Earlier:
    """What a script has done so far. None of it is in force when a later statement is planned."""

    has_ddl: bool = False
    has_moved_names: bool = False
    """It has set the search path or the role."""
    has_changed_values: bool = False
    """It has set how dates are read, or a custom setting."""

    def follow(self, command: Command) -> None:
        if isinstance(command, commands.SetVariable):
            self.has_moved_names |= command.name in _NAMING_SETTINGS
            self.has_changed_values |= command.name.endswith("style") or "." in command.name
        elif not commands.only_queries(command) and not _defines_nothing(command):
            self.has_ddl = True

    def excuse_for(self, error: Error) -> str | None:
        """What the statement may need, if the script could well run without this error."""
        if error.code is Code.SYNTAX_ERROR:
            return None
        if self.has_ddl:
            return "what the script itself creates"
        state = error.sqlstate or ""
        is_about_a_value = state == SqlState.UNDEFINED_OBJECT or state.startswith(_DATA_EXCEPTION)
        if self.has_moved_names or (self.has_changed_values and is_about_a_value):
            return "what the script itself sets"
        return None


def _defines_nothing(command: Command) -> bool:
    if isinstance(command, commands.OtherCommand):
        return command.verb in _DEFINE_NOTHING
    return isinstance(command, commands.SetVariable | commands.SetConstraints)
