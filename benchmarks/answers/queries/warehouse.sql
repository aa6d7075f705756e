-- How many real users are there?
SELECT count(*) FROM staging.stg_users WHERE NOT is_test;

-- How many real users signed up in each month of 2024?
SELECT date_trunc('month', signed_up_at)::date AS month, count(*) AS signups
FROM staging.stg_users
WHERE NOT is_test AND signed_up_at >= '2024-01-01' AND signed_up_at < '2025-01-01'
GROUP BY 1
ORDER BY 1;

-- How many real users are in each region, those with no country included?
SELECT coalesce(c.region, 'Unknown') AS region, count(*) AS users
FROM staging.stg_users u
LEFT JOIN marts.dim_countries c ON c.country_code = u.country_code
WHERE NOT u.is_test
GROUP BY 1
ORDER BY 2 DESC;

-- What is the monthly recurring revenue of active subscriptions, at list price?
SELECT sum(p.monthly_price_usd * s.seats) AS mrr
FROM staging.stg_subscriptions s
JOIN raw.plans p ON p.plan_id = s.plan_id
WHERE s.status = 'active';

-- How many active subscriptions and seats does each plan have, unused plans included?
SELECT p.plan_name, count(s.subscription_id) AS subscriptions, coalesce(sum(s.seats), 0) AS seats
FROM raw.plans p
LEFT JOIN staging.stg_subscriptions s ON s.plan_id = p.plan_id AND s.status = 'active'
GROUP BY p.plan_name
ORDER BY subscriptions DESC;

-- What do the paid invoices of 2025 come to in each currency?
SELECT currency, SUM(amount)
FROM staging.stg_invoices
WHERE status = 'paid' AND EXTRACT(YEAR FROM invoice_date) = 2025
GROUP BY currency;

-- What do paid invoices come to in dollars, by month?
SELECT i.invoice_month, round(sum(i.amount * fx.usd_rate), 2) AS revenue_usd
FROM staging.stg_invoices i
JOIN raw.fx_rates fx ON fx.currency = i.currency AND fx.rate_month = i.invoice_month
WHERE i.status = 'paid'
GROUP BY i.invoice_month
ORDER BY i.invoice_month;

-- What do the paid dollar invoices come to for each plan?
SELECT p.plan_name, sum(i.amount) AS revenue
FROM staging.stg_invoices i
JOIN staging.stg_subscriptions s ON s.subscription_id = i.subscription_id
JOIN raw.plans p ON p.plan_id = s.plan_id
WHERE i.status = 'paid' AND i.currency = 'USD'
GROUP BY p.plan_name
ORDER BY revenue DESC;

-- What do paid invoices come to after refunds, in each currency?
WITH refunded AS (
    SELECT invoice_id, sum(refund_amount) AS refunded FROM staging.stg_refunds GROUP BY invoice_id
)
SELECT i.currency, sum(i.amount) AS gross, sum(i.amount - coalesce(r.refunded, 0)) AS net
FROM staging.stg_invoices i
LEFT JOIN refunded r ON r.invoice_id = i.invoice_id
WHERE i.status = 'paid'
GROUP BY i.currency;

-- How much was refunded on euro invoices, by reason?
SELECT r.reason, sum(r.refund_amount), count(*)
FROM staging.stg_refunds r
JOIN staging.stg_invoices i USING (invoice_id)
WHERE i.currency = 'EUR'
GROUP BY r.reason;

-- How much was spent on each advertising channel?
SELECT c.channel, sum(a.spend_usd) AS spend
FROM raw.campaigns c, staging.stg_ad_spend a
WHERE a.campaign_id = c.campaign_id
GROUP BY c.channel
ORDER BY spend DESC;

-- What did a real signup cost in each campaign?
WITH spend AS (SELECT campaign_id, sum(spend_usd) AS spend FROM staging.stg_ad_spend GROUP BY 1),
     signups AS (SELECT campaign_id, count(*) AS signups FROM staging.stg_users WHERE NOT is_test GROUP BY 1)
SELECT c.campaign_name, spend.spend, signups.signups, round(spend.spend / nullif(signups.signups, 0), 2) AS cost
FROM raw.campaigns c
LEFT JOIN spend ON spend.campaign_id = c.campaign_id
LEFT JOIN signups ON signups.campaign_id = c.campaign_id
ORDER BY cost;

