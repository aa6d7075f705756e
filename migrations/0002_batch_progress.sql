-- How far each write in batches has got. docs/writes.md describes the format. A released migration is never edited.

CREATE TABLE sql_helper.batch_progress (
    role_name text NOT NULL DEFAULT current_user,
    idempotency_key text NOT NULL,
    scope text NOT NULL,
    as_of text NOT NULL,
    last_key text[] NOT NULL,
    expected_rows bigint,
    agreed_rows bigint NOT NULL,
    done_to text[] NOT NULL,
    batches bigint NOT NULL,
    own_rows bigint NOT NULL,
    all_rows bigint NOT NULL,
    PRIMARY KEY (role_name, idempotency_key)
);
COMMENT ON TABLE sql_helper.batch_progress IS 'One row for each unfinished write in batches, so that it can carry on';

ALTER TABLE sql_helper.batch_progress ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_progress ON sql_helper.batch_progress USING (role_name = current_user);

GRANT SELECT, INSERT, UPDATE, DELETE ON sql_helper.batch_progress TO PUBLIC;
