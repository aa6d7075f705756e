-- name: is_exposed
-- Whether a role could read the entries of `writer` without being able to act as it. The table's owner can lift row
-- security, and BYPASSRLS ignores it.
EXISTS (
  SELECT FROM pg_catalog.pg_roles reader
  WHERE NOT reader.rolsuper AND CASE
    WHEN reader.rolbypassrls OR reader.oid = (SELECT relowner FROM pg_catalog.pg_class WHERE oid = 'sql_helper.write_ledger'::regclass)
    THEN NOT pg_catalog.pg_has_role(reader.oid, writer.rolname, 'MEMBER')
      AND NOT (reader.rolbypassrls AND pg_catalog.pg_has_role(reader.oid, 'pg_read_all_data', 'MEMBER'))
  END
)

-- name: claim
-- Takes key $1 for request $2, if the ledger is at a version from $3 to $4. A rival's insert waits here until this transaction ends.
-- If the key is taken already, this gives its entry, with the returned rows unless they are older than $5 days,
-- and the time of its undo, whose key is $6.
-- Otherwise it does not read the ledger, which at SERIALIZABLE would put unrelated writes in conflict.
WITH ledger AS (
  SELECT coalesce(pg_catalog.max(version), 0) AS version FROM sql_helper.migrations
), claimed AS (
  INSERT INTO sql_helper.write_ledger (idempotency_key, request_hash)
  SELECT $1, $2 FROM ledger WHERE version BETWEEN $3 AND $4
  ON CONFLICT DO NOTHING
  RETURNING 1
), entry AS MATERIALIZED (
  SELECT
    *, committed_at < pg_catalog.now() - $5 * interval '1 day' AS has_expired,
    (SELECT committed_at FROM sql_helper.write_ledger WHERE role_name = current_user AND idempotency_key = $6) AS undone_at
  FROM sql_helper.write_ledger
  WHERE role_name = current_user AND idempotency_key = $1 AND NOT EXISTS (TABLE claimed)
)
SELECT
  version,
  EXISTS (TABLE claimed) AS is_claimed,
  (SELECT {is_exposed} FROM (SELECT current_user) AS writer (rolname)) AS is_exposed,
  pg_catalog.current_setting('search_path') AS search_path,
  request_hash, counts, returned_columns, returned_count, has_expired,
  CASE WHEN NOT has_expired THEN pg_catalog.encode(returned_rows, 'hex') END AS returned_rows,
  pg_catalog.to_char(coalesce(started_at, pg_catalog.now()) AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US "UTC"') AS started_at,
  pg_catalog.to_char(committed_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US "UTC"') AS committed_at,
  pg_catalog.to_char(undone_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US "UTC"') AS undone_at,
  -- Otherwise a crash could undo a commit that we have reported.
  CASE WHEN pg_catalog.current_setting('synchronous_commit') = 'off'
    THEN pg_catalog.set_config('synchronous_commit', 'local', true)
  END
FROM ledger LEFT JOIN entry ON true

-- name: record
-- This goes out with COMMIT, so it must fail if the key is gone, as when the write has changed the role.
-- It is an INSERT that meets the claim, since an UPDATE would read the ledger.
WITH recorded AS (
  INSERT INTO sql_helper.write_ledger (idempotency_key, request_hash) VALUES ($1, '')
  ON CONFLICT (role_name, idempotency_key) DO UPDATE
  SET committed_at = pg_catalog.clock_timestamp(), counts = $2, returned_count = $3, returned_columns = $4, returned_rows = $5
  RETURNING committed_at
)
SELECT 1 / pg_catalog.count(committed_at) FROM recorded

-- name: release
DELETE FROM sql_helper.write_ledger WHERE role_name = current_user AND idempotency_key = $1 AND committed_at IS NULL

-- name: expire
-- Erases returned rows that are older than $1 days, or that another role could read.
UPDATE sql_helper.write_ledger SET returned_rows = NULL
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM sql_helper.write_ledger
  WHERE returned_rows IS NOT NULL AND (
    committed_at < pg_catalog.now() - $1 * interval '1 day'
    OR role_name IN (SELECT rolname FROM pg_catalog.pg_roles writer WHERE {is_exposed})
  )
  FOR UPDATE SKIP LOCKED
))
