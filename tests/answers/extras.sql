-- What the rules' examples need besides the demo's shop: tables with no keys, views on them, and tenants.
CREATE TABLE raw_orders AS
SELECT n AS id,
       nullif(n % 400, 0) AS customer_id,
       (ARRAY['delivered', 'returned', 'pending'])[1 + n % 3] AS status,
       (10 + n % 90)::numeric(10, 2) AS total,
       ARRAY['gift', 'web'] AS tags,
       timestamp '2025-01-01' + n / 4 * interval '1 day' AS booked_at,
       CASE WHEN n % 3 = 0 THEN timestamptz '2025-01-02' + n * interval '5 hours' END AS shipped_at,
       jsonb_build_object('campaign', jsonb_build_object('utm_source', 'mail'))
           || CASE WHEN n = 900 THEN '{"coupon": "SPRING"}' ELSE '{}' END::jsonb AS details,
       NULL::text AS unused,
       '{}'::json AS legacy
FROM generate_series(1, 1000) AS n;

CREATE TABLE raw_lines AS
SELECT row_number() OVER ()::int AS id, order_id, line, line AS quantity, 0.15::real AS discount, 1234.567::real AS weight
FROM generate_series(1, 900) AS order_id, generate_series(1, 3) AS line;

CREATE TABLE raw_notes AS SELECT n AS id, 1 + n % 100 AS order_id, 1 + n % 7 AS author_id FROM generate_series(1, 300) AS n;
CREATE TABLE shop_settings AS SELECT 0.2 AS vat;

CREATE VIEW stg_orders AS SELECT id AS order_id, customer_id, lower(status) AS status, total, booked_at, details FROM raw_orders;
CREATE VIEW stg_lines AS SELECT id AS line_id, order_id::bigint, line, quantity, discount FROM raw_lines;
CREATE VIEW order_lines AS SELECT o.total, l.quantity FROM stg_orders o JOIN stg_lines l USING (order_id);
CREATE VIEW inflated AS SELECT sum(o.total) AS revenue, count(*) AS lines FROM raw_orders o JOIN raw_lines l ON l.order_id = o.id;

CREATE TABLE tenants (id int PRIMARY KEY, name text NOT NULL, api_token text);
CREATE TABLE clients (tenant_id int REFERENCES tenants, no int, name text, PRIMARY KEY (tenant_id, no));
CREATE TABLE invoices (
    tenant_id int REFERENCES tenants, no int, client_no int, amount numeric,
    PRIMARY KEY (tenant_id, no), FOREIGN KEY (tenant_id, client_no) REFERENCES clients
);
CREATE TABLE tickets (id int PRIMARY KEY, tenant_id int REFERENCES tenants, state text CHECK (state IN ('open', 'escalated')));
INSERT INTO tenants VALUES (1, 'North', 'secret-one'), (2, 'South', 'secret-two');
INSERT INTO clients SELECT tenant, no, format('client %s of %s', no, tenant) FROM generate_series(1, 2) tenant, generate_series(1, 5) no;
INSERT INTO invoices SELECT tenant, no, 1 + no % 5, no FROM generate_series(1, 2) tenant, generate_series(1, 20) no;
INSERT INTO tickets SELECT n, 1 + n % 2, 'open' FROM generate_series(1, 10) n;
ANALYZE;
