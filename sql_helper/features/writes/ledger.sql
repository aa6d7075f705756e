-- name: claim
-- Takes key $1 for request $2, if the ledger is at version $3. A rival's insert waits here until this transaction ends.
WITH ledger AS (
  SELECT coalesce(pg_catalog.max(version), 0) AS version FROM sql_helper.migrations
), claimed AS (
  INSERT INTO sql_helper.write_ledger (idempotency_key, request_hash)
  SELECT $1, $2 FROM ledger WHERE version = $3
  ON CONFLICT DO NOTHING
  RETURNING 1
)
SELECT
  version,
  EXISTS (TABLE claimed) AS is_claimed,
  -- Otherwise a crash could undo a commit that we have reported.
  CASE WHEN pg_catalog.current_setting('synchronous_commit') = 'off'
    THEN pg_catalog.set_config('synchronous_commit', 'local', true)
  END
FROM ledger

-- name: read
-- Key $1, with its returned rows unless they are older than $2 days.
SELECT
  request_hash, counts, returned_columns, returned_count,
  CASE WHEN committed_at >= pg_catalog.now() - $2 * interval '1 day' THEN pg_catalog.encode(returned_rows, 'hex') END
    AS returned_rows,
  pg_catalog.to_char(started_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US "UTC"') AS started_at,
  pg_catalog.to_char(committed_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US "UTC"') AS committed_at
FROM sql_helper.write_ledger
WHERE role_name = current_user AND idempotency_key = $1

-- name: record
-- This goes out with COMMIT, so it must fail if the key is gone, as when the write has changed the role.
WITH recorded AS (
  UPDATE sql_helper.write_ledger
  SET committed_at = pg_catalog.clock_timestamp(), counts = $2, returned_count = $3, returned_columns = $4, returned_rows = $5
  WHERE role_name = current_user AND idempotency_key = $1
  RETURNING 1
)
SELECT 1 / pg_catalog.count(*) FROM recorded

-- name: release
DELETE FROM sql_helper.write_ledger WHERE role_name = current_user AND idempotency_key = $1 AND committed_at IS NULL

-- name: expire
-- Erases returned rows that are older than $1 days.
UPDATE sql_helper.write_ledger SET returned_rows = NULL
WHERE ctid = ANY (ARRAY(
  SELECT ctid FROM sql_helper.write_ledger
  WHERE returned_rows IS NOT NULL AND committed_at < pg_catalog.now() - $1 * interval '1 day'
  FOR UPDATE SKIP LOCKED
))
