-- The analytics warehouse of a made-up subscription business, from January 2024 to June 2025.
-- As loaders leave it: no keys, no NOT NULL, no indexes, and some users loaded twice.
CREATE SCHEMA raw;
CREATE SCHEMA staging;
CREATE SCHEMA marts;

CREATE TABLE raw.plans (plan_id int, plan_name text, tier text, monthly_price_usd numeric);
INSERT INTO raw.plans VALUES
    (1, 'Starter', 'self_serve', 9),
    (2, 'Plus', 'self_serve', 19),
    (3, 'Team', 'business', 49),
    (4, 'Scale', 'business', 149),
    (5, 'Legacy', 'self_serve', 5);

CREATE TABLE raw.campaigns AS
SELECT n AS campaign_id,
       ('{Spring Launch,Brand Awareness,Retargeting,Back to Work,Partner Push,Winter Sale}'::text[])[1 + (n - 1) % 6]
           || ' ' || (n + 5) / 6 AS campaign_name,
       pg_temp.one_of('channel', n, '{search,search,social,display,newsletter}') AS channel,
       date '2024-01-01' + (n - 1) * 27 AS started_on,
       (2000 + 500 * pg_temp.pick('budget', n, 12))::numeric AS budget_usd
FROM generate_series(1, 18) AS n;

CREATE TABLE raw.ad_spend AS
SELECT campaign_id,
       started_on + day AS spend_date,
       2000 + pg_temp.pick('spend', campaign_id * 100 + day, 9000) AS spend_cents,
       20 + pg_temp.pick('clicks', campaign_id * 100 + day, 200) AS clicks,
       CASE WHEN channel <> 'newsletter' THEN 3000 + pg_temp.pick('views', campaign_id * 100 + day, 9000) END AS impressions
FROM raw.campaigns
CROSS JOIN generate_series(0, 59) AS day;

CREATE TABLE raw.users AS
SELECT n AS user_id,
       format('user%s@%s', n, pg_temp.one_of('domain', n, '{example.com,example.com,example.org,example.net}')) AS email,
       pg_temp.one_of('country', n, '{US,US,US,CA,GB,GB,DE,FR,BR,JP,AU,NULL}') AS country_code,
       source AS signup_source,
       CASE WHEN source = 'paid' THEN least(18, 1 + n * 520 / 1200 / 27) END AS campaign_id,
       timestamp '2024-01-01' + n * interval '624 minutes' AS signed_up_at,
       n % 50 = 0 AS is_test,
       timestamp '2025-07-01' AS loaded_at
FROM generate_series(1, 1200) AS n
CROSS JOIN pg_temp.one_of('source', n, '{organic,organic,paid,paid,referral,NULL}') AS source;

INSERT INTO raw.users
SELECT user_id, email, country_code, signup_source, campaign_id, signed_up_at, is_test, loaded_at + interval '1 day'
FROM raw.users
WHERE user_id % 40 = 7;

-- A session with no user is an anonymous visit. A user's sessions come after the signup.
CREATE TABLE raw.sessions AS
SELECT n AS session_id,
       CASE WHEN pg_temp.pick('known', n, 4) > 0 THEN 1 + pg_temp.pick('visitor', n, greatest(1, n / 5)) END AS user_id,
       CASE WHEN pg_temp.pick('advert', n, 3) = 0 THEN least(18, 1 + n * 546 / 6000 / 27) END AS campaign_id,
       pg_temp.one_of('device', n, '{desktop,desktop,desktop,mobile,mobile,tablet,NULL}') AS device,
       pg_temp.one_of('page', n, '{/,/,/pricing,/blog/tips,/blog/news,/docs/start,/docs/api}') AS landing_page,
       timestamp '2024-01-01 12:00' + n * interval '131 minutes' AS started_at,
       CASE WHEN n % 11 <> 0 THEN 5 + pg_temp.pick('duration', n, 1500) END AS duration_seconds
FROM generate_series(1, 6000) AS n;

