"""Whether the connected role may run a statement. See "Privileges" in PostgreSQL's manual."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sql_helper.features.review.migration.effects import Effects
from sql_helper.features.review.migration.model import Object, Relation, TablePart
from sql_helper.features.review.migration.rules.drops import find_target, is_modelled
from sql_helper.features.review.migration.schema import TEMPORARY, Refused, Schema
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import commands, ddl, quote
from sql_helper.sql.actions import AddColumn, AddConstraint, OtherAction, RenameTable, TableAction
from sql_helper.sql.commands import QualifiedName
from sql_helper.sql.definitions import Constraint
from sql_helper.text.wording import first_few

_CHANGES_OF_ROLE = "role", "authorization", "session_authorization"
# These actions need something of another role, table, schema or tablespace, or need a superuser.
_REACHING_FURTHER = {"owner", "schema", "tablespace", "partition", "inherit", "owned", "of", "all"}


def check(effects: Effects, command: ddl.Ddl) -> None:
    """Records what the role lacks. Call it before the statement changes the model."""
    schema = effects.schema
    if isinstance(command, commands.SetVariable) and command.name in _CHANGES_OF_ROLE:
        effects.not_checked("the privileges of the role that the script turns to")
        schema.checks_privileges = False
    if schema.checks_privileges:
        with suppress(Refused):  # the statement's own rule reports that
            _Needs(effects).of_statement(command)


def lacking(effects: Iterable[Effects], role: str) -> Iterator[Finding]:
    """A warning and no failure, as the role that reviews a migration is often not the one that runs it."""
    objects: dict[str, dict[str, None]] = defaultdict(dict)
    for one in effects:
        for privilege, name in one.lacks:
            objects[privilege][name] = None
    if objects:
        listed = "; ".join(f"{privilege} {first_few(list(names))}" for privilege, names in objects.items())
        title = f"role {quote.identifier(role)} may not run this: it lacks {listed}"
        yield Finding(Severity.WARNING, title, "The rest of this review is for a role that may.")


class _Needs:
    """Records each privilege that a statement needs and the role lacks."""

    def __init__(self, effects: Effects) -> None:
        self._effects = effects
        self._schema: Schema = effects.schema

    def of_statement(self, command: ddl.Ddl) -> None:
        schema = self._schema
        match command:
            case commands.SetVariable() | commands.SetConstraints() | ddl.Transaction():
                pass
            case commands.AlterTable(noun="type" | "domain") | ddl.AlterEnum():
                self._own(schema.find(command.name) or schema.find_type(command.name))
                actions = command.actions if isinstance(command, commands.AlterTable) else ()
                self._of_actions(command.name, actions)
            case commands.AlterTable(noun=noun) if noun != "schema":
                self._own(schema.find(command.name))
                self._of_actions(command.name, command.actions)
            case commands.CreateIndex():
                table = schema.relation(command.table.name)
                self._own(table)
                self._create_in(table.schema)
            case commands.CreateTable():
                self._of_new_table(command)
            case commands.CreateView():
                self._of_new_view(command)
            case commands.CreateRoutine():
                self._of_new_routine(command)
            case ddl.CreateType() | ddl.CreateOther(noun="sequence"):
                self._of_new_name(command.name)
            case ddl.CreateOther(noun="schema"):
                if not schema.may_create_schemas:
                    self._effects.lacks.append(("CREATE on", "the database"))
            case commands.CreateOnTable(noun="trigger"):
                self._hold("TRIGGER", schema.relation(command.table))
            case commands.CreateOnTable() | ddl.AlterOnTable():
                self._own(schema.find(command.table))
            case commands.Drop() if is_modelled(command) and command.noun != "schema":
                self._of_drop(command)
            case commands.Truncate(cascade=False):
                for name, _ in command.tables:
                    self._hold("TRUNCATE", schema.relation(name))
            case ddl.Comment(noun="column"):
                self._own(schema.find(command.name[:-1]))
            case ddl.Comment(noun="table" | "view" | "index"):
                self._own(schema.find(command.name))
            case ddl.AlterRoutine():
                self._own(schema.find_routine(command.signature))
                self._note_unchecked()
            case _:
                self._note_unchecked()

    def _of_actions(self, name: QualifiedName, actions: Iterable[TableAction]) -> None:
        altered = self._schema.find(name) or self._schema.type(name)
        for action in actions:
            match action:
                case AddColumn(definition=definition):
                    self._of_constraints(definition.constraints, altered.schema)
                    if definition.type.is_serial or definition.generated == "identity":
                        self._create_in(altered.schema)
                case AddConstraint(constraint):
                    self._of_constraints([constraint], altered.schema)
                case RenameTable():
                    self._create_in(altered.schema)
                case OtherAction(words) if _REACHING_FURTHER.intersection(words):
                    self._note_unchecked()

    def _of_new_table(self, command: commands.CreateTable) -> None:
        definition = command.definition
        self._of_new_name(command.name, is_temporary=command.is_temporary)
        for parent in definition.parents:
            self._own(self._schema.find(parent))
        for like in definition.likes:
            self._hold("SELECT", self._schema.relation(like.table))
        of_columns = [constraint for column in definition.columns for constraint in column.constraints]
        self._of_constraints([*definition.constraints, *of_columns], None)
        if command.source:
            self._note_unchecked()

    def _of_new_view(self, command: commands.CreateView) -> None:
        self._of_new_name(command.name, is_temporary=command.is_temporary)
        if command.or_replace:
            self._own(self._schema.find(command.name))
        if command.is_materialized:
            self._note_unchecked()

    def _of_new_routine(self, command: commands.CreateRoutine) -> None:
        self._of_new_name(command.signature.name)
        if command.or_replace:
            self._own(self._schema.find_routine(command.signature))
        if not {"sql", "plpgsql"}.issuperset(command.languages):
            self._note_unchecked()

    def _of_constraints(self, constraints: Iterable[Constraint], schema_of_indexes: str | None) -> None:
        for constraint in constraints:
            target = self._schema.find(constraint.target) if constraint.target else None
            if isinstance(target, Relation):
                self._hold("REFERENCES", target)
            if schema_of_indexes and constraint.kind in ("primary", "unique", "exclude") and not constraint.index:
                self._create_in(schema_of_indexes)

    def _of_drop(self, command: commands.Drop) -> None:
        for signature in command.signatures:
            with suppress(Refused):
                target = find_target(self._schema, command, signature)
                # The owner of a schema may drop whatever is in it.
                if target.schema not in self._schema.owned_schemas:
                    self._own(target)

    def _of_new_name(self, name: QualifiedName, *, is_temporary: bool = False) -> None:
        schema_name, _ = self._schema.place_for(name, is_temporary=is_temporary)
        if schema_name == TEMPORARY:
            self._note_unchecked()
        else:
            self._create_in(schema_name)

    def _own(self, found: Object | None) -> None:
        if isinstance(found, TablePart):
            found = found.table
        if not found:
            return
        if not found.is_owned:
            self._effects.lacks.append(("ownership of", str(found)))
        self._use(found.schema)

    def _hold(self, privilege: str, table: Relation) -> None:
        if privilege in table.denied:
            self._effects.lacks.append((f"{privilege} on", str(table)))
        self._use(table.schema)

    def _use(self, schema_name: str) -> None:
        if schema_name in self._schema.unusable_schemas:
            self._effects.lacks.append(("USAGE on schema", quote.identifier(schema_name)))

    def _create_in(self, schema_name: str) -> None:
        if schema_name in self._schema.closed_schemas:
            self._effects.lacks.append(("CREATE on schema", quote.identifier(schema_name)))

    def _note_unchecked(self) -> None:
        self._effects.not_checked(f"whether role {quote.identifier(self._schema.user)} has every privilege needed")
