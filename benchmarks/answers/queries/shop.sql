-- How many orders have been delivered?
SELECT count(*) FROM orders WHERE status = 'delivered';

-- How many orders are there in each status?
SELECT status, count(*) AS orders FROM orders GROUP BY status ORDER BY orders DESC;

-- What was the revenue in 2025?
SELECT sum(oi.quantity * oi.unit_price) AS revenue
FROM orders o
JOIN order_items oi ON oi.order_id = o.order_id
WHERE o.status NOT IN ('cancelled', 'returned')
  AND o.ordered_at >= '2025-01-01' AND o.ordered_at < '2026-01-01';

-- What is the revenue of each category?
SELECT c.name, SUM(oi.quantity * oi.unit_price) AS revenue
FROM categories c
JOIN products p ON p.category_id = c.category_id
JOIN order_items oi ON oi.product_id = p.product_id
JOIN orders o ON o.order_id = oi.order_id
WHERE o.status NOT IN ('cancelled', 'returned')
GROUP BY c.name
ORDER BY revenue DESC;

-- Which ten customers have paid the most?
SELECT c.customer_id, c.name, sum(p.amount) AS paid
FROM customers c
JOIN orders o ON o.customer_id = c.customer_id
JOIN payments p ON p.order_id = o.order_id
GROUP BY c.customer_id, c.name
ORDER BY paid DESC, c.customer_id
LIMIT 10;

-- Which customers have never ordered?
SELECT c.customer_id, c.name, c.email
FROM customers c
LEFT JOIN orders o ON o.customer_id = c.customer_id
WHERE o.order_id IS NULL
ORDER BY c.customer_id;

-- How many French customers have never ordered?
SELECT count(*)
FROM customers c
WHERE c.country = 'FR'
  AND NOT EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.customer_id);

-- List the Audio products with their prices.
SELECT p.name, p.price
FROM products p
JOIN categories c USING (category_id)
WHERE c.name = 'Audio'
ORDER BY p.price DESC;

-- How many orders came from each country?
SELECT c.country, count(*)
FROM customers c, orders o
WHERE o.customer_id = c.customer_id
GROUP BY c.country
ORDER BY 2 DESC;

-- How much was paid by each method in March 2025?
SELECT method, sum(amount), count(*)
FROM payments
WHERE paid_at >= date '2025-03-01' AND paid_at < date '2025-04-01'
GROUP BY method;

-- What is the average value of a delivered order?
WITH totals AS (
    SELECT o.order_id, sum(i.quantity * i.unit_price) AS total
    FROM orders o
    JOIN order_items i ON i.order_id = o.order_id
    WHERE o.status = 'delivered'
    GROUP BY o.order_id
)
SELECT round(avg(total), 2) AS average_order_value FROM totals;

-- How many orders were placed in each month of 2025?
SELECT date_trunc('month', ordered_at)::date AS month, count(*) AS orders
FROM orders
WHERE extract(year FROM ordered_at) = 2025
GROUP BY 1
ORDER BY 1;

-- Which five products sold the most units in delivered orders?
SELECT p.name, sum(quantity) AS units
FROM order_items
JOIN products p USING (product_id)
JOIN orders USING (order_id)
WHERE status = 'delivered'
GROUP BY p.name
ORDER BY units DESC, p.name
LIMIT 5;

-- What is each German customer's latest order?
SELECT DISTINCT ON (c.customer_id) c.customer_id, c.name, o.order_id, o.ordered_at
FROM customers c
JOIN orders o ON o.customer_id = c.customer_id
WHERE c.country = 'DE'
ORDER BY c.customer_id, o.ordered_at DESC;

-- What share of orders is returned, by country?
SELECT c.country,
       round(100.0 * count(*) FILTER (WHERE o.status = 'returned') / count(*), 1) AS return_pct
FROM orders o
JOIN customers c ON c.customer_id = o.customer_id
GROUP BY c.country
ORDER BY return_pct DESC;