CREATE TABLE raw.events AS
SELECT (row_number() OVER (ORDER BY session_id, step))::int AS event_id,
       session_id,
       user_id,
       name AS event_name,
       started_at + step * interval '1 second' AS occurred_at,
       jsonb_build_object('browser', pg_temp.one_of('browser', session_id, '{Chrome,Chrome,Safari,Firefox,Edge}'))
           || CASE name
               WHEN 'page_view' THEN jsonb_build_object('load_ms', 80 + pg_temp.pick('load', seed, 2000))
               WHEN 'search' THEN jsonb_build_object(
                   'term', pg_temp.one_of('term', seed, '{billing,export,templates,api keys,sharing}'),
                   'results', pg_temp.pick('results', seed, 12)
               )
               WHEN 'export' THEN jsonb_build_object(
                   'file', jsonb_build_object('format', pg_temp.one_of('format', seed, '{csv,csv,pdf,xlsx}'))
               )
               WHEN 'share' THEN jsonb_build_object(
                   'targets', pg_temp.one_of('targets', seed, ARRAY['["email"]', '["email", "link"]', '["chat", "link"]'])::jsonb
               )
               ELSE '{}'
           END AS properties
FROM raw.sessions
CROSS JOIN generate_series(1, 1 + pg_temp.pick('steps', session_id, 4)) AS step
CROSS JOIN LATERAL (SELECT session_id * 10 + step AS seed) AS numbered
CROSS JOIN LATERAL (
    SELECT CASE
        WHEN step = 1 THEN 'page_view'
        ELSE pg_temp.one_of('event', seed, '{page_view,page_view,search,search,export,share,checkout_started}')
    END AS name
) AS named;

-- Some users cancel and come back, so a user may have two subscriptions, one after the other.
CREATE TABLE raw.subscriptions AS
SELECT (row_number() OVER (ORDER BY started_on, user_id))::int AS subscription_id,
       user_id,
       pg_temp.one_of('plan', user_id * 2 + turn, '{1,1,1,2,2,3,3,4}')::int AS plan_id,
       CASE WHEN ended_on IS NOT NULL THEN 'CANCELED' WHEN user_id % 13 = 0 THEN 'PAST_DUE' ELSE 'ACTIVE' END AS status,
       1 + pg_temp.pick('seats', user_id, 5) AS seats,
       started_on,
       ended_on
FROM (SELECT DISTINCT user_id, signed_up_at FROM raw.users WHERE NOT is_test) AS users
CROSS JOIN pg_temp.pick('story', user_id, 10) AS story
CROSS JOIN generate_series(1, CASE WHEN story < 2 THEN 2 WHEN story < 6 THEN 1 ELSE 0 END) AS turn
CROSS JOIN LATERAL (
    SELECT signed_up_at::date + pg_temp.pick('wait', user_id, 20) + (turn - 1) * 150 AS started_on
) AS began
CROSS JOIN LATERAL (SELECT started_on + 30 + pg_temp.pick('stay', user_id, 100) AS last_day) AS planned
CROSS JOIN LATERAL (
    SELECT CASE WHEN turn = 1 AND story < 3 AND last_day < '2025-07-01' THEN last_day END AS ended_on
) AS ended
WHERE started_on < '2025-07-01';

CREATE TABLE raw.fx_rates AS
SELECT currency,
       (date '2024-01-01' + month * interval '1 month')::date AS rate_month,
       base + CASE WHEN currency = 'USD' THEN 0 ELSE pg_temp.pick(currency, month, 60) * 0.001 END AS usd_rate
FROM (VALUES ('USD', 1.000), ('EUR', 1.050), ('GBP', 1.240)) AS currencies (currency, base)
CROSS JOIN generate_series(0, 17) AS month;

CREATE TABLE raw.invoices AS
SELECT (row_number() OVER (ORDER BY billed_at, subscription_id))::int AS invoice_id,
       subscription_id,
       user_id,
       billed_at::date AS invoice_date,
       pg_temp.one_of('currency', user_id, '{USD,USD,USD,EUR,GBP}') AS currency,
       (monthly_price_usd * seats * 100)::int AS amount_cents,
       CASE pg_temp.pick(to_char(billed_at, 'YYYYMM'), subscription_id, 20)
           WHEN 0 THEN 'VOID' WHEN 1 THEN 'OPEN' ELSE 'PAID'
       END AS status,
       pg_temp.one_of('coupon', subscription_id, '{WELCOME,FRIEND,NULL,NULL,NULL,NULL}') AS coupon_code