-- Which campaigns spent more than their budget?
SELECT c.campaign_name, c.budget_usd, sum(a.spend_usd) AS spent
FROM raw.campaigns c
JOIN staging.stg_ad_spend a ON a.campaign_id = c.campaign_id
GROUP BY c.campaign_name, c.budget_usd
HAVING sum(a.spend_usd) > c.budget_usd;

-- What is the total budget of the search campaigns?
SELECT sum(budget_usd) FROM raw.campaigns WHERE channel = 'search';

-- What is the click-through rate of each Retargeting campaign, where impressions are known?
SELECT campaign_name, round(100.0 * sum(clicks) / sum(impressions), 2) AS ctr_pct
FROM raw.ad_spend
JOIN raw.campaigns USING (campaign_id)
WHERE campaign_name LIKE 'Retargeting%' AND impressions IS NOT NULL
GROUP BY campaign_name;

-- How many sessions were there on each device in the first quarter of 2025?
SELECT device, count(*)
FROM staging.stg_sessions
WHERE session_date BETWEEN '2025-01-01' AND '2025-03-31'
GROUP BY device
ORDER BY 2 DESC;

-- What share of sessions is anonymous?
SELECT round(100.0 * count(*) FILTER (WHERE user_id IS NULL) / count(*), 1) AS anonymous_pct FROM raw.sessions;

-- How long does a mobile session last on average, by landing page?
SELECT landing_page, round(avg(duration_seconds)) AS avg_seconds
FROM staging.stg_sessions
WHERE device = 'mobile'
GROUP BY landing_page;

-- How many sessions landed on the blog in each month?
SELECT to_char(started_at, 'YYYY-MM') AS month, count(*) AS sessions
FROM raw.sessions
WHERE landing_page LIKE '/blog/%'
GROUP BY 1
ORDER BY 1;

-- How many distinct signed-in users had an event in each month of 2025?
SELECT date_trunc('month', occurred_at) AS month, count(DISTINCT user_id) AS active_users
FROM staging.stg_events
WHERE date_trunc('year', occurred_at) = '2025-01-01'
GROUP BY 1
ORDER BY 1;

-- What are the most searched terms?
SELECT properties->>'term' AS term, count(*) AS searches
FROM raw.events
WHERE event_name = 'search'
GROUP BY 1
ORDER BY 2 DESC;

-- How many exports were to PDF?
SELECT count(*) FROM staging.stg_events WHERE event_name = 'export' AND properties->'file'->>'format' = 'pdf';

-- What is the 95th percentile of page load time in each browser?
SELECT browser, percentile_disc(0.95) WITHIN GROUP (ORDER BY (properties->>'load_ms')::int) AS p95_ms
FROM staging.stg_events
WHERE event_name = 'page_view'
GROUP BY browser;

-- Where do people share to?
SELECT target, count(*)
FROM raw.events e
CROSS JOIN LATERAL jsonb_array_elements_text(e.properties->'targets') AS target
WHERE e.event_name = 'share'
GROUP BY target;

-- How many searches found nothing, by device?
SELECT s.device, count(*) AS empty_searches
FROM staging.stg_events e
JOIN staging.stg_sessions s ON s.session_id = e.session_id
WHERE e.event_name = 'search' AND e.properties @> '{"results": 0}'
GROUP BY s.device;

-- What share of sessions reaches checkout, by landing page?
SELECT s.landing_page,
       round(100.0 * count(DISTINCT e.session_id) / count(DISTINCT s.session_id), 1) AS checkout_pct
FROM staging.stg_sessions s
LEFT JOIN staging.stg_events e ON e.session_id = s.session_id AND e.event_name = 'checkout_started'
GROUP BY s.landing_page;

-- How many sessions searched, and how many of those also reached checkout?
WITH steps AS (
    SELECT session_id,
           bool_or(event_name = 'search') AS searched,
           bool_or(event_name = 'checkout_started') AS checked_out
    FROM staging.stg_events
    GROUP BY session_id
)
SELECT count(*) FILTER (WHERE searched) AS searched, count(*) FILTER (WHERE searched AND checked_out) AS both_steps
FROM steps;

-- How many hours were spent in sessions that had an export?
SELECT round(sum(s.duration_seconds) / 3600.0, 1) AS hours
FROM raw.sessions s
WHERE EXISTS (SELECT 1 FROM raw.events e WHERE e.session_id = s.session_id AND e.event_name = 'export');

-- How many real users have never subscribed?
SELECT count(*)
FROM staging.stg_users u
LEFT JOIN staging.stg_subscriptions s ON s.user_id = u.user_id
WHERE s.subscription_id IS NULL AND NOT u.is_test;

