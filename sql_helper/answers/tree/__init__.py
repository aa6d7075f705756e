"""A parsed statement, with each column traced through subqueries, CTEs and views to the real one behind it."""