-- Which products are red?
SELECT product_id, name, price FROM products WHERE attributes->>'colour' = 'red' ORDER BY name;

-- How many units of blue products were ordered, in any status?
SELECT sum(oi.quantity)
FROM order_items oi
JOIN products p ON p.product_id = oi.product_id
WHERE p.attributes @> '{"colour": "blue"}';

-- What is the average weight of a product in each category?
SELECT c.name, round(avg((p.attributes->>'weight_g')::int)) AS avg_weight_g
FROM products p
INNER JOIN categories c ON c.category_id = p.category_id
GROUP BY c.name;

-- How many orders were cancelled on each day of February 2025, zeros included?
SELECT d::date AS day, count(o.order_id) AS cancelled
FROM generate_series(date '2025-02-01', date '2025-02-28', interval '1 day') AS d
LEFT JOIN orders o ON o.ordered_at::date = d::date AND o.status = 'cancelled'
GROUP BY 1
ORDER BY 1;

-- What is the running total of payments by month?
SELECT date_trunc('month', paid_at) AS month,
       sum(sum(amount)) OVER (ORDER BY date_trunc('month', paid_at)) AS running_total
FROM payments
GROUP BY 1
ORDER BY 1;

-- How did Outdoor revenue change from month to month?
SELECT month, revenue, revenue - lag(revenue) OVER (ORDER BY month) AS change
FROM monthly_revenue
WHERE category = 'Outdoor'
ORDER BY month;

-- What are the two dearest products of each category?
SELECT category, name, price
FROM (
    SELECT c.name AS category, p.name, p.price,
           row_number() OVER (PARTITION BY c.category_id ORDER BY p.price DESC, p.product_id) AS rn
    FROM products p
    JOIN categories c ON c.category_id = p.category_id
) ranked
WHERE rn <= 2
ORDER BY category, price DESC;

-- Which ten pairs of products are most often in the same order?
SELECT pa.name AS first_product, pb.name AS second_product, count(*) AS orders
FROM order_items a
JOIN order_items b ON b.order_id = a.order_id AND a.product_id < b.product_id
JOIN products pa ON pa.product_id = a.product_id
JOIN products pb ON pb.product_id = b.product_id
GROUP BY 1, 2
ORDER BY 3 DESC, 1, 2
LIMIT 10;

-- Which customers ordered in both January and December 2025?
SELECT customer_id FROM orders WHERE ordered_at >= '2025-01-01' AND ordered_at < '2025-02-01'
INTERSECT
SELECT customer_id FROM orders WHERE ordered_at >= '2025-12-01' AND ordered_at < '2026-01-01';

-- Which customers have ordered a Tent but never a Sleeping bag?
SELECT o.customer_id
FROM orders o JOIN order_items i ON i.order_id = o.order_id JOIN products p ON p.product_id = i.product_id
WHERE p.name = 'Tent'
EXCEPT
SELECT o.customer_id
FROM orders o JOIN order_items i ON i.order_id = o.order_id JOIN products p ON p.product_id = i.product_id
WHERE p.name = 'Sleeping bag';

-- Is there a delivered order with no payment?
SELECT o.order_id
FROM orders o
WHERE o.status = 'delivered'
  AND NOT EXISTS (SELECT 1 FROM payments p WHERE p.order_id = o.order_id);

-- For which orders does the money paid differ from the total of the lines?
WITH billed AS (SELECT order_id, sum(quantity * unit_price) AS total FROM order_items GROUP BY order_id),
     paid AS (SELECT order_id, sum(amount) AS total FROM payments GROUP BY order_id)
SELECT b.order_id, b.total AS billed, p.total AS paid
FROM billed b
JOIN paid p ON p.order_id = b.order_id
WHERE b.total <> p.total;

-- Do any customers share an email address?
SELECT lower(email), count(*) FROM customers GROUP BY 1 HAVING count(*) > 1;

