-- A made-up project tracker with many tenants. Accounts date from 2023 and 2024, and the work is that of 2025.
CREATE TYPE task_status AS ENUM ('backlog', 'in_progress', 'in_review', 'done');

CREATE TABLE tenants (
    id bigint PRIMARY KEY,
    name text NOT NULL,
    slug text NOT NULL UNIQUE,
    plan text NOT NULL CHECK (plan IN ('free', 'pro', 'enterprise')),
    seat_limit int NOT NULL,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz
);

CREATE TABLE users (
    id bigint PRIMARY KEY,
    tenant_id bigint NOT NULL REFERENCES tenants,
    manager_id bigint REFERENCES users,
    email text NOT NULL,
    display_name text NOT NULL,
    role varchar(20) NOT NULL,
    hourly_rate numeric(6, 2),
    skills text[] NOT NULL,
    created_at timestamptz NOT NULL,
    last_login_at timestamptz,
    deleted_at timestamptz,
    UNIQUE (tenant_id, email)
);

CREATE TABLE user_settings (
    id bigint PRIMARY KEY,
    user_id bigint NOT NULL UNIQUE REFERENCES users,
    locale text NOT NULL,
    preferences jsonb NOT NULL
);

CREATE TABLE projects (
    id bigint PRIMARY KEY,
    tenant_id bigint NOT NULL REFERENCES tenants,
    owner_id bigint REFERENCES users,
    name text NOT NULL,
    visibility text NOT NULL,
    budget numeric(10, 2),
    created_at timestamptz NOT NULL,
    deleted_at timestamptz
);

CREATE TABLE tasks (
    id bigint PRIMARY KEY,
    tenant_id bigint NOT NULL REFERENCES tenants,
    project_id bigint NOT NULL REFERENCES projects,
    parent_id bigint REFERENCES tasks,
    reporter_id bigint NOT NULL REFERENCES users,
    assignee_id bigint REFERENCES users,
    title text NOT NULL,
    status task_status NOT NULL,
    priority text NOT NULL,
    estimate_hours int,
    due_on date,
    created_at timestamptz NOT NULL,
    completed_at timestamptz,
    deleted_at timestamptz
);

CREATE TABLE labels (
    id bigint PRIMARY KEY,
    tenant_id bigint NOT NULL REFERENCES tenants,
    name text NOT NULL,
    UNIQUE (tenant_id, name)
);

CREATE TABLE task_labels (
    task_id bigint REFERENCES tasks,
    label_id bigint REFERENCES labels,
    PRIMARY KEY (task_id, label_id)
);

CREATE TABLE task_status_history (
    id bigint PRIMARY KEY,
    task_id bigint NOT NULL REFERENCES tasks,
    changed_by_id bigint REFERENCES users,
    status task_status NOT NULL,
    valid_from timestamptz NOT NULL,
    valid_to timestamptz
);

CREATE TABLE comments (
    id bigint PRIMARY KEY,
    task_id bigint NOT NULL REFERENCES tasks,
    author_id bigint NOT NULL REFERENCES users,
    body text NOT NULL,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz
);

CREATE TABLE time_entries (
    id bigint PRIMARY KEY,
    tenant_id bigint NOT NULL REFERENCES tenants,
    task_id bigint NOT NULL REFERENCES tasks,
    user_id bigint NOT NULL REFERENCES users,
    worked_on date NOT NULL,
    minutes int NOT NULL,
    billable boolean NOT NULL
);

CREATE TABLE invoices (
    id bigint PRIMARY KEY,
    tenant_id bigint NOT NULL REFERENCES tenants,
    issued_on date NOT NULL,
    total numeric(10, 2) NOT NULL,
    state text NOT NULL,
    paid_on date
);

-- Users, projects and labels are dealt out to the 12 tenants in turn. This gives the id of one of a tenant's first few.
CREATE FUNCTION pg_temp.of_tenant(topic text, seed bigint, tenant bigint, few int) RETURNS bigint LANGUAGE sql IMMUTABLE
    RETURN tenant + 12 * pg_temp.pick(topic, seed, few);

-- The last two tenants signed up and never began.
INSERT INTO tenants
SELECT n, name, lower(replace(name, ' ', '-')),
       ('{enterprise,pro,pro,free}'::text[])[1 + (n - 1) % 4],
       ('{100,30,25,20}'::int[])[1 + (n - 1) % 4],
       timestamptz '2023-01-10' + n * interval '24 days',
       CASE WHEN n = 11 THEN timestamptz '2025-12-20' END
