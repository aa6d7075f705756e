"""Runs a query that is made of a write's own clauses, so that it can change nothing and its failure harms nothing."""

from sql_helper.db.pipeline import signed
from sql_helper.db.query import Answer, Query, set_up
from sql_helper.db.session import Session
from sql_helper.sql import matching
from sql_helper.sql.statement import Params

_READ_ONLY = set_up("SET LOCAL transaction_read_only = on")


async def search(session: Session, sql: str, params: Params, *settings: Query) -> Answer:
    """Any error is left in the answer."""
    binding = matching.bound(sql, params)
    while True:
        query = Query(signed(binding.sql), binding.values, binding.types)
        [answer] = await session.try_and_undo(_READ_ONLY, *settings, query)
        other_binding = binding.after(answer.error) if answer.error else None
        if not other_binding:
            return answer
        binding = other_binding
