-- name: hazards
-- What could make batches of a change to table $1 differ from one statement. It reads relations $2 and changes $3.
WITH RECURSIVE read (oid) AS (
  SELECT pg_catalog.unnest($2::oid[])
  UNION
  SELECT inhrelid FROM pg_catalog.pg_inherits JOIN read ON inhparent = read.oid
), named AS (
  SELECT oid, coalesce(pg_catalog.pg_partition_root(oid), oid::regclass)::text AS name FROM read
)
SELECT
  ARRAY(SELECT DISTINCT name FROM named) AS tables_read,
  (SELECT name FROM named WHERE oid = ANY ($3::oid[]) LIMIT 1) AS read_and_changed,
  EXISTS (
    SELECT FROM pg_catalog.pg_constraint WHERE contype = 'f' AND conrelid = $1 AND confrelid IN ($1, root)
  ) AS refers_to_itself,
  ARRAY(
    SELECT attname FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE conrelid = $1 AND condeferrable AND contype IN ('u', 'x')
  ) AS checked_at_the_end,
  EXISTS (SELECT FROM pg_catalog.pg_policy WHERE polrelid = $1 AND polcmd <> '*') AS has_policy_for_one_command,
  ARRAY(SELECT pg_catalog.quote_ident(pg_catalog.unnest(pg_catalog.current_schemas(true)))) AS schemas_on_the_path,
  root::text AS counted_as
FROM (SELECT coalesce(pg_catalog.pg_partition_root($1::oid), $1::oid::regclass)) AS family (root)

-- name: policies
-- The conditions that row security may add to this role's $2 ('w' for UPDATE, 'd' for DELETE) of table $1.
SELECT pg_catalog.concat_ws(' AND ', pg_catalog.pg_get_expr(polqual, polrelid), pg_catalog.pg_get_expr(polwithcheck, polrelid))
FROM pg_catalog.pg_policy
WHERE polrelid = $1 AND polcmd::text IN ('*', 'r', $2)
  AND EXISTS (SELECT FROM pg_catalog.unnest(polroles) AS role WHERE role = 0 OR pg_catalog.pg_has_role(role, 'USAGE'))

-- name: lock
-- A rival process with the same key waits here, and then sees what this transaction has done.
SELECT scope, as_of, last_key, expected_rows, agreed_rows, done_to, batches, own_rows, all_rows
FROM sql_helper.batch_progress WHERE role_name = current_user AND idempotency_key = $1
FOR UPDATE

-- name: save
INSERT INTO sql_helper.batch_progress
  (idempotency_key, scope, as_of, last_key, expected_rows, agreed_rows, done_to, batches, own_rows, all_rows)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT (role_name, idempotency_key) DO UPDATE
SET (scope, as_of, last_key, expected_rows, agreed_rows, done_to, batches, own_rows, all_rows)
  = ($2, $3, $4, $5, $6, $7, $8, $9, $10)

-- name: erase
DELETE FROM sql_helper.batch_progress WHERE role_name = current_user AND idempotency_key = $1
