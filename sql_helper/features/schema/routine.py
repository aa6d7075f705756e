"""A function or a procedure in full: its source, and what uses it."""

import re

from sql_helper.catalog.files import sql_file
from sql_helper.catalog.model import Function
from sql_helper.db.batch import Batch
from sql_helper.db.query import own
from sql_helper.errors import Error, SqlState
from sql_helper.features.schema.compact import function_line
from sql_helper.text.wording import one_line

_MOST_USERS = 40


async def routine(batch: Batch, function: Function) -> list[str]:
    title = function_line(function)
    try:
        found = await batch.fetch(own(sql_file(__package__, "routine"), function.oid))
    except Error as error:
        if error.sqlstate != SqlState.LOCK_NOT_AVAILABLE:
            raise
        return [title, "not checked: its source, as a table that it reads is locked"]
    if not found:
        return [f"{function} has just been dropped"]
    [(source, dependents, bodies)] = found
    call = re.compile(rf'(?<![\w$])"?{re.escape(function.name)}"?\s*\(', re.IGNORECASE)
    users = [*dependents, *(f"function {name}" for name, body in bodies if call.search(body))]
    lines = [title, *(f"used by {one_line(user, 300)}" for user in users[:_MOST_USERS])]
    if len(users) > _MOST_USERS:
        lines.append(f"used by {len(users) - _MOST_USERS} more")
    if not users and not function.internal:
        lines.append("nothing in the database uses it; applications and dynamic SQL cannot be seen")
    if source:
        lines.append("source:")
        lines += (f" {line}" for line in source.splitlines())
    return lines
