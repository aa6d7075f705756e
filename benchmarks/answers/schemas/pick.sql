-- Stands in for random(), so that every run has the same data: a number from 0 to choices - 1.
CREATE FUNCTION pg_temp.pick(topic text, seed bigint, choices int) RETURNS int LANGUAGE sql IMMUTABLE
    RETURN ('x' || left(md5(topic || seed::text), 7))::bit(28)::int % choices;

-- An element that is listed twice is twice as likely.
CREATE FUNCTION pg_temp.one_of(topic text, seed bigint, choices text[]) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN choices[1 + pg_temp.pick(topic, seed, cardinality(choices))];