-- Which users with an active subscription have never had a session?
SELECT u.user_id, u.email
FROM staging.stg_users u
JOIN staging.stg_subscriptions sub ON sub.user_id = u.user_id
WHERE sub.status = 'active'
  AND NOT EXISTS (SELECT 1 FROM staging.stg_sessions s WHERE s.user_id = u.user_id)
ORDER BY u.user_id;

-- What share of real users subscribes, by signup source?
SELECT u.signup_source,
       count(DISTINCT u.user_id) AS users,
       round(count(DISTINCT s.user_id)::numeric / count(DISTINCT u.user_id), 3) AS conversion
FROM staging.stg_users u
LEFT JOIN staging.stg_subscriptions s ON s.user_id = u.user_id
WHERE u.is_test = false
GROUP BY u.signup_source;

-- Which users were loaded more than once?
SELECT user_id, count(*) AS copies FROM raw.users GROUP BY user_id HAVING count(*) > 1 ORDER BY user_id;

-- Does the staging layer hold any user twice?
SELECT user_id, count(*) FROM staging.stg_users GROUP BY user_id HAVING count(*) > 1;

-- How many events belong to a session that is missing?
SELECT count(*) AS orphans
FROM raw.events e
LEFT JOIN raw.sessions s ON s.session_id = e.session_id
WHERE s.session_id IS NULL;

-- Which invoices have no exchange rate for their month?
SELECT i.invoice_id, i.currency, i.invoice_month
FROM staging.stg_invoices i
WHERE NOT EXISTS (
    SELECT 1 FROM raw.fx_rates fx WHERE fx.currency = i.currency AND fx.rate_month = i.invoice_month
);

-- Is anybody subscribed to the Legacy plan?
SELECT s.subscription_id, s.user_id
FROM staging.stg_subscriptions s
JOIN raw.plans p ON p.plan_id = s.plan_id
WHERE p.plan_name = 'Legacy';

-- How many invoices were sent to test users?
SELECT count(*) FROM staging.stg_invoices i JOIN staging.stg_users u ON u.user_id = i.user_id WHERE u.is_test;

-- Was any void invoice refunded?
SELECT r.refund_id, r.invoice_id
FROM raw.refunds r, raw.invoices i
WHERE i.invoice_id = r.invoice_id AND i.status = 'VOID';

-- How many invoices have a negative amount or none?
SELECT count(*) FROM raw.invoices WHERE amount_cents < 0 OR amount_cents IS NULL;

-- How did real signups compare with the targets in 2025, by month and region?
WITH actual AS (
    SELECT date_trunc('month', u.signed_up_at)::date AS month, c.region, count(*) AS signups
    FROM staging.stg_users u
    JOIN marts.dim_countries c USING (country_code)
    WHERE NOT u.is_test
    GROUP BY 1, 2
)
SELECT t.target_month, t.region, t.target_signups, coalesce(a.signups, 0) AS signups
FROM marts.signup_targets t
LEFT JOIN actual a ON a.month = t.target_month AND a.region = t.region
WHERE t.target_month >= DATE '2025-01-01'
ORDER BY 1, 2;

-- What was the signup target of EMEA for all of 2024?
SELECT sum(target_signups) FROM marts.signup_targets WHERE region = 'EMEA' AND date_part('year', target_month) = 2024;

-- How many subscriptions were running on the first of each month from January to June 2025?
SELECT m::date AS month, count(s.subscription_id) AS running
FROM generate_series('2025-01-01'::date, '2025-06-01'::date, '1 month') m
LEFT JOIN staging.stg_subscriptions s ON s.started_on <= m AND (s.ended_on IS NULL OR s.ended_on > m)
GROUP BY 1
ORDER BY 1;

-- How many tablet sessions were there on each day of May 2025, zeros included?
WITH days AS (SELECT generate_series(date '2025-05-01', date '2025-05-31', interval '1 day')::date AS day)
SELECT days.day, coalesce(t.sessions, 0) AS sessions
FROM days
LEFT JOIN marts.fct_daily_traffic t ON t.traffic_date = days.day AND t.device = 'tablet'
ORDER BY days.day;

-- How many sessions were there in each week of 2025, with the change on the week before?
SELECT week, sessions, sessions - lag(sessions) OVER (ORDER BY week) AS change
FROM (
    SELECT date_trunc('week', traffic_date)::date AS week, sum(sessions) AS sessions
    FROM marts.fct_daily_traffic
    WHERE traffic_date >= '2025-01-01'
    GROUP BY 1
) weekly
ORDER BY week;

