-- The write ledger. docs/writes.md describes the format. A released migration is never edited.

DO $$
BEGIN
    -- IF NOT EXISTS would need the right to create schemas even where an owner has made this one for the role.
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'sql_helper') THEN
        CREATE SCHEMA sql_helper;
    END IF;
END $$;

CREATE TABLE sql_helper.migrations (
    version int PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT pg_catalog.now()
);

CREATE TABLE sql_helper.write_ledger (
    role_name text NOT NULL DEFAULT current_user,
    idempotency_key text NOT NULL,
    request_hash text NOT NULL,
    started_at timestamptz NOT NULL DEFAULT pg_catalog.now(),
    committed_at timestamptz,
    counts text,
    returned_count bigint,
    returned_columns jsonb,
    returned_rows bytea,
    PRIMARY KEY (role_name, idempotency_key)
);
COMMENT ON TABLE sql_helper.write_ledger IS 'One row for each write made through sql-helper, so that none runs twice';

CREATE INDEX write_ledger_rows_to_expire ON sql_helper.write_ledger (committed_at) WHERE returned_rows IS NOT NULL;

-- Any role may keep keys here. Each sees only its own, and none but the table's owner can remove a committed one.
ALTER TABLE sql_helper.write_ledger ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_keys ON sql_helper.write_ledger USING (role_name = current_user);
CREATE POLICY keys_are_kept ON sql_helper.write_ledger AS RESTRICTIVE FOR DELETE USING (committed_at IS NULL);

GRANT USAGE ON SCHEMA sql_helper TO PUBLIC;
GRANT SELECT ON sql_helper.migrations TO PUBLIC;
GRANT SELECT, INSERT, DELETE, UPDATE (committed_at, counts, returned_count, returned_columns, returned_rows)
    ON sql_helper.write_ledger TO PUBLIC;
