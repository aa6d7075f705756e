"""SQL that both formats use to write a cell."""


def own_text(cell: str) -> str:
    """The text that psql would show, or NULL. A cast could run a function that the guard has not seen."""
    # concat() gives the type's own text, and num_nulls() does not take a row of NULLs for NULL.
    return f"""CASE WHEN pg_catalog.num_nulls({cell}) = 0 THEN pg_catalog.concat({cell}) COLLATE "C" END"""
