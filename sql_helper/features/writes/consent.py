"""Which writes a person must agree to, and what they are asked."""

from sql_helper.errors import Code, Unconfirmed
from sql_helper.features.writes.request import USUAL_ROWS, Request
from sql_helper.sql.splice import with_literals
from sql_helper.text.wording import count, one_line, shorten


def question_for(request: Request, rows: int) -> Unconfirmed | None:
    """None if nobody need be asked, or someone has agreed. `rows` is how many it is known to touch."""
    database = request.call.database
    if request.call.confirmed or database.settings.confirm == "off":
        return None
    dangers = _dangers(request, rows)
    if dangers:
        why = f"is destructive ({'; '.join(dangers)})"
    elif database.settings.confirm == "always" and not request.dry_run:
        why = "needs approval, as every write here does"
    else:
        return None
    # The statements that are at issue come first, so that a long script cannot push them out of sight.
    ordered = sorted(request.writes, key=lambda write: not write.danger)
    sql = ";\n".join(one_line(with_literals(write.statement).text, 2000) for write in ordered[:50])
    return Unconfirmed(
        Code.CONFIRMATION_REQUIRED,
        f"nothing was changed: this write {why} and a person must agree to it",
        next_step="Send the same execute_write call again, and they will be asked.",
        question=f"This write to database {database.name!r} {why}. It has {count(len(ordered), 'statement')} and may "
        f"change up to {request.limit} rows. Run it?\n\n{shorten(sql, 6000)}",
    )


def _dangers(request: Request, rows: int) -> list[str]:
    # A dry run is rolled back, but that is sure to undo only what can be seen.
    at_issue = [write for write in request.writes if write.is_opaque or not request.dry_run]
    dangers = list(dict.fromkeys(write.danger for write in at_issue if write.danger))
    if rows > USUAL_ROWS and not request.dry_run:
        dangers.append(f"{rows} rows")
    return dangers
