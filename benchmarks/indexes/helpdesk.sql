-- A help desk for many companies, with primary keys and the one index that its authors thought of.
SELECT setseed(0.5);

CREATE TABLE people (
  id bigint PRIMARY KEY, company_id int NOT NULL, email text NOT NULL, phone text, name text NOT NULL,
  deleted_at timestamptz, created_at timestamptz NOT NULL
);
INSERT INTO people
SELECT g, 1 + floor(random() * 300), 'Person' || g || '@example.com', '+1555' || g, md5(g::text),
       CASE WHEN random() < 0.3 THEN now() END, now() - random() * interval '900 days'
FROM generate_series(1, 100000) g;

CREATE TABLE tickets (
  id bigint PRIMARY KEY, company_id int NOT NULL, author_id bigint NOT NULL REFERENCES people, agent_id bigint,
  state text NOT NULL, subject text NOT NULL, created_at timestamptz NOT NULL
);
INSERT INTO tickets
SELECT g, 1 + floor(random() * 300), 1 + floor(random() * 100000), 1 + floor(random() * 2000),
       CASE WHEN random() < 0.04 THEN 'open' ELSE 'closed' END, md5(g::text) || md5((-g)::text),
       now() - (200000 - g) * interval '5 min'
FROM generate_series(1, 200000) g;
CREATE INDEX ON tickets (company_id);

CREATE TABLE messages (
  id bigint PRIMARY KEY, ticket_id bigint NOT NULL REFERENCES tickets, sender_id bigint NOT NULL, body text NOT NULL,
  sent_at timestamptz NOT NULL
);
INSERT INTO messages
SELECT g, 1 + floor(random() * 200000), 1 + floor(random() * 100000), repeat(md5(g::text), 3),
       now() - (400000 - g) * interval '2 min'
FROM generate_series(1, 400000) g;

CREATE TABLE deliveries (id bigint PRIMARY KEY, message_id bigint NOT NULL, due_at timestamptz NOT NULL, sent_at timestamptz);
INSERT INTO deliveries
SELECT g, g, now() - random() * interval '30 days', CASE WHEN random() > 0.002 THEN now() END
FROM generate_series(1, 200000) g;
