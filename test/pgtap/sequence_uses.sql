-- Every job sees the same columns draw from a sequence, those of a domain too.
BEGIN;
SELECT no_plan();
SET LOCAL client_min_messages = error;
CREATE SCHEMA origin;
CREATE SCHEMA kept;
CREATE TABLE origin.t (id serial);
INSERT INTO origin.t VALUES (DEFAULT), (DEFAULT);

CREATE TABLE kept.t (id serial);
CREATE DOMAIN kept.key AS int DEFAULT nextval('kept.t_id_seq');
CREATE DOMAIN kept.nested_key AS kept.key;
CREATE TABLE kept.by_domain (id kept.nested_key);
CREATE TABLE kept.overridden (id kept.key DEFAULT 900);
INSERT INTO kept.by_domain SELECT FROM generate_series(1, 50);
INSERT INTO kept.overridden DEFAULT VALUES;

SELECT is((SELECT rows FROM starload.copy_tables('origin.t', 'kept', if_exists => 'reload')), 2::int8, 'a reload');
SELECT is(nextval('kept.t_id_seq'), 51::int8, 'does not rewind past keys that a domain drew');
SELECT is((SELECT new_next FROM starload.reseed('kept.t')), 51::int8, 'nor does reseed');
SELECT is((starload.reserve_keys('kept.by_domain', 1)).first_key, 51::int8, 'a column of the domain is a surrogate');

DROP TABLE kept.by_domain;
SELECT is((SELECT rows FROM starload.copy_tables('origin.t', 'kept', if_exists => 'reload')), 2::int8, 'a reload');
SELECT is(nextval('kept.t_id_seq'), 3::int8, 'rewinds if the other column has a default of its own');

CREATE TABLE origin.u AS SELECT 700 AS id;
CREATE TABLE kept.u (id kept.key);
SELECT is((SELECT rows FROM starload.copy_tables('origin.u', 'kept', if_exists => 'reload')), 1::int8, 'a reload');
SELECT is(nextval('kept.t_id_seq'), 701::int8, 'moves a domain''s sequence past the copied keys');

-- The greatest key, for each kind of index, with and without a query.
CREATE FUNCTION pg_temp.next_key(bulk text) RETURNS int8 LANGUAGE sql AS $$
    SELECT set_config('starload.bulk', bulk, true);
    SELECT new_next FROM starload.reseed('origin.t', dry_run => true);
$$;
CREATE FUNCTION pg_temp.compare(key text, rows int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE origin.t;
    CREATE TABLE origin.t (id serial, part int, label text);
    ALTER TABLE origin.t ALTER id DROP NOT NULL;
    INSERT INTO origin.t SELECT nullif((random() * 1e6)::int * (n % 9), 0), nullif(n % 4, 0), n % 3
    FROM generate_series(1, rows) AS n;
    EXECUTE 'CREATE INDEX ON origin.t ' || key;
    DELETE FROM origin.t WHERE id > 7e6;
    RETURN is(ARRAY[pg_temp.next_key('on'), pg_temp.next_key('off')],
              (SELECT array_fill(max(id) + 1::int8, '{2}') FROM origin.t), rows || ' rows, index ' || key);
END $$;
SELECT pg_temp.compare(key, rows)
FROM unnest(ARRAY['(id)', '(id DESC NULLS LAST)', '(part, id)', '(label, id)', '(part DESC, id)',
                  '(id) WHERE part = 1', 'USING hash (id)']) AS key,
     unnest(ARRAY[50, 5000]) AS rows;

SELECT * FROM finish();
ROLLBACK;
