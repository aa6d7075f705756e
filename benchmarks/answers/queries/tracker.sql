-- How many live tenants are on each plan?
SELECT plan, count(*) FROM tenants WHERE deleted_at IS NULL GROUP BY plan;

-- How many live users does each live tenant have, zeros included?
SELECT t.name, count(u.id) AS users
FROM tenants t
LEFT JOIN users u ON u.tenant_id = t.id AND u.deleted_at IS NULL
WHERE t.deleted_at IS NULL
GROUP BY t.id, t.name
ORDER BY users DESC;

-- Which tenants have more live users than seats?
SELECT t.name, t.seat_limit, count(*) AS users
FROM tenants t
JOIN users u ON u.tenant_id = t.id
WHERE u.deleted_at IS NULL
GROUP BY t.id
HAVING count(*) > t.seat_limit;

-- List the live admins of Birch Labs.
SELECT u.display_name, u.email
FROM users u
JOIN tenants t ON t.id = u.tenant_id
WHERE t.name = 'Birch Labs' AND u.role = 'admin' AND u.deleted_at IS NULL;

-- How many live tasks does amber-works have in each status?
SELECT k.status, count(*)
FROM tasks k
JOIN tenants t ON t.id = k.tenant_id
WHERE t.slug = 'amber-works' AND k.deleted_at IS NULL
GROUP BY k.status
ORDER BY k.status;

-- How many live urgent tasks are not done?
SELECT count(*) AS open_urgent FROM tasks WHERE priority = 'urgent' AND status <> 'done' AND deleted_at IS NULL;

-- What is the total budget of each tenant's live projects?
SELECT t.name, SUM(p.budget) AS budget
FROM tenants t, projects p
WHERE p.tenant_id = t.id AND p.deleted_at IS NULL
GROUP BY t.name
ORDER BY budget DESC;

-- How many hours were logged on each project of tenant 3?
SELECT p.name, round(sum(te.minutes) / 60.0, 1) AS hours
FROM projects p
JOIN tasks t ON t.project_id = p.id
JOIN time_entries te ON te.task_id = t.id
WHERE p.tenant_id = 3
GROUP BY p.name
ORDER BY hours DESC;

-- What is each tenant's billable time of the second quarter of 2025 worth, where the rate is known?
SELECT tn.name, round(sum(te.minutes / 60.0 * u.hourly_rate), 2) AS worth
FROM time_entries te
JOIN users u ON u.id = te.user_id
JOIN tenants tn ON tn.id = te.tenant_id
WHERE te.billable AND te.worked_on BETWEEN '2025-04-01' AND '2025-06-30'
GROUP BY tn.name;

-- How do estimated and logged hours compare for live done tasks with an estimate, by priority?
WITH logged AS (SELECT task_id, sum(minutes) / 60.0 AS hours FROM time_entries GROUP BY task_id)
SELECT t.priority, sum(t.estimate_hours) AS estimated, round(sum(l.hours), 1) AS logged
FROM tasks t
LEFT JOIN logged l ON l.task_id = t.id
WHERE t.status = 'done' AND t.estimate_hours IS NOT NULL AND t.deleted_at IS NULL
GROUP BY t.priority;

-- Which ten users have the most live open tasks?
SELECT u.display_name, count(*) AS open_tasks
FROM tasks t
JOIN users u ON u.id = t.assignee_id
WHERE t.status IN ('backlog', 'in_progress', 'in_review') AND t.deleted_at IS NULL
GROUP BY u.id
ORDER BY open_tasks DESC, u.id
LIMIT 10;

-- List tenant 5's live urgent tasks with reporter and assignee, if any.
SELECT t.id, t.title, reporter.display_name AS reporter, assignee.display_name AS assignee
FROM tasks t
JOIN users reporter ON reporter.id = t.reporter_id
LEFT JOIN users assignee ON assignee.id = t.assignee_id
WHERE t.tenant_id = 5 AND t.priority = 'urgent' AND t.deleted_at IS NULL
ORDER BY t.id;

-- How many live tasks have no assignee, by priority?
SELECT priority, count(*) FROM tasks WHERE assignee_id IS NULL AND deleted_at IS NULL GROUP BY priority;

-- Which live projects have no tasks?
SELECT p.id, p.name
FROM projects p
WHERE p.deleted_at IS NULL AND NOT EXISTS (SELECT 1 FROM tasks t WHERE t.project_id = p.id);