-- How do sessions in the first half of 2025 compare with the first half of 2024, by device?
SELECT device,
       sum(sessions) FILTER (WHERE traffic_date BETWEEN '2024-01-01' AND '2024-06-30') AS last_year,
       sum(sessions) FILTER (WHERE traffic_date BETWEEN '2025-01-01' AND '2025-06-30') AS this_year
FROM marts.fct_daily_traffic
GROUP BY device;

-- What is the latest subscription of each user in Japan?
SELECT DISTINCT ON (s.user_id) s.user_id, s.subscription_id, s.status, s.started_on
FROM staging.stg_subscriptions s
JOIN staging.stg_users u ON u.user_id = s.user_id
WHERE u.country_code = 'JP'
ORDER BY s.user_id, s.started_on DESC;

-- On which device did users have their first session?
WITH numbered AS (
    SELECT device, row_number() OVER (PARTITION BY user_id ORDER BY started_at) AS n
    FROM staging.stg_sessions
    WHERE user_id IS NOT NULL
)
SELECT device, count(*) AS users FROM numbered WHERE n = 1 GROUP BY device;

-- Which users cancelled and later came back on another plan?
SELECT old.user_id, old.plan_id AS old_plan, new.plan_id AS new_plan
FROM staging.stg_subscriptions old
JOIN staging.stg_subscriptions new ON new.user_id = old.user_id AND new.started_on > old.ended_on
WHERE old.status = 'canceled' AND new.plan_id <> old.plan_id;

-- What share of the subscriptions of each tier was cancelled?
SELECT p.tier, round(avg(CASE WHEN s.status = 'canceled' THEN 1 ELSE 0 END), 3) AS churn
FROM staging.stg_subscriptions s
INNER JOIN raw.plans p ON s.plan_id = p.plan_id
GROUP BY p.tier;

-- How many days did cancelled subscriptions last on average?
SELECT round(avg(ended_on - started_on), 1) FROM raw.subscriptions WHERE status = 'CANCELED';

-- Which ten users have paid the most, in dollars?
SELECT u.email, round(sum(i.amount * fx.usd_rate), 2) AS paid_usd
FROM staging.stg_users u
JOIN staging.stg_invoices i ON i.user_id = u.user_id
JOIN raw.fx_rates fx ON fx.rate_month = i.invoice_month AND fx.currency = i.currency
WHERE i.status = 'paid'
GROUP BY u.email
ORDER BY paid_usd DESC, u.email
LIMIT 10;

-- List the open invoices of June 2025 with the user's email.
SELECT i.invoice_id, u.email, i.amount, i.currency
FROM staging.stg_invoices i
JOIN staging.stg_users u ON u.user_id = i.user_id
WHERE i.status = 'open' AND i.invoice_month = '2025-06-01'
ORDER BY i.invoice_id;

-- Show the events of session 4242 in order.
SELECT event_name, occurred_at, properties FROM staging.stg_events WHERE session_id = 4242 ORDER BY occurred_at;

-- Show the plans.
SELECT * FROM raw.plans ORDER BY monthly_price_usd;

-- Which countries have no users?
SELECT country_code FROM marts.dim_countries
EXCEPT
SELECT country_code FROM staging.stg_users;

-- Which signed-in users have both exported and shared?
SELECT user_id FROM staging.stg_events WHERE event_name = 'export' AND user_id IS NOT NULL
INTERSECT
SELECT user_id FROM staging.stg_events WHERE event_name = 'share';

-- What is the history of user 30, signup, subscriptions and invoices together?
SELECT signed_up_at::date AS day, 'signup' AS what FROM staging.stg_users WHERE user_id = 30
UNION ALL
SELECT started_on, 'subscribed' FROM staging.stg_subscriptions WHERE user_id = 30
UNION ALL
SELECT invoice_date, 'invoiced' FROM staging.stg_invoices WHERE user_id = 30
ORDER BY day;

-- How many invoices used each coupon, or none?
SELECT coalesce(coupon_code, '(none)') AS coupon, count(*) FROM staging.stg_invoices GROUP BY 1;

-- How many paid invoices did not use the WELCOME coupon?
SELECT count(*) FROM staging.stg_invoices WHERE status = 'paid' AND coupon_code IS DISTINCT FROM 'WELCOME';

