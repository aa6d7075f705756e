-- Takes key $1 for request $2, if the ledger is at version $3. A rival's insert waits here until this transaction ends.
WITH ledger AS (
  SELECT pg_catalog.max(version) AS version FROM sql_helper.migrations
), claimed AS (
  INSERT INTO sql_helper.write_ledger (idempotency_key, request_hash)
  SELECT $1, $2 FROM ledger WHERE version = $3
  ON CONFLICT DO NOTHING
  RETURNING 1
)
SELECT
  version,
  EXISTS (TABLE claimed),
  -- Otherwise a crash could undo a commit that we have reported.
  CASE WHEN pg_catalog.current_setting('synchronous_commit') = 'off'
    THEN pg_catalog.set_config('synchronous_commit', 'local', true)
  END
FROM ledger