-- Which live members have never been assigned a task?
SELECT u.id, u.email
FROM users u
LEFT JOIN tasks t ON t.assignee_id = u.id
WHERE t.id IS NULL AND u.role = 'member' AND u.deleted_at IS NULL;

-- How many live tasks carry each label name?
SELECT l.name, count(*) AS tasks
FROM labels l
JOIN task_labels tl ON tl.label_id = l.id
JOIN tasks t ON t.id = tl.task_id
WHERE t.deleted_at IS NULL
GROUP BY l.name
ORDER BY tasks DESC;

-- How many hours are estimated for live tasks labelled bug?
SELECT sum(t.estimate_hours)
FROM tasks t
JOIN task_labels tl ON tl.task_id = t.id
JOIN labels l ON l.id = tl.label_id
WHERE l.name = 'bug' AND t.deleted_at IS NULL;

-- How many hours are estimated for live tasks under each label name, a task counting under each of its labels?
SELECT l.name, sum(t.estimate_hours) AS hours
FROM tasks t, task_labels tl, labels l
WHERE tl.task_id = t.id AND l.id = tl.label_id AND t.deleted_at IS NULL
GROUP BY l.name;

-- Which tasks are labelled both bug and security?
SELECT tl.task_id
FROM task_labels tl
JOIN labels l ON l.id = tl.label_id
WHERE l.name IN ('bug', 'security')
GROUP BY tl.task_id
HAVING count(DISTINCT l.name) = 2;

-- How many minutes were logged on tasks labelled customer or security?
SELECT sum(te.minutes) AS minutes
FROM time_entries te
WHERE te.task_id IN (
    SELECT tl.task_id FROM task_labels tl JOIN labels l ON l.id = tl.label_id WHERE l.name IN ('customer', 'security')
);

-- List the live tasks in review of project 1, with their labels.
SELECT t.id, t.title, string_agg(l.name, ', ' ORDER BY l.name) AS labels
FROM tasks t
LEFT JOIN task_labels tl ON tl.task_id = t.id
LEFT JOIN labels l ON l.id = tl.label_id
WHERE t.project_id = 1 AND t.status = 'in_review' AND t.deleted_at IS NULL
GROUP BY t.id;

-- Is any task assigned to a user of another tenant?
SELECT t.id FROM tasks t JOIN users u ON u.id = t.assignee_id WHERE u.tenant_id <> t.tenant_id;

-- How many done tasks have no time of completion?
SELECT count(*) FROM tasks WHERE status = 'done' AND completed_at IS NULL;

-- Which tasks are labelled wontfix?
SELECT t.id, t.title
FROM tasks t
JOIN task_labels tl ON tl.task_id = t.id
JOIN labels l ON l.id = tl.label_id
WHERE l.name = 'wontfix';

-- How much has been invoiced to tenants on the free plan?
SELECT coalesce(sum(i.total), 0) AS invoiced FROM invoices i JOIN tenants t ON t.id = i.tenant_id WHERE t.plan = 'free';

-- Which tasks have a status that differs from their present row of history?
SELECT t.id, t.status, h.status AS history_status
FROM tasks t
JOIN task_status_history h ON h.task_id = t.id AND h.valid_to IS NULL
WHERE h.status <> t.status;

-- Which projects does Moss Design have?
SELECT p.id, p.name FROM projects p JOIN tenants t ON t.id = p.tenant_id WHERE t.name = 'Moss Design';

-- Has any owner been deleted?
SELECT id, email, deleted_at FROM users WHERE role = 'owner' AND deleted_at IS NOT NULL;

-- How many hours does a task stay in each status that it has left?
SELECT status, round(avg(extract(epoch FROM valid_to - valid_from)) / 3600, 1) AS hours
FROM task_status_history
WHERE valid_to IS NOT NULL
GROUP BY status;

-- How many tasks, and how many estimated hours, were in each status at the start of 1 July 2025?
SELECT h.status, count(*) AS tasks, sum(t.estimate_hours) AS hours
FROM tasks t
JOIN task_status_history h ON h.task_id = t.id
WHERE h.valid_from <= '2025-07-01' AND (h.valid_to > '2025-07-01' OR h.valid_to IS NULL)
GROUP BY h.status;

-- What is the latest change of status of each task of project 14?
SELECT DISTINCT ON (h.task_id) h.task_id, h.status, h.valid_from
FROM task_status_history h
JOIN tasks t ON t.id = h.task_id
WHERE t.project_id = 14
ORDER BY h.task_id, h.valid_from DESC;