-- How many cancelled orders were paid for?
SELECT count(DISTINCT o.order_id) AS paid_but_cancelled
FROM orders o
JOIN payments p ON p.order_id = o.order_id
WHERE o.status = 'cancelled';

-- Which orders placed before October 2025 are still pending?
SELECT order_id, customer_id, ordered_at FROM orders WHERE status = 'pending' AND ordered_at < '2025-10-01';

-- Which products have never been ordered?
SELECT p.name FROM products p LEFT JOIN order_items oi ON oi.product_id = p.product_id WHERE oi.order_id IS NULL;

-- Does any Stationery product cost over 50 euros?
SELECT p.name, p.price
FROM products p, categories c
WHERE c.category_id = p.category_id AND c.name = 'Stationery' AND p.price > 50;

-- How many customers of each country gave no phone number?
SELECT country, count(*) - count(phone) AS without_phone, count(*) AS customers FROM customers GROUP BY country;

-- Which customers have the family name Müller?
SELECT customer_id, name, email FROM customers WHERE name LIKE '% Müller' ORDER BY customer_id;

-- Which products have the word pan in their name?
SELECT name, price FROM products WHERE name ILIKE '%pan%';

-- How many customers signed up in each quarter of 2024?
SELECT extract(quarter FROM signed_up_on) AS quarter, count(*)
FROM customers
WHERE signed_up_on BETWEEN '2024-01-01' AND '2024-12-31'
GROUP BY 1
ORDER BY 1;

-- What is in order 1500?
SELECT p.name, oi.quantity, oi.unit_price, oi.quantity * oi.unit_price AS line_total
FROM order_items oi
JOIN products p ON p.product_id = oi.product_id
WHERE oi.order_id = 1500;

-- Which orders has customer42@example.com placed?
SELECT o.order_id, o.status, o.ordered_at
FROM orders o
JOIN customers c ON c.customer_id = o.customer_id
WHERE c.email = 'customer42@example.com'
ORDER BY o.ordered_at;

-- How many distinct customers have ordered Toys?
SELECT COUNT(DISTINCT o.customer_id)
FROM orders o
JOIN order_items oi ON o.order_id = oi.order_id
JOIN products p ON oi.product_id = p.product_id
JOIN categories c ON p.category_id = c.category_id
WHERE c.name = 'Toys';

-- How much did the November 2025 sale take off list prices, in orders that bring revenue?
SELECT sum((p.price - i.unit_price) * i.quantity) AS discount
FROM order_items i
JOIN products p ON p.product_id = i.product_id
JOIN orders o ON o.order_id = i.order_id
WHERE to_char(o.ordered_at, 'YYYY-MM') = '2025-11'
  AND o.status <> 'cancelled' AND o.status <> 'returned';

-- What would all the units in delivered orders be worth at list price, by category?
SELECT p.category_id, sum(p.price * i.quantity)
FROM products p, order_items i, orders o
WHERE i.product_id = p.product_id AND o.order_id = i.order_id AND o.status = 'delivered'
GROUP BY p.category_id;

-- What share of all revenue does each category bring?
SELECT category, round(100 * sum(revenue) / sum(sum(revenue)) OVER (), 1) AS pct
FROM monthly_revenue
GROUP BY category
ORDER BY pct DESC;

-- Which customers have placed 15 orders or more?
SELECT c.customer_id, c.name, count(*) AS order_count
FROM customers c
JOIN orders o USING (customer_id)
GROUP BY c.customer_id
HAVING count(*) >= 15
ORDER BY order_count DESC;

-- How many orders has each Spanish customer placed, zeros included?
SELECT c.customer_id, c.name, count(o.order_id)
FROM customers c
LEFT JOIN orders o ON c.customer_id = o.customer_id
WHERE c.country = 'ES'
GROUP BY c.customer_id, c.name;

