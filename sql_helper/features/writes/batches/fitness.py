"""Refuses a statement that would mean something else if it ran as many."""

from typing import NamedTuple

from sql_helper.db.records import Record
from sql_helper.db.session import Session
from sql_helper.errors import Code, Error
from sql_helper.features.writes.batches import progress
from sql_helper.features.writes.counting import Counted
from sql_helper.features.writes.request import Request
from sql_helper.features.writes.target import Target
from sql_helper.sql import quote, ranges
from sql_helper.sql.clauses import Clauses
from sql_helper.sql.facts import ChangeFact, FunctionFact
from sql_helper.sql.guard import Policy, Verdict
from sql_helper.sql.mentions import names_among
from sql_helper.text.wording import first_few

_AT_ONCE = "Send it without batch_rows, or split it yourself into statements that do not depend on each other."
_POLICY_COMMANDS = {"update": "w", "delete": "d"}


class Tables(NamedTuple):
    """Those of a statement, under the names by which PostgreSQL's counters list them."""

    own: str
    read: frozenset[str]


def refusal(why: str, next_step: str = _AT_ONCE) -> Error:
    return Error(Code.INVALID_ARGUMENT, f"this cannot run in batches: {why}", next_step=next_step)


def check_form(request: Request) -> Clauses:
    clauses = request.writes[0].clauses if request.could_be_batched else None
    if not clauses:
        raise refusal("batch_rows takes one UPDATE or one DELETE, with no other change in a CTE")
    if clauses.returning:
        raise refusal(
            "it has RETURNING, whose rows could not be kept", "Leave that out, and read the rows with a query."
        )
    return clauses


async def check_meaning(
    session: Session, request: Request, clauses: Clauses, target: Target, verdict: Verdict
) -> Tables:
    uses = ranges.uses_besides_its_table(clauses, await _policies(session, clauses, target))
    reading = await request.call.database.verdicts.look_up(session, uses, Policy.WRITE)
    read = [oid for kind, oid in reading.objects if kind == "relation"]
    [hazards] = await session.fetch(progress.query("hazards", target.oid, read, _changed_tables(clauses, verdict)))
    why = target.lacks_a_key(clauses) or _in_the_statement(clauses, target, verdict, reading)
    why = why or _in_the_catalog(clauses, target, hazards)
    if why:
        raise refusal(why)
    return Tables(hazards["counted_as"], frozenset(hazards["tables_read"]))


def check_effects(tables: Tables, counted: Counted, own_rows: int) -> None:
    """After each batch, for what only running it could show."""
    in_its_table = sum(rows for (name, _), rows in counted.items() if name == tables.own)
    if in_its_table > own_rows:
        raise refusal("a trigger changes more rows of the same table, which later batches would then see")
    for name, _ in counted:
        if name in tables.read and name != tables.own:
            raise refusal(f"it reads {name}, which a cascade or a trigger changes, so later batches would see that")


async def _policies(session: Session, clauses: Clauses, target: Target) -> list[str]:
    if not target.has_row_security:
        return []
    policies = await session.fetch(progress.query("policies", target.oid, _POLICY_COMMANDS[clauses.verb]))
    return [condition for (condition,) in policies]


def _changed_tables(clauses: Clauses, verdict: Verdict) -> list[int]:
    # An UPDATE seldom sets a column that others refer to, and a row with no children has nothing to cascade to.
    # `check_effects` catches the exceptions.
    is_likely_to_cascade = clauses.verb == "delete" and not ranges.looks_for_childless_rows(clauses)
    tables: list[int] = []
    for *way, change in verdict.changes:
        is_by_foreign_key = way and not any(isinstance(fact, FunctionFact) for fact in way)
        if isinstance(change, ChangeFact) and (is_likely_to_cascade or not is_by_foreign_key):
            tables += change.tables
    return tables


def _in_the_statement(clauses: Clauses, target: Target, verdict: Verdict, reading: Verdict) -> str | None:
    if verdict.has_rules:
        return "a rule rewrites it"
    if not all(part.column.may_select for part in target.key):
        return f"this role may not read the primary key of {target.name}, and so cannot go through it"
    if target.key_is_among(clauses.assigned_columns):
        return "it sets the primary key, so a row could move into a later batch and be changed twice"
    if reading.changes_unknown_tables:
        return "it calls a function that cannot be checked, and that may read what earlier batches have changed"
    volatile = sorted(verdict.volatile_names & ranges.names_in_subqueries(clauses))
    if volatile:
        return f"a subquery uses {first_few(volatile)}, and so could give each batch another result"
    return None


def _in_the_catalog(clauses: Clauses, target: Target, hazards: Record) -> str | None:
    if hazards["read_and_changed"]:
        reader = "it or a policy" if target.has_row_security else "it"
        table = hazards["read_and_changed"]
        return f"{reader} reads {table}, which it also changes, so each batch would see the earlier ones' work"
    if hazards["refers_to_itself"] and clauses.verb == "delete":
        return f"rows of {target.name} refer to each other, so deleting some would affect or hold up others"
    constrained = sorted(clauses.assigned_columns.intersection(hazards["checked_at_the_end"]))
    if constrained:
        return f"a deferrable constraint covers {quote.identifiers(constrained)}, and would be checked half way"
    if any(part.operator_schema not in hazards["schemas_on_the_path"] for part in target.key):
        return "the operators of its key's type are not on the search path"
    reads_a_column = not names_among(clauses.where).isdisjoint(column.name for column in target.columns)
    if target.has_row_security and hazards["has_policy_for_one_command"] and not reads_a_column:
        return "a condition on the key would bring in the policies for SELECT, and so change which rows it touches"
    return None