FROM unnest('{Amber Works,Birch Labs,Cobalt Studio,Dune Freight,Ember Foods,Fjord Media,Gale Energy,Heath Clinic,
              Indigo Travel,Juniper Legal,Kelp Games,Lark Audio,Moss Design,Nettle Books}'::text[])
    WITH ORDINALITY AS named (name, n);

INSERT INTO users
SELECT n, tenant,
       CASE WHEN n > 48 THEN pg_temp.of_tenant('manager', n, tenant, 4) WHEN n > 12 THEN tenant END,
       format('user%s@%s', n, pg_temp.one_of('domain', n, '{example.com,example.com,example.org}')),
       format('User %s', n),
       CASE WHEN n <= 12 THEN 'owner' WHEN n <= 48 THEN 'admin' ELSE pg_temp.one_of('role', n, '{member,member,member,guest}') END,
       CASE WHEN n % 7 <> 0 THEN 40 + 5 * pg_temp.pick('rate', n, 16) END,
       pg_temp.one_of('skills', n, ARRAY['{}', '{sql}', '{sql,python}', '{design}', '{design,writing}', '{python,ops}'])::text[],
       timestamptz '2024-01-01' + n * interval '28 hours',
       CASE WHEN n % 17 <> 0 THEN timestamptz '2025-12-31' - pg_temp.pick('login', n, 4000) * interval '1 hour' END,
       CASE WHEN n > 48 AND n % 19 = 0 THEN timestamptz '2025-12-31 12:00' END
FROM generate_series(1, 300) AS n
CROSS JOIN LATERAL (SELECT 1 + (n - 1) % 12 AS tenant) AS dealt;

INSERT INTO user_settings
SELECT row_number() OVER (ORDER BY id), id,
       pg_temp.one_of('locale', id, '{en-US,en-US,en-GB,de-DE,fr-FR}'),
       jsonb_build_object(
           'theme', pg_temp.one_of('theme', id, '{light,dark}'),
           'digest', pg_temp.one_of('digest', id, '{daily,weekly,never}')
       )
FROM users
WHERE id % 5 <> 0;

INSERT INTO projects
SELECT n, tenant,
       CASE WHEN n % 11 <> 0 THEN pg_temp.of_tenant('owner', n, tenant, 6) END,
       ('{Website,Mobile App,Data Platform,Onboarding,Support Desk,Research}'::text[])[1 + (n - 1) / 12],
       pg_temp.one_of('visibility', n, '{private,internal,internal,public}'),
       CASE WHEN n % 7 <> 0 THEN 4000 + 1000 * pg_temp.pick('budget', n, 30) END,
       timestamptz '2024-09-01' + n * interval '36 hours',
       CASE WHEN n % 23 = 0 THEN timestamptz '2025-12-28' END
FROM generate_series(1, 72) AS n
CROSS JOIN LATERAL (SELECT 1 + (n - 1) % 12 AS tenant) AS dealt;

-- Early tenants are the busiest. No Research project has a task, and each tenant's last users have no work.
INSERT INTO tasks
SELECT n, tenant,
       pg_temp.of_tenant('project', n, tenant, 5),
       NULL,
       pg_temp.of_tenant('reporter', n, tenant, 15),
       CASE WHEN status <> 'backlog' OR n % 3 = 0 THEN pg_temp.of_tenant('assignee', n, tenant, 21) END,
       pg_temp.one_of('verb', n, '{Fix,Add,Review,Remove,Document}') || ' '
           || pg_temp.one_of('noun', n, '{login page,search index,billing export,email digest,audit log,dashboard}'),
       status::task_status,
       pg_temp.one_of('priority', n, '{low,normal,normal,normal,high,high,urgent}'),
       CASE WHEN n % 6 <> 0 THEN 1 + pg_temp.pick('estimate', n, 16) END,
       CASE WHEN n % 4 <> 0 THEN created_at::date + 5 + pg_temp.pick('due', n, 20) END,
       created_at,
       CASE WHEN status = 'done' THEN created_at + 3 * (1 + pg_temp.pick('pace', n, 150)) * interval '1 hour' END,
       CASE WHEN n % 29 = 0 THEN created_at + interval '20 days' END