-- Show the history of task 100, with who made each change.
SELECT h.status, h.valid_from, coalesce(u.display_name, 'system') AS changed_by
FROM task_status_history h
LEFT JOIN users u ON u.id = h.changed_by_id
WHERE h.task_id = 100
ORDER BY h.valid_from;

-- How many hours pass from the start of work to done, by tenant?
SELECT t.tenant_id, round(avg(extract(epoch FROM finished.valid_from - started.valid_from) / 3600), 1) AS hours
FROM tasks t
JOIN task_status_history started ON started.task_id = t.id AND started.status = 'in_progress'
JOIN task_status_history finished ON finished.task_id = t.id AND finished.status = 'done'
GROUP BY t.tenant_id;

-- How many live tasks were completed in each month of 2025?
SELECT to_char(completed_at, 'YYYY-MM') AS month, count(*)
FROM tasks
WHERE extract(year FROM completed_at) = 2025 AND deleted_at IS NULL
GROUP BY 1
ORDER BY 1;

-- How many tasks did tenant 9 create on each day of September 2025, zeros included?
SELECT day::date, count(t.id) AS created
FROM generate_series(timestamptz '2025-09-01', timestamptz '2025-09-30', interval '1 day') AS day
LEFT JOIN tasks t ON t.created_at >= day AND t.created_at < day + interval '1 day' AND t.tenant_id = 9
GROUP BY 1
ORDER BY 1;

-- What share of live done tasks with a due date was late, by plan?
SELECT tn.plan, round(100.0 * sum(CASE WHEN t.completed_at::date > t.due_on THEN 1 ELSE 0 END) / count(*), 1) AS late_pct
FROM tasks t
JOIN tenants tn ON tn.id = t.tenant_id
WHERE t.status = 'done' AND t.due_on IS NOT NULL AND t.deleted_at IS NULL
GROUP BY tn.plan;

-- Which live open tasks of Cobalt Studio were due before March 2025?
SELECT tasks.id, tasks.title, tasks.due_on
FROM tasks
JOIN tenants ON tenants.id = tasks.tenant_id
WHERE tenants.name = 'Cobalt Studio' AND tasks.status != 'done' AND tasks.due_on < DATE '2025-03-01'
  AND tasks.deleted_at IS NULL
ORDER BY tasks.due_on;

-- How many live direct reports does each manager of tenant 1 have?
SELECT m.display_name, count(*) AS reports
FROM users e
JOIN users m ON m.id = e.manager_id
WHERE m.tenant_id = 1 AND e.deleted_at IS NULL
GROUP BY m.id, m.display_name;

-- Which guests have a higher rate than their manager?
SELECT e.display_name, e.hourly_rate, m.hourly_rate AS manager_rate
FROM users e, users m
WHERE e.manager_id = m.id AND e.hourly_rate > m.hourly_rate AND e.role = 'guest';

-- Who is under user 2, at any depth?
WITH RECURSIVE team AS (
    SELECT id, display_name, 1 AS depth FROM users WHERE manager_id = 2
    UNION ALL
    SELECT u.id, u.display_name, team.depth + 1 FROM users u JOIN team ON u.manager_id = team.id
)
SELECT * FROM team ORDER BY depth, id;

-- Which done tasks still have live subtasks that are not done?
SELECT parent.id, parent.title, count(*) AS open_subtasks
FROM tasks parent
JOIN tasks child ON child.parent_id = parent.id
WHERE parent.status = 'done' AND child.status <> 'done' AND child.deleted_at IS NULL
GROUP BY parent.id;

-- Which five users wrote the most live comments in October 2025?
SELECT u.display_name, COUNT(*) AS comments
FROM comments c
JOIN users u ON c.author_id = u.id
WHERE c.deleted_at IS NULL AND date_trunc('month', c.created_at) = '2025-10-01'
GROUP BY u.display_name
ORDER BY comments DESC, u.display_name
LIMIT 5;

-- How many live tasks in progress have a live comment that says they are blocked?
SELECT count(*)
FROM tasks t
WHERE t.status = 'in_progress' AND t.deleted_at IS NULL
  AND EXISTS (SELECT 1 FROM comments c WHERE c.task_id = t.id AND c.body ILIKE '%blocked%' AND c.deleted_at IS NULL);