-- Which products cost more than their category's average?
SELECT p.name, p.price
FROM products p
WHERE p.price > (SELECT avg(q.price) FROM products q WHERE q.category_id = p.category_id)
ORDER BY p.price DESC;

-- What is the median card payment?
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY amount) FROM payments WHERE method = 'card';

-- What share of the customers who have ordered did so more than once?
SELECT round(avg((n > 1)::int) * 100, 1) AS repeat_pct
FROM (SELECT customer_id, count(*) AS n FROM orders GROUP BY customer_id) per_customer;

-- How many days pass on average between a customer's orders?
WITH gaps AS (
    SELECT ordered_at - lag(ordered_at) OVER (PARTITION BY customer_id ORDER BY ordered_at) AS gap FROM orders
)
SELECT round(avg(extract(epoch FROM gap)) / 86400, 1) AS days FROM gaps;

-- How many days pass from signup to first order, by country?
SELECT c.country, round(avg(f.first_order::date - c.signed_up_on), 1) AS days
FROM customers c
JOIN (SELECT customer_id, min(ordered_at) AS first_order FROM orders GROUP BY customer_id) f
  ON f.customer_id = c.customer_id
GROUP BY c.country;

-- How many units were ordered and how much was paid, by country?
WITH units AS (SELECT order_id, sum(quantity) AS units FROM order_items GROUP BY order_id),
     paid AS (SELECT order_id, sum(amount) AS amount FROM payments GROUP BY order_id)
SELECT c.country, sum(u.units) AS units, sum(p.amount) AS paid
FROM orders o
JOIN customers c ON c.customer_id = o.customer_id
JOIN units u ON u.order_id = o.order_id
LEFT JOIN paid p ON p.order_id = o.order_id
GROUP BY c.country;

-- How much was paid for orders that hold a Turntable?
SELECT sum(pay.amount)
FROM payments pay
WHERE EXISTS (
    SELECT 1 FROM order_items i JOIN products p ON p.product_id = i.product_id
    WHERE i.order_id = pay.order_id AND p.name = 'Turntable'
);

-- How many orders hold a Kettle?
SELECT count(*)
FROM orders o
JOIN order_items i ON i.order_id = o.order_id
JOIN products p ON p.product_id = i.product_id
WHERE p.name = 'Kettle';

-- How many orders came from customers in France, Germany or Spain in the third quarter of 2025?
SELECT count(*) AS orders
FROM orders
WHERE customer_id IN (SELECT customer_id FROM customers WHERE country IN ('FR', 'DE', 'ES'))
  AND date_trunc('quarter', ordered_at) = timestamptz '2025-07-01';

-- On which day of the week are most orders placed?
SELECT to_char(ordered_at, 'FMDay') AS weekday, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1;

-- How many payments are small, medium and large?
SELECT CASE WHEN amount < 50 THEN 'small' WHEN amount < 200 THEN 'medium' ELSE 'large' END AS size, count(*)
FROM payments
GROUP BY 1;

-- How much was paid by card, by wallet and otherwise in each country?
SELECT c.country,
       SUM(CASE WHEN p.method = 'card' THEN p.amount ELSE 0 END) AS card,
       SUM(CASE WHEN p.method = 'wallet' THEN p.amount ELSE 0 END) AS wallet,
       SUM(CASE WHEN p.method NOT IN ('card', 'wallet') THEN p.amount ELSE 0 END) AS other
FROM payments p
JOIN orders o ON o.order_id = p.order_id
JOIN customers c ON c.customer_id = o.customer_id
GROUP BY c.country;

-- List the pending orders with the customer and the products.
SELECT o.order_id, c.name, string_agg(p.name, ', ' ORDER BY p.name) AS products
FROM orders o
JOIN customers c ON c.customer_id = o.customer_id
JOIN order_items i ON i.order_id = o.order_id
JOIN products p ON p.product_id = i.product_id
WHERE o.status = 'pending'
GROUP BY o.order_id, c.name
ORDER BY o.order_id;