FROM generate_series(1, 3000) AS n
CROSS JOIN pg_temp.one_of('status', n, '{backlog,backlog,in_progress,in_review,done,done,done,done}') AS status
CROSS JOIN LATERAL (
    SELECT 1 + least(pg_temp.pick('tenant', n, 12), pg_temp.pick('busy', n, 20)) AS tenant,
           timestamptz '2025-01-01' + n * interval '162 minutes' AS created_at
) AS placed;

UPDATE tasks
SET parent_id = earlier.id
FROM (SELECT id, lead(id) OVER (PARTITION BY project_id ORDER BY id) AS next_id,
             lead(id, 2) OVER (PARTITION BY project_id ORDER BY id) AS later_id FROM tasks) AS earlier
WHERE earlier.id % 14 = 0 AND tasks.id IN (next_id, later_id) AND tasks.id % 14 <> 0;

INSERT INTO labels
SELECT n, 1 + (n - 1) % 12, ('{bug,feature,security,tech-debt,customer,wontfix}'::text[])[1 + (n - 1) / 12]
FROM generate_series(1, 72) AS n;

INSERT INTO task_labels
SELECT DISTINCT id, pg_temp.of_tenant('label', id * 4 + turn, tenant_id, 5)
FROM tasks
CROSS JOIN generate_series(1, pg_temp.pick('labels', id, 4)) AS turn
ORDER BY 1, 2;

-- A task passes through each status up to its own. The row with no valid_to is the present one.
INSERT INTO task_status_history
SELECT row_number() OVER (ORDER BY id, step), id,
       CASE WHEN step = 1 THEN reporter_id WHEN (id + step) % 9 <> 0 THEN assignee_id END,
       stage,
       created_at + (step - 1) * pace,
       CASE WHEN stage < status THEN created_at + step * pace END
FROM tasks
JOIN unnest(enum_range(NULL::task_status)) WITH ORDINALITY AS stages (stage, step) ON stage <= status
CROSS JOIN LATERAL (SELECT (1 + pg_temp.pick('pace', id, 150)) * interval '1 hour' AS pace) AS paced;

INSERT INTO comments
SELECT row_number() OVER (ORDER BY id, turn), id,
       pg_temp.of_tenant('author', id * 8 + turn, tenant_id, 22),
       pg_temp.one_of('body', id * 8 + turn, '{Looks good to me,Blocked by another team,Needs a test,Any update?,Deployed to staging}'),
       created_at + turn * interval '7 hours',
       CASE WHEN (id + turn) % 31 = 0 THEN created_at + interval '3 days' END
FROM tasks
CROSS JOIN generate_series(1, pg_temp.pick('comments', id, 5)) AS turn;

INSERT INTO time_entries
SELECT row_number() OVER (ORDER BY id, turn), tenant_id, id,
       CASE WHEN turn < 3 THEN assignee_id ELSE reporter_id END,
       created_at::date + turn,
       15 * (1 + pg_temp.pick('minutes', id * 8 + turn, 20)),
       pg_temp.pick('billable', id * 8 + turn, 4) > 0
FROM tasks
CROSS JOIN generate_series(1, 1 + pg_temp.pick('entries', id, 4)) AS turn
WHERE status <> 'backlog';

INSERT INTO invoices
SELECT row_number() OVER (ORDER BY issued_at, id), id, issued_at,
       seat_limit * CASE plan WHEN 'pro' THEN 8 ELSE 14 END + pg_temp.pick(to_char(issued_at, 'YYYYMM'), id, 90),
       state,
       CASE WHEN state = 'paid' THEN issued_at::date + pg_temp.pick(to_char(issued_at, 'MMYYYY'), id, 25) END
FROM tenants
CROSS JOIN generate_series(timestamp '2024-01-01', '2025-12-01', '1 month') AS issued_at
CROSS JOIN pg_temp.one_of(to_char(issued_at, 'YYMM'), id, '{paid,paid,paid,paid,paid,paid,paid,paid,overdue,void}') AS state
WHERE plan <> 'free' AND id <= 12;

CREATE INDEX ON users (manager_id);
CREATE INDEX ON tasks (tenant_id, project_id);
CREATE INDEX ON tasks (assignee_id);
CREATE INDEX ON task_status_history (task_id);
CREATE INDEX ON comments (task_id);
CREATE INDEX ON time_entries (task_id);

ANALYZE;