-- How many live comments and logged minutes has each live task of project 2?
SELECT t.id, coalesce(c.n, 0) AS comments, coalesce(e.minutes, 0) AS minutes
FROM tasks t
LEFT JOIN (SELECT task_id, count(*) AS n FROM comments WHERE deleted_at IS NULL GROUP BY task_id) c ON c.task_id = t.id
LEFT JOIN (SELECT task_id, sum(minutes) AS minutes FROM time_entries GROUP BY task_id) e ON e.task_id = t.id
WHERE t.project_id = 2 AND t.deleted_at IS NULL;

-- How many projects and users has each enterprise tenant, deleted ones included?
SELECT t.name, count(DISTINCT p.id) AS projects, count(DISTINCT u.id) AS users
FROM tenants t
LEFT JOIN projects p ON p.tenant_id = t.id
LEFT JOIN users u ON u.tenant_id = t.id
WHERE t.plan = 'enterprise'
GROUP BY t.name;

-- What is the latest live comment on each live urgent task of tenant 2?
SELECT t.id, t.title, latest.body, latest.created_at
FROM tasks t
LEFT JOIN LATERAL (
    SELECT c.body, c.created_at FROM comments c
    WHERE c.task_id = t.id AND c.deleted_at IS NULL
    ORDER BY c.created_at DESC LIMIT 1
) latest ON true
WHERE t.tenant_id = 2 AND t.priority = 'urgent' AND t.deleted_at IS NULL;

-- What do the paid invoices issued in 2025 come to?
SELECT sum(total) FROM invoices WHERE state = 'paid' AND issued_on >= '2025-01-01' AND issued_on <= '2025-12-31';

-- How much does each tenant have overdue?
SELECT t.name, sum(i.total) AS overdue, min(i.issued_on) AS oldest
FROM invoices i
JOIN tenants t ON t.id = i.tenant_id
WHERE i.state = 'overdue'
GROUP BY t.name
ORDER BY overdue DESC;

-- How did each tenant's paid invoices grow from 2024 to 2025?
WITH yearly AS (
    SELECT tenant_id, extract(year FROM issued_on) AS year, sum(total) AS paid
    FROM invoices WHERE state = 'paid' GROUP BY 1, 2
)
SELECT a.tenant_id, a.paid AS before, b.paid AS after, round(100 * (b.paid - a.paid) / a.paid, 1) AS growth_pct
FROM yearly a
JOIN yearly b ON b.tenant_id = a.tenant_id
WHERE a.year = 2024 AND b.year = 2025;

-- How many days do tenants of each plan take to pay?
SELECT t.plan, round(avg(i.paid_on - i.issued_on), 1)
FROM tenants t JOIN invoices i ON t.id = i.tenant_id
WHERE i.paid_on IS NOT NULL
GROUP BY t.plan;

-- What has each paying tenant paid for each of its live users?
WITH paid AS (SELECT tenant_id, sum(total) AS paid FROM invoices WHERE state = 'paid' GROUP BY tenant_id),
     heads AS (SELECT tenant_id, count(*) AS users FROM users WHERE deleted_at IS NULL GROUP BY tenant_id)
SELECT tenant_id, round(paid / users, 2) AS per_user FROM paid JOIN heads USING (tenant_id) ORDER BY per_user DESC;

-- What is the running total of what gale-energy has been invoiced, void invoices aside?
SELECT issued_on, total, sum(total) OVER (ORDER BY issued_on) AS running
FROM invoices
WHERE tenant_id = (SELECT id FROM tenants WHERE slug = 'gale-energy') AND state <> 'void'
ORDER BY issued_on;

-- How many live users have each skill?
SELECT skill, count(*) FROM users, unnest(skills) AS skill WHERE deleted_at IS NULL GROUP BY skill ORDER BY 2 DESC;

-- Which live users of Dune Freight know SQL?
SELECT u.display_name
FROM users u JOIN tenants t ON u.tenant_id = t.id
WHERE 'sql' = ANY (u.skills) AND t.name = 'Dune Freight' AND u.deleted_at IS NULL;

-- How many live users have the dark theme, by role?
SELECT u.role, count(*)
FROM users u
JOIN user_settings s ON s.user_id = u.id
WHERE s.preferences->>'theme' = 'dark' AND u.deleted_at IS NULL
GROUP BY u.role;

-- What is the average rate of live users, by locale?
SELECT coalesce(s.locale, 'not set') AS locale, round(avg(u.hourly_rate), 2) AS rate, count(*) AS users
FROM users u
LEFT JOIN user_settings s ON s.user_id = u.id
WHERE u.deleted_at IS NULL
GROUP BY 1;