FROM raw.subscriptions
JOIN raw.plans USING (plan_id)
CROSS JOIN generate_series(started_on::timestamp, coalesce(ended_on, '2025-06-30'), '1 month') AS billed_at;

-- A few invoices are refunded in two parts.
CREATE TABLE raw.refunds AS
SELECT (row_number() OVER (ORDER BY invoice_id, part))::int AS refund_id,
       invoice_id,
       amount_cents / 2 AS refund_cents,
       pg_temp.one_of('reason', invoice_id, '{duplicate,downtime,goodwill,goodwill,NULL}') AS reason,
       least(invoice_date + 3 * part, '2025-06-30') AS refunded_on
FROM raw.invoices
CROSS JOIN generate_series(1, CASE pg_temp.pick('refund', invoice_id, 40) WHEN 0 THEN 2 WHEN 1 THEN 1 WHEN 2 THEN 1 ELSE 0 END) AS part
WHERE status = 'PAID';

CREATE VIEW staging.stg_users AS
SELECT DISTINCT ON (user_id) user_id, email, country_code, signup_source, campaign_id, signed_up_at, is_test
FROM raw.users
ORDER BY user_id, loaded_at DESC;

CREATE VIEW staging.stg_sessions AS
SELECT session_id, user_id, campaign_id, coalesce(device, 'unknown') AS device, landing_page,
       started_at, started_at::date AS session_date, duration_seconds
FROM raw.sessions;

CREATE VIEW staging.stg_events AS
SELECT event_id, session_id, user_id, event_name, occurred_at, properties ->> 'browser' AS browser, properties
FROM raw.events;

CREATE VIEW staging.stg_subscriptions AS
SELECT subscription_id, user_id, plan_id, lower(status) AS status, seats, started_on, ended_on
FROM raw.subscriptions;

CREATE VIEW staging.stg_invoices AS
SELECT invoice_id, subscription_id, user_id, invoice_date, date_trunc('month', invoice_date)::date AS invoice_month,
       currency, round(amount_cents / 100.0, 2) AS amount, lower(status) AS status, coupon_code
FROM raw.invoices;

CREATE VIEW staging.stg_refunds AS
SELECT refund_id, invoice_id, round(refund_cents / 100.0, 2) AS refund_amount, reason, refunded_on
FROM raw.refunds;

CREATE VIEW staging.stg_ad_spend AS
SELECT campaign_id, spend_date, round(spend_cents / 100.0, 2) AS spend_usd, clicks, impressions
FROM raw.ad_spend;

CREATE TABLE marts.dim_countries (country_code text, country_name text, region text);
INSERT INTO marts.dim_countries VALUES
    ('US', 'United States', 'Americas'), ('CA', 'Canada', 'Americas'), ('BR', 'Brazil', 'Americas'),
    ('GB', 'United Kingdom', 'EMEA'), ('DE', 'Germany', 'EMEA'), ('FR', 'France', 'EMEA'), ('KE', 'Kenya', 'EMEA'),
    ('JP', 'Japan', 'APAC'), ('AU', 'Australia', 'APAC'), ('NZ', 'New Zealand', 'APAC');

CREATE TABLE marts.signup_targets AS
SELECT (date '2024-01-01' + month * interval '1 month')::date AS target_month, region, base + month / 3 AS target_signups
FROM (VALUES ('Americas', 25), ('EMEA', 20), ('APAC', 9)) AS regions (region, base)
CROSS JOIN generate_series(0, 17) AS month;

CREATE TABLE marts.fct_daily_traffic AS
SELECT session_date AS traffic_date, device, count(*) AS sessions, sum(duration_seconds) AS total_seconds
FROM staging.stg_sessions
GROUP BY 1, 2
ORDER BY 1, 2;

ANALYZE;
