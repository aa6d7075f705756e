-- The last value of each of the sequences $1 that still exists: NULL if it was never used.
SELECT seqrelid AS oid, pg_catalog.pg_sequence_last_value(seqrelid) AS value
FROM pg_catalog.pg_sequence WHERE seqrelid = ANY ($1::oid[])