-- Of the users whose source is known, how many did not come through paid adverts?
SELECT count(*) FROM staging.stg_users WHERE signup_source IS NOT NULL AND signup_source <> 'paid';

-- How many users have an example.org address, by source?
SELECT signup_source, count(*) FROM staging.stg_users WHERE email LIKE '%@example.org' GROUP BY signup_source;

-- How many active seats are there in Germany, France and the United Kingdom?
SELECT c.country_name, sum(s.seats) AS seats
FROM staging.stg_subscriptions s, staging.stg_users u, marts.dim_countries c
WHERE u.user_id = s.user_id
  AND c.country_code = u.country_code
  AND c.country_name IN ('Germany', 'France', 'United Kingdom')
  AND s.status = 'active'
GROUP BY c.country_name;

-- How many sessions did the campaigns of each channel bring?
SELECT c.channel, count(*) AS sessions, count(DISTINCT s.user_id) AS known_users
FROM staging.stg_sessions s
JOIN raw.campaigns c ON c.campaign_id = s.campaign_id
GROUP BY c.channel;

-- What were each campaign's spend and sessions on each day of March 2025 on which it spent?
WITH visits AS (
    SELECT campaign_id, session_date AS spend_date, count(*) AS sessions FROM staging.stg_sessions GROUP BY 1, 2
)
SELECT campaign_id, spend_date, spend_usd, coalesce(sessions, 0) AS sessions
FROM staging.stg_ad_spend
LEFT JOIN visits USING (campaign_id, spend_date)
WHERE spend_date >= '2025-03-01' AND spend_date < '2025-03-01'::date + interval '1 month'
ORDER BY 1, 2;

-- What were the spend on adverts and the number of real signups in each month?
SELECT coalesce(a.month, u.month) AS month, a.spend, u.signups
FROM (SELECT date_trunc('month', spend_date)::date AS month, sum(spend_usd) AS spend FROM staging.stg_ad_spend GROUP BY 1) a
FULL JOIN (
    SELECT date_trunc('month', signed_up_at)::date AS month, count(*) AS signups
    FROM staging.stg_users WHERE NOT is_test GROUP BY 1
) u ON u.month = a.month
ORDER BY 1;

-- Of the real users who signed up in January 2024, how many had a session in each month?
SELECT date_trunc('month', s.started_at)::date AS month, count(DISTINCT s.user_id) AS retained
FROM staging.stg_users u
JOIN staging.stg_sessions s ON s.user_id = u.user_id
WHERE NOT u.is_test AND to_char(u.signed_up_at, 'YYYY-MM') = '2024-01'
GROUP BY 1
ORDER BY 1;

-- How many events does a session have on average, by device?
SELECT s.device, round(avg(e.events), 2) AS events_per_session
FROM staging.stg_sessions s
JOIN (SELECT session_id, count(*) AS events FROM staging.stg_events GROUP BY session_id) e ON e.session_id = s.session_id
GROUP BY s.device;

-- What comes next after a search?
SELECT next_event, count(*)
FROM (
    SELECT event_name, lead(event_name) OVER (PARTITION BY session_id ORDER BY occurred_at) AS next_event
    FROM staging.stg_events
) steps
WHERE event_name = 'search'
GROUP BY next_event;

-- How many events came from Safari or Firefox in APAC, by event?
SELECT e.event_name, count(*)
FROM staging.stg_events e
JOIN staging.stg_users u ON u.user_id = e.user_id
JOIN marts.dim_countries c ON c.country_code = u.country_code
WHERE e.browser = ANY (ARRAY['Safari', 'Firefox']) AND c.region = 'APAC'
GROUP BY e.event_name;

-- Which properties does each kind of event carry?
SELECT event_name, array_agg(DISTINCT key) AS keys
FROM raw.events, jsonb_object_keys(properties) AS key
GROUP BY event_name;

-- Which country has the most real users in each region?
SELECT region, country_name, users
FROM (
    SELECT c.region, c.country_name, count(*) AS users,
           rank() OVER (PARTITION BY c.region ORDER BY count(*) DESC) AS place
    FROM marts.dim_countries c
    JOIN staging.stg_users u ON u.country_code = c.country_code
    WHERE NOT u.is_test
    GROUP BY c.region, c.country_name
) ranked
WHERE place = 1;

-- What was the euro's rate in each month of 2024?
SELECT rate_month, usd_rate
FROM raw.fx_rates
WHERE currency = 'EUR' AND rate_month BETWEEN DATE '2024-01-01' AND DATE '2024-12-01'
ORDER BY rate_month;

