-- Every value follows from the row's id, so all runs and all PostgreSQL versions read the same data.

CREATE TABLE rentals (
    id integer PRIMARY KEY,
    rented_at timestamptz NOT NULL,
    item_id integer NOT NULL,
    customer_id integer NOT NULL,
    returned_at timestamptz,
    staff_id smallint NOT NULL,
    updated_at timestamptz NOT NULL
);

INSERT INTO rentals
SELECT id,
       rented_at,
       1 + id * 7919 % 4999,
       1 + id * 613 % 997,
       CASE WHEN id % 40 <> 0 THEN rented_at + (1 + id * 37 % 211) * interval '1 hour' END,
       1 + id % 5,
       rented_at + interval '240 hours'
FROM generate_series(1, 50000) AS id,
     LATERAL (SELECT timestamptz '2024-01-01 00:00+00' + id * interval '617 seconds') AS t (rented_at);

CREATE TABLE products (
    id integer PRIMARY KEY,
    sku uuid NOT NULL,
    name text NOT NULL,
    description text NOT NULL,
    note text,
    price numeric(8, 2) NOT NULL,
    weight_kg double precision NOT NULL,
    stock smallint NOT NULL,
    views bigint NOT NULL,
    active boolean NOT NULL,
    tags text[] NOT NULL,
    attributes jsonb NOT NULL,
    released_on date NOT NULL,
    updated_at timestamptz NOT NULL
);

INSERT INTO products
SELECT id,
       md5(id::text)::uuid,
       initcap(material || ' ' || thing) || ' ' || id,
       format('A %s %s in %s, made in batch %s and checked twice before it leaves the workshop.',
              colour, thing, material, id * 31 % 977),
       -- What each format has to escape.
       CASE WHEN id % 10 = 0 THEN E'Marked "fragile"\n\tshelf B\\' || id % 50 || ', café entrance' END,
       (99 + id * 7919 % 49900) / 100.0,
       (1 + id * 613 % 9000) / 1000.0,
       id * 37 % 500,
       id::bigint * 104729 % 10000019,
       id % 9 <> 0,
       (ARRAY[thing, material, colour])[1:1 + id % 3],
       jsonb_build_object('colour', colour, 'warranty_months', 6 * (1 + id % 4)),
       date '2018-01-01' + id * 13 % 2500,
       timestamptz '2024-01-01 00:00+00' + id * interval '617.123457 seconds'
FROM generate_series(1, 20000) AS id,
     LATERAL (
         SELECT (ARRAY['lamp', 'kettle', 'stool', 'basket', 'mirror', 'clock', 'tray'])[1 + id % 7],
                (ARRAY['oak', 'copper', 'steel', 'bamboo', 'glass'])[1 + id % 5],
                (ARRAY['red', 'green', 'white', 'black'])[1 + id % 4]
     ) AS words (thing, material, colour);

-- Now, so that neither autovacuum nor a first reader's hint bits land in someone's time.
VACUUM (FREEZE, ANALYZE) rentals, products;
CHECKPOINT;
