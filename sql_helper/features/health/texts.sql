-- The start of the statements with ids $1.
SELECT DISTINCT ON (queryid) queryid, pg_catalog.left(query, 2000) FROM ({recorded}) AS recorded WHERE queryid = ANY ($1::int8[])