-- How many minutes were logged by users with an English locale?
SELECT sum(minutes) FROM time_entries JOIN user_settings USING (user_id) WHERE locale LIKE 'en-%';

-- Which live users have not logged in since August 2025 began?
SELECT id, email, last_login_at
FROM users
WHERE deleted_at IS NULL AND (last_login_at < '2025-08-01 00:00:00+00' OR last_login_at IS NULL)
ORDER BY last_login_at NULLS FIRST;

-- How many users were created in each quarter of 2024?
SELECT date_trunc('quarter', created_at)::date AS quarter, count(*) AS users
FROM users
WHERE created_at >= make_date(2024, 1, 1) AND created_at < make_date(2025, 1, 1)
GROUP BY 1
ORDER BY 1;

-- Who logged the most time in each tenant?
WITH totals AS (
    SELECT u.tenant_id, u.display_name, sum(te.minutes) AS minutes,
           rank() OVER (PARTITION BY u.tenant_id ORDER BY sum(te.minutes) DESC) AS place
    FROM users u
    JOIN time_entries te ON te.user_id = u.id
    GROUP BY u.id
)
SELECT t.name, totals.display_name, totals.minutes
FROM totals JOIN tenants t ON t.id = totals.tenant_id
WHERE place = 1;

-- What share of time is billable in each kind of project?
SELECT p.name, round(sum(te.minutes) FILTER (WHERE te.billable)::numeric / sum(te.minutes), 3) AS billable_share
FROM time_entries te
JOIN tasks t ON t.id = te.task_id AND t.tenant_id = te.tenant_id
JOIN projects p ON p.id = t.project_id AND p.tenant_id = t.tenant_id
GROUP BY p.name;

-- Which live projects have cost more than their budget, at the known rates?
SELECT p.id, p.name, p.budget, round(cost.amount, 2) AS cost
FROM projects p
JOIN (
    SELECT t.project_id, sum(te.minutes * u.hourly_rate / 60) AS amount
    FROM time_entries te
    JOIN tasks t ON t.id = te.task_id
    JOIN users u ON u.id = te.user_id
    GROUP BY t.project_id
) cost ON cost.project_id = p.id
WHERE cost.amount > p.budget AND p.deleted_at IS NULL;

-- List the live public projects with tenant and owner, if any.
SELECT t.name AS tenant, p.name AS project, u.email AS owner
FROM projects p
JOIN tenants t ON t.id = p.tenant_id
LEFT JOIN users u ON u.id = p.owner_id
WHERE p.visibility = 'public' AND p.deleted_at IS NULL
ORDER BY 1, 2;

-- How far along is each live Mobile App project?
SELECT p.id, count(*) AS tasks, count(*) FILTER (WHERE t.status = 'done') AS done,
       round(100.0 * count(*) FILTER (WHERE t.status = 'done') / count(*)) AS pct
FROM projects p
JOIN tasks t ON t.project_id = p.id AND t.deleted_at IS NULL
WHERE p.name = 'Mobile App' AND p.deleted_at IS NULL
GROUP BY p.id;

-- How many live tasks are left in deleted projects?
SELECT count(*) FROM tasks t JOIN projects p ON p.id = t.project_id WHERE p.deleted_at IS NOT NULL AND t.deleted_at IS NULL;

-- Which live open tasks are assigned to deleted users?
SELECT t.id, t.title, u.email
FROM tasks t
INNER JOIN users u ON t.assignee_id = u.id
WHERE u.deleted_at IS NOT NULL AND t.deleted_at IS NULL AND t.status <> 'done';

-- Which users have commented but never logged time?
SELECT author_id FROM comments
EXCEPT
SELECT user_id FROM time_entries;

-- Who has had a hand in task 250, as reporter, commenter or worker?
SELECT u.id, u.display_name
FROM users u
WHERE u.id IN (
    SELECT reporter_id FROM tasks WHERE id = 250
    UNION SELECT author_id FROM comments WHERE task_id = 250
    UNION SELECT user_id FROM time_entries WHERE task_id = 250
);

-- How many live tasks are about fixing something, by priority?
SELECT priority, count(*) AS n FROM tasks WHERE title LIKE 'Fix %' AND deleted_at IS NULL GROUP BY priority ORDER BY n DESC;