-- How much is unpaid on past-due subscriptions, by currency?
SELECT i.currency, sum(i.amount_cents) / 100.0 AS unpaid
FROM raw.invoices i
WHERE i.status = 'OPEN'
  AND i.subscription_id IN (SELECT subscription_id FROM raw.subscriptions WHERE status = 'PAST_DUE')
GROUP BY i.currency;

-- What share of paid invoices had a refund?
SELECT round(100.0 * (SELECT count(DISTINCT invoice_id) FROM staging.stg_refunds) / count(*), 2) AS refunded_pct
FROM staging.stg_invoices
WHERE status = 'paid';

-- How many days pass from signup to first subscription, for referred users?
SELECT round(avg(first_sub.started_on - u.signed_up_at::date), 1) AS days
FROM staging.stg_users u
JOIN LATERAL (
    SELECT s.started_on FROM staging.stg_subscriptions s WHERE s.user_id = u.user_id ORDER BY s.started_on LIMIT 1
) first_sub ON true
WHERE u.signup_source = 'referral';

-- How many sessions and paid invoices has each user with an active Scale subscription?
SELECT s.user_id,
       (SELECT count(*) FROM raw.sessions v WHERE v.user_id = s.user_id) AS sessions,
       (SELECT count(*) FROM raw.invoices i WHERE i.user_id = s.user_id AND i.status = 'PAID') AS paid_invoices
FROM raw.subscriptions s
JOIN raw.plans p USING (plan_id)
WHERE p.plan_name = 'Scale' AND s.status = 'ACTIVE';

-- How many subscriptions are there for every plan and region, empty pairs included?
SELECT p.plan_name, r.region, count(placed.subscription_id)
FROM raw.plans p
CROSS JOIN (SELECT DISTINCT region FROM marts.dim_countries) r
LEFT JOIN (
    SELECT s.subscription_id, s.plan_id, c.region
    FROM staging.stg_subscriptions s
    JOIN staging.stg_users u ON u.user_id = s.user_id
    JOIN marts.dim_countries c ON c.country_code = u.country_code
) placed ON placed.plan_id = p.plan_id AND placed.region = r.region
GROUP BY 1, 2
ORDER BY 1, 2;

-- How many sessions with a known length fall in each band of length?
SELECT band.label, count(*)
FROM raw.sessions s
JOIN (VALUES ('short', 0, 60), ('medium', 60, 600), ('long', 600, 100000)) AS band (label, low, high)
  ON s.duration_seconds >= band.low AND s.duration_seconds < band.high
GROUP BY band.label;

-- What is the cumulative spend of the campaign Winter Sale 1, by day?
SELECT a.spend_date, sum(a.spend_usd) OVER (ORDER BY a.spend_date) AS spent
FROM staging.stg_ad_spend a
JOIN raw.campaigns c ON c.campaign_id = a.campaign_id
WHERE c.campaign_name = 'Winter Sale 1'
ORDER BY a.spend_date;

-- How fresh are the sessions, the events and the invoices?
SELECT (SELECT max(started_at) FROM raw.sessions) AS last_session,
       (SELECT max(occurred_at) FROM raw.events) AS last_event,
       (SELECT max(invoice_date) FROM raw.invoices) AS last_invoice;

-- How many distinct users in the raw table are in Canada?
SELECT count(DISTINCT user_id) FROM raw.users WHERE country_code = 'CA';

-- What do paid dollar invoices come to, by the channel of the campaign that brought the user?
SELECT c.channel, sum(i.amount)
FROM raw.campaigns c
JOIN staging.stg_users u ON u.campaign_id = c.campaign_id
JOIN staging.stg_invoices i ON i.user_id = u.user_id
WHERE i.currency = 'USD' AND i.status = 'paid'
GROUP BY c.channel;

-- List the refunds for downtime that were made in 2025, with the invoice's amount.
SELECT r.refund_id, r.refunded_on, r.refund_amount, i.amount, i.currency
FROM staging.stg_refunds r
JOIN staging.stg_invoices i ON i.invoice_id = r.invoice_id
WHERE r.reason = 'downtime' AND r.refunded_on > '2024-12-31'
ORDER BY r.refunded_on, r.refund_id;

-- At which hours do desktop sessions start on weekdays?
SELECT extract(hour FROM started_at) AS hour, count(*)
FROM staging.stg_sessions
WHERE device = 'desktop' AND extract(isodow FROM started_at) < 6
GROUP BY 1
ORDER BY 1;
