CREATE SCHEMA vault;
CREATE TABLE vault.keys (id int, token text);
INSERT INTO vault.keys VALUES (1, 'secret-token');

CREATE TABLE people (
    id serial PRIMARY KEY,
    name text CHECK (name <> ''),
    "Email" text UNIQUE,
    shouted text GENERATED ALWAYS AS (upper("Email")) STORED
);
INSERT INTO people (name, "Email") SELECT 'person ' || n, 'secret-' || n FROM generate_series(1, 50) n;
CREATE INDEX ON people (lower("Email"));
CREATE STATISTICS pairs ON name, "Email" FROM people;
CREATE STATISTICS expressions ON (reverse(reverse("Email"))) FROM people;

CREATE TABLE letters (id int, recipient text REFERENCES people ("Email"));
INSERT INTO letters VALUES (1, 'secret-1');
CREATE TABLE history (id int, old_rows people[]);
INSERT INTO history SELECT 1, array_agg(p) FROM people p;

CREATE TABLE visits (id int, ip text) PARTITION BY LIST (id);
CREATE TABLE visits_1 PARTITION OF visits FOR VALUES IN (1);
CREATE TABLE visits_2 PARTITION OF visits FOR VALUES IN (2);
INSERT INTO visits VALUES (1, 'secret-ip'), (2, 'secret-ip');
CREATE TABLE cards (id int, pan text);
CREATE TABLE old_cards () INHERITS (cards);
INSERT INTO old_cards VALUES (1, 'secret-pan');

CREATE FUNCTION address_of(int) RETURNS text SECURITY DEFINER LANGUAGE sql
    AS 'SELECT "Email" FROM public.people WHERE id = $1';
CREATE FUNCTION wrapped(int) RETURNS text LANGUAGE sql RETURN address_of($1);
CREATE OPERATOR @@@@ (RIGHTARG = int, FUNCTION = wrapped);
CREATE FUNCTION doubled(int) RETURNS int LANGUAGE sql AS 'SELECT 2 * $1';
ANALYZE;

CREATE VIEW names AS SELECT doubled(id), name FROM people;
CREATE VIEW headcount AS SELECT count(*) FROM people;
CREATE VIEW renamed AS SELECT id, "Email" AS contact FROM people;
CREATE MATERIALIZED VIEW stored AS SELECT contact AS c FROM renamed;
CREATE VIEW deep AS SELECT c AS d FROM stored;
CREATE VIEW whole AS SELECT id, to_jsonb(p) AS doc FROM people p;
CREATE VIEW whole_join AS SELECT to_jsonb(j) AS doc FROM (people JOIN names USING (name)) j;
CREATE VIEW called AS SELECT wrapped(1);
CREATE VIEW operated AS SELECT @@@@ 1 AS x;
CREATE VIEW from_vault AS SELECT token AS t FROM vault.keys;
CREATE MATERIALIZED VIEW words AS SELECT word FROM ts_stat('SELECT "Email"::tsvector FROM public.people');
CREATE MATERIALIZED VIEW bounds AS SELECT histogram_bounds::text FROM pg_stats WHERE tablename = 'people';