-- Show the twenty latest orders.
SELECT * FROM orders ORDER BY ordered_at DESC LIMIT 20;

-- List the lines of the shipped orders, with each order's date.
SELECT o.order_id, o.ordered_at, i.product_id, i.quantity
FROM orders o
JOIN order_items i ON i.order_id = o.order_id
WHERE o.status = 'shipped'
ORDER BY o.order_id, i.product_id;

-- Which attribute keys do products have, and how many have each?
SELECT key, count(*) FROM products, jsonb_object_keys(attributes) AS key GROUP BY key;

-- How many customers are there in each of the US, China and Italy?
SELECT wanted.country, count(c.customer_id) AS customers
FROM unnest(ARRAY['US', 'CN', 'IT']) AS wanted (country)
LEFT JOIN customers c ON c.country = wanted.country
GROUP BY wanted.country;

-- What are the three latest orders of each of the first five customers?
SELECT c.name, recent.order_id, recent.ordered_at
FROM customers c
CROSS JOIN LATERAL (
    SELECT o.order_id, o.ordered_at FROM orders o WHERE o.customer_id = c.customer_id ORDER BY o.ordered_at DESC LIMIT 3
) recent
WHERE c.customer_id <= 5;

-- What was Outdoor revenue from June to August 2025?
SELECT sum(i.quantity * i.unit_price)
FROM orders o, order_items i, products p, categories c
WHERE i.order_id = o.order_id
  AND p.product_id = i.product_id
  AND c.category_id = p.category_id
  AND c.name = 'Outdoor'
  AND o.status IN ('delivered', 'shipped', 'pending')
  AND o.ordered_at::date BETWEEN '2025-06-01' AND '2025-08-31';

-- Which category had the most revenue in each month?
SELECT DISTINCT ON (month) month, category, revenue FROM monthly_revenue ORDER BY month, revenue DESC;

-- How does each category's revenue in December 2025 compare with November's?
SELECT cur.category, prev.revenue AS november, cur.revenue AS december, round(cur.revenue / prev.revenue, 2) AS ratio
FROM monthly_revenue cur
JOIN monthly_revenue prev ON prev.category = cur.category AND prev.month = '2025-11-01'
WHERE cur.month = '2025-12-01';

-- How many customers, products and orders are there?
SELECT 'customers' AS what, count(*) FROM customers
UNION ALL SELECT 'products', count(*) FROM products
UNION ALL SELECT 'orders', count(*) FROM orders;

-- How many lines and units does an order have on average?
SELECT round(count(*)::numeric / count(DISTINCT o.order_id), 2) AS lines_per_order,
       round(sum(i.quantity)::numeric / count(DISTINCT o.order_id), 2) AS units_per_order
FROM orders o
JOIN order_items i USING (order_id);

-- Which five products have the highest share of their units returned?
SELECT p.name,
       round(sum(i.quantity) FILTER (WHERE o.status = 'returned')::numeric / sum(i.quantity), 3) AS returned_share
FROM products p
JOIN order_items i ON i.product_id = p.product_id
JOIN orders o ON o.order_id = i.order_id
GROUP BY p.name
ORDER BY returned_share DESC NULLS LAST, p.name
LIMIT 5;

-- Which customers have ordered, but not since 1 July 2025?
SELECT c.customer_id, c.name, max(o.ordered_at) AS last_order
FROM customers c
JOIN orders o ON o.customer_id = c.customer_id
GROUP BY c.customer_id
HAVING max(o.ordered_at) < '2025-07-01'::timestamptz;

-- How much money does each quarter of the paying customers bring, from the top down?
WITH spend AS (
    SELECT o.customer_id, sum(p.amount) AS total
    FROM orders o JOIN payments p USING (order_id)
    GROUP BY o.customer_id
), ranked AS (
    SELECT total, ntile(4) OVER (ORDER BY total DESC) AS quartile FROM spend
)
SELECT quartile, count(*) AS customers, sum(total) AS paid FROM ranked GROUP BY quartile ORDER BY quartile;

