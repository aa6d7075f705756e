-- name: version
-- Whether it or a descendant runs a program. This goes up from the few tables that do, not down through every partition.
(
  WITH RECURSIVE runs_program (oid) AS (
    SELECT ftrelid FROM pg_catalog.pg_foreign_table WHERE ftoptions::text ~ '[{,]"?program='
    UNION
    SELECT pg_catalog.unnest(ARRAY(SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = runs_program.oid))
    FROM runs_program
  )
  SELECT (wanted.oid IN (TABLE runs_program))::text
)

-- name: fact
SELECT
  c.relnamespace, c.relname::text, NULL::text, NULL::text[],
  pg_catalog.jsonb_build_object('noun', 'the foreign data of', 'runs_program', {version}::bool)
FROM pg_catalog.pg_class c
WHERE wanted.kind = 'foreign' AND c.oid = wanted.oid
