"""Writes a plan as one transaction. Names are quoted onto one line, so none can end a comment."""

import json
from collections.abc import Iterable, Iterator

from sql_helper.catalog.files import sql_file
from sql_helper.features.role.catalog import CatalogRelation
from sql_helper.features.role.plan import RolePlan
from sql_helper.sql import quote

_BEGIN = """\
BEGIN;
SET LOCAL client_encoding = 'UTF8';
SET LOCAL standard_conforming_strings = on;
SET LOCAL search_path = pg_catalog;"""


def render(plan: RolePlan) -> str:
    sections = [
        [_BEGIN],
        _introduction(plan),
        *([f"-- WARNING: {gap.problem} To close this:", f"--   {gap.fix}"] for gap in plan.gaps),
        *_findings(plan),
        # The DO blocks get names through settings: written inside one, a name could end its quotes.
        [f"SET LOCAL sql_helper.role = {quote.shown(plan.role)};", sql_file(__package__, "prepare_role").strip()],
        _access(plan),
        [grant for relation in plan.relations for grant in _grants(plan, relation)],
        _sequences(plan),
        _future_tables(plan),
        _check(plan),
        ["COMMIT;"],
    ]
    paragraphs = ["\n".join(lines) for lines in sections]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _introduction(plan: RolePlan) -> Iterator[str]:
    role = quote.identifier(plan.role)
    rights = "read and change rows" if plan.writes else "only read"
    yield f"-- A role that may {rights}: {role}"
    yield f"-- Apply this to database {quote.identifier(plan.database)}. When the schema changes, print and apply it again."
    yield f"-- It sets no password. To set one, in psql: \\password {role}"
    if plan.writes:
        yield "-- Writes need the ledger: run `sql-helper migrate` once, as the database's owner."


def _findings(plan: RolePlan) -> Iterator[list[str]]:
    def listed(title: str, lines: Iterable[object]) -> list[str]:
        items = sorted(f"--   {line}".rstrip() for line in lines)
        return [f"-- {title}:", *items] if items else []

    exposure = plan.exposure
    columns = (f"{column} {why}" for column, why in exposure.columns.items() if column.relation not in exposure.views)
    yield listed("Hidden columns", columns)
    views = (f"{view} {why}" for view, why in exposure.views.items() if view.schema in plan.schemas)
    yield listed("Withheld views", views)
    yield listed("SECURITY DEFINER functions that the role can still call, with their owners' rights", plan.definers)
    yield listed(
        "Tables with row security, where the role sees only what a policy gives it",
        (relation for relation in plan.relations if relation.has_row_security),
    )


def _access(plan: RolePlan) -> Iterator[str]:
    role, database = quote.identifier(plan.role), quote.identifier(plan.database)
    yield f"GRANT CONNECT ON DATABASE {database} TO {role};"
    read_only = "off" if plan.writes else "on"
    yield f"ALTER ROLE {role} IN DATABASE {database} SET default_transaction_read_only = {read_only};"
    for schema in plan.schemas:
        yield f"GRANT USAGE ON SCHEMA {quote.identifier(schema)} TO {role};"


def _is_written(plan: RolePlan, relation: CatalogRelation) -> bool:
    return plan.writes and relation.kind in "rp" and bool(plan.exposure.visible(relation))


def _grants(plan: RolePlan, relation: CatalogRelation) -> Iterator[str]:
    visible = plan.exposure.visible(relation)
    if not visible:
        return
    # If anything is hidden, every table is granted by column: a grant on the table would cover later columns too.
    columns = f" ({quote.identifiers(visible)})" if plan.exposure.columns else ""
    rights = f"SELECT{columns}"
    if _is_written(plan, relation):
        rights += f", INSERT{columns}, UPDATE{columns}, DELETE"
    yield f"GRANT {rights} ON {relation} TO {quote.identifier(plan.role)};"


def _sequences(plan: RolePlan) -> Iterator[str]:
    written = (relation for relation in plan.relations if _is_written(plan, relation))
    for sequence in sorted({(schema, name) for relation in written for schema, name in relation.sequences}):
        yield f"GRANT USAGE ON SEQUENCE {quote.qualified(*sequence)} TO {quote.identifier(plan.role)};"


def _future_tables(plan: RolePlan) -> Iterator[str]:
    if plan.exposure.columns:
        yield "-- New tables and columns stay closed, since they may hold what should be hidden."
        return
    for owner, schema in sorted({(relation.owner, relation.schema) for relation in plan.relations}):
        scope = f"FOR ROLE {quote.identifier(owner)} IN SCHEMA {quote.identifier(schema)}"
        yield f"ALTER DEFAULT PRIVILEGES {scope} GRANT SELECT ON TABLES TO {quote.identifier(plan.role)};"


def _check(plan: RolePlan) -> Iterator[str]:
    hidden = [[relation.schema, relation.name, column] for relation, column in plan.exposure.columns]
    hidden += [[view.schema, view.name] for view in plan.exposure.views]
    if hidden:
        yield f"SET LOCAL sql_helper.hidden = {quote.shown(json.dumps(hidden, ensure_ascii=False))};"
        yield sql_file(__package__, "check_hiding").strip()