-- How many products does each category have, and what is their range of prices?
SELECT c.name, count(p.product_id) AS products, min(p.price), max(p.price)
FROM categories c
LEFT JOIN products p ON p.category_id = c.category_id
GROUP BY c.name;

-- What is each country's number of delivered orders as a share of all delivered orders?
WITH overall AS (SELECT count(*) AS n FROM orders WHERE status = 'delivered')
SELECT c.country, round(100.0 * count(*) / overall.n, 1) AS pct
FROM orders o
JOIN customers c ON c.customer_id = o.customer_id
CROSS JOIN overall
WHERE o.status = 'delivered'
GROUP BY c.country, overall.n;

-- Which customers have ordered from all five categories?
SELECT o.customer_id
FROM orders o
JOIN order_items i USING (order_id)
JOIN products p USING (product_id)
GROUP BY o.customer_id
HAVING count(DISTINCT p.category_id) = (SELECT count(*) FROM categories);

-- How much money was taken for orders that were later returned?
SELECT sum(amount) AS to_refund FROM payments JOIN orders USING (order_id) WHERE status = 'returned';

-- How many customers placed their first order in each month of 2025?
SELECT date_trunc('month', first_at)::date AS month, count(*) AS new_buyers
FROM (SELECT customer_id, min(ordered_at) AS first_at FROM orders GROUP BY 1) firsts
WHERE date_part('year', first_at) = 2025
GROUP BY 1
ORDER BY 1;

-- What were the daily payments of December 2025, with their seven-day average within the month?
WITH daily AS (
    SELECT paid_at::date AS day, sum(amount) AS paid
    FROM payments
    WHERE paid_at >= make_date(2025, 12, 1) AND paid_at < make_date(2025, 12, 1) + interval '1 month'
    GROUP BY 1
)
SELECT day, paid, round(avg(paid) OVER (ORDER BY day RANGE '6 days' PRECEDING), 2) AS average FROM daily ORDER BY day;

-- Which Kitchen products can be gift wrapped?
SELECT name
FROM products
WHERE (attributes->>'gift_wrap')::boolean
  AND category_id = (SELECT category_id FROM categories WHERE name = 'Kitchen');

-- How many orders and returns has each Chinese customer?
SELECT c.name,
       (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id) AS orders,
       (SELECT count(*) FROM orders o WHERE o.customer_id = c.customer_id AND o.status = 'returned') AS returns
FROM customers c
WHERE c.country = 'CN';

-- Which US customers have paid with a gift card?
SELECT DISTINCT c.customer_id, c.name
FROM customers c
JOIN orders o ON o.customer_id = c.customer_id
JOIN payments p ON p.order_id = o.order_id
WHERE c.country = 'US' AND p.method = 'gift_card';

-- How many orders are there by country and status, with subtotals?
SELECT c.country, o.status, count(*)
FROM orders o JOIN customers c USING (customer_id)
GROUP BY ROLLUP (c.country, o.status)
ORDER BY 1, 2;

-- How many returned orders were followed by another order from the customer within 30 days?
SELECT count(DISTINCT r.order_id)
FROM orders r
JOIN orders later ON later.customer_id = r.customer_id
 AND later.ordered_at > r.ordered_at AND later.ordered_at <= r.ordered_at + interval '30 days'
WHERE r.status = 'returned';

-- What are the average price of a Toys product and the number of them?
SELECT round(avg(products.price), 2), count(*)
FROM products
JOIN categories ON categories.category_id = products.category_id
WHERE lower(categories.name) = 'toys';

-- How many customers have never had an order cancelled?
SELECT count(*) FROM customers WHERE customer_id NOT IN (SELECT customer_id FROM orders WHERE status = 'cancelled');