-- Show the 15 newest live tasks about the audit log.
SELECT id, title, status, created_at
FROM tasks
WHERE title ILIKE '%audit log%' AND deleted_at IS NULL
ORDER BY created_at DESC
LIMIT 15;

-- What is the median number of days to complete a live task of high or urgent priority?
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY extract(epoch FROM completed_at - created_at) / 86400) AS days
FROM tasks
WHERE priority IN ('high', 'urgent') AND completed_at IS NOT NULL AND deleted_at IS NULL;

-- On which days did a user log more than ten hours?
SELECT u.display_name, te.worked_on, sum(te.minutes) AS minutes
FROM time_entries te, users u
WHERE u.id = te.user_id
GROUP BY u.display_name, te.worked_on
HAVING sum(te.minutes) > 600;

-- How much time was logged by somebody other than the task's assignee?
SELECT sum(te.minutes), count(*)
FROM time_entries te
JOIN tasks t ON te.task_id = t.id
WHERE te.user_id IS DISTINCT FROM t.assignee_id;

-- How many minutes did assignees log on their own tasks, by priority?
SELECT t.priority, sum(te.minutes) AS minutes
FROM tasks t
JOIN time_entries te ON te.task_id = t.id AND te.user_id = t.assignee_id
GROUP BY t.priority;

-- How many live tasks has tenant 12 in every status and priority, empty pairs included?
SELECT s.status, p.priority, count(t.id)
FROM unnest(enum_range(NULL::task_status)) AS s (status)
CROSS JOIN unnest(ARRAY['low', 'normal', 'high', 'urgent']) AS p (priority)
LEFT JOIN tasks t ON t.status = s.status AND t.priority = p.priority AND t.tenant_id = 12 AND t.deleted_at IS NULL
GROUP BY 1, 2
ORDER BY 1, 2;

-- How many live projects has each live pro tenant, and when was its last task created?
SELECT t.name,
       (SELECT count(*) FROM projects p WHERE p.tenant_id = t.id AND p.deleted_at IS NULL) AS projects,
       (SELECT max(k.created_at) FROM tasks k WHERE k.tenant_id = t.id) AS last_task
FROM tenants t
WHERE t.plan = 'pro' AND t.deleted_at IS NULL;

-- Which live tasks of tenant 4 have an estimate over 1.5 times their project's average?
SELECT id, title, estimate_hours
FROM (
    SELECT id, title, estimate_hours, avg(estimate_hours) OVER (PARTITION BY project_id) AS usual
    FROM tasks
    WHERE tenant_id = 4 AND deleted_at IS NULL
) t
WHERE estimate_hours > 1.5 * usual;

-- Which pairs of live tasks in project 3 have the same title and the same priority?
SELECT a.id, b.id AS duplicate_id, a.title
FROM tasks a
JOIN tasks b ON b.project_id = a.project_id AND b.title = a.title AND b.priority = a.priority AND b.id > a.id
WHERE a.project_id = 3 AND a.deleted_at IS NULL AND b.deleted_at IS NULL;

-- How many live tasks have no label?
SELECT count(*) AS unlabelled
FROM tasks t
LEFT JOIN task_labels tl ON tl.task_id = t.id
WHERE tl.task_id IS NULL AND t.deleted_at IS NULL;

-- How many seats do the live tenants on a paid plan have in all?
SELECT sum(seat_limit) AS seats FROM tenants WHERE plan IN ('pro', 'enterprise') AND deleted_at IS NULL;

-- What did user37@example.com work on in March 2025?
SELECT te.worked_on, t.title, te.minutes
FROM users u
JOIN time_entries te ON te.user_id = u.id
JOIN tasks t ON t.id = te.task_id
WHERE u.email = 'user37@example.com'
  AND te.worked_on >= '2025-03-01'::date AND te.worked_on < '2025-04-01'::date
ORDER BY te.worked_on;

-- How many live comments does a live task get on average, by priority?
SELECT t.priority, round(count(c.id)::numeric / count(DISTINCT t.id), 2) AS comments_per_task
FROM tasks t
LEFT JOIN comments c ON c.task_id = t.id AND c.deleted_at IS NULL
WHERE t.deleted_at IS NULL
GROUP BY t.priority;

-- Which tenants were created in 2023 and have never been invoiced?
SELECT name, plan
FROM tenants
WHERE date_part('year', created_at) = 2023 AND id NOT IN (SELECT tenant_id FROM invoices);
