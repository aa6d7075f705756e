"""Tests index advice by planning the query again with indexes that exist only in one backend's memory."""

from collections.abc import Sequence

from sql_helper.db.batch import Batch
from sql_helper.db.query import Mark, Step, clean_up, own
from sql_helper.db.session import BACK_TO_SAVEPOINT, SAVEPOINT, Session
from sql_helper.features.review.indexes import Advice
from sql_helper.features.review.plan import Plan, explaining, read_plan
from sql_helper.results.findings import Finding

_WORTH_IT = 0.7
# A role that may not use it gets advice that is untested, and no error.
_SCHEMA = """
SELECT extnamespace::regnamespace::text FROM pg_catalog.pg_extension
WHERE extname = 'hypopg' AND pg_catalog.has_schema_privilege(extnamespace, 'USAGE')
"""


async def find_schema(batch: Batch) -> str | None:
    """Where HypoPG is installed, quoted."""
    return next((str(schema) for (schema,) in await batch.fetch(own(_SCHEMA))), None)


def untested(advice: Sequence[Advice]) -> list[Finding]:
    return [each.finding("Untested: the HypoPG extension is not installed.") for each in advice]


async def tested(session: Session, schema: str, plan: Plan, advice: Sequence[Advice]) -> list[Finding]:
    """The advice that pays. The guard must have passed the plan's statement in this call."""
    create = f"SELECT {schema}.hypopg_create_index(s) FROM pg_catalog.unnest($1::text[]) AS s"
    # Hypothetical indexes outlive a rollback. After a Sync the reset runs whatever has failed, even after a cancel.
    undo: list[Step] = [Mark.SYNC, BACK_TO_SAVEPOINT, clean_up(f"SELECT {schema}.hypopg_reset()")]
    steps: list[Step] = [SAVEPOINT]
    for each in advice:
        statements = [statement.replace(" CONCURRENTLY", "", 1) for statement in each.statements]
        steps += own(create, statements), explaining(plan.sql, plan.binding), *undo
    answers = await session.try_send(*steps, last=True)
    findings = []
    for each, explained in zip(advice, answers[1::2], strict=True):
        if explained.error:
            findings.append(each.finding("Untested: HypoPG could not try this index."))
            continue
        cost = read_plan(explained, plan.sql, plan.binding).cost
        if cost <= plan.cost * _WORTH_IT:
            findings.append(each.finding(f"Tested with HypoPG: the cost goes from {plan.cost:.0f} to {cost:.0f}."))
    return findings
