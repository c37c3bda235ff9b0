-- Loads that cannot tell from what they see at first: old extracts, and samples that show nothing.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE pay (id int PRIMARY KEY, batch int, position numeric);
INSERT INTO pay VALUES (1, 1, 10), (2, 1, 20), (3, 1, 30), (4, 1, NULL);
CREATE FUNCTION extract_of(rows text, more text = '') RETURNS text LANGUAGE sql
RETURN format($$load_fact('pay', %L, key => 'id', newer => 'position', on_absent => 'delete' %s)$$,
              format('SELECT *, 1 AS batch FROM (VALUES %s) AS v (id, position)', rows), more);

SELECT fails(extract_of('(1, 10), (2, 20)', more), '55000 % lacks (id)=(3), but may be older % has 30 % more than 20. %on_absent%newer%',
             'an old extract deletes no newer fact' || more)
FROM unnest(ARRAY['', ', scope => ''batch''', ', dry_run => true']) AS more;
SELECT gives(extract_of('(2, 20)', ', scope => ''position <= 20'''), 'staged=1 existing=1 deleted=1', 'a scope keeps that one out');
SELECT gives(extract_of('(5, 30), (2, 20)'), 'staged=2 inserted=1 existing=1 deleted=2', 'a source that is as new deletes it');

CREATE TABLE shop (sk serial, id int UNIQUE, position int, valid_from date, valid_to date);
INSERT INTO shop (id, position, valid_from) VALUES (1, 1, '2024-01-01'), (2, 2, '2024-01-01');
SELECT fails($$load_dimension('shop', 'SELECT 1 AS id, 1 AS position', newer => 'position', on_absent => 'close')$$,
             '55000 % lacks (id)=(2)%', 'nor is a newer member closed');

-- Rounded, an older value would tie with the stored one, and win.
CREATE FUNCTION newer_in(type text, staged text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS coarse;
    EXECUTE format('CREATE TABLE coarse (id int PRIMARY KEY, at %s)', type);
    RETURN error_of(format($q$load_fact('coarse', %L, key => 'id', newer => 'at')$q$, format('SELECT 1 AS id, %s AS at', staged)));
END $$;
SELECT alike(newer_in(type, format('%L::%s', rounded, staged_type)), '22003 %newer % would be rounded%', staged_type || ' in ' || type)
       || E'\n' || alike(newer_in(type, format('%L::%s', whole, staged_type)), 'no error%', 'unless it fits')
FROM (VALUES ('date', 'timestamptz', '2024-01-01 10:00', '2024-01-01'), ('date', 'text', '2024-01-01 10:00', '2024-01-01'),
             ('timestamp(0)', 'timestamp', '2024-01-01 10:00:00.4', '2024-01-01 10:00'),
             ('timestamptz(3)', 'text', '2024-01-01 10:00:00.0004Z', 'infinity'),
             ('numeric(3, 1)', 'numeric', '1.25', '1.20'), ('int', 'float8', '1.5', '2'), ('real', 'bigint', '16777217', '7'))
    AS cases (type, staged_type, rounded, whole);

-- The only version with a successor lies behind many open rows and closed members.
CREATE TABLE home (sk serial PRIMARY KEY, id int, city text, valid_from timestamp, valid_to timestamp, UNIQUE (id, valid_from));
INSERT INTO home (id, valid_from, valid_to) SELECT n, '2024-01-01', CASE WHEN n BETWEEN 6001 AND 6030 THEN timestamp '2024-02-01' END
FROM generate_series(1, 6030) AS n;
INSERT INTO home (id, valid_from, valid_to) VALUES (0, '2024-01-01', '2024-01-31 23:59:59'), (0, '2024-02-01', NULL);
INSERT INTO home (id, valid_from) SELECT generate_series(7001, 7030), '2024-01-01';
ANALYZE home;
\set move 'load_dimension(''home'', ''SELECT 1 AS id, 1::text AS city'', track => ''city'', as_of => ''2024-03-01'''
SELECT fails(:'move' || ')', '22023 %include their ends%', 'inclusive ends are found wherever they lie');
SELECT run(:'move' || $$, history => '{"inclusive": true}')$$) \gset
SELECT holds('SELECT max(valid_to) FROM home WHERE id = 1', '("2024-02-29 23:59:59")', 'and so is their tick');

CREATE TABLE item (item_sk int PRIMARY KEY, code int UNIQUE);
CREATE TABLE sold (item_sk int NOT NULL REFERENCES item);
CREATE TABLE refused (reason text, source_row jsonb);
INSERT INTO item VALUES (-1, NULL), (1, 1);
SELECT gives($$load_fact('sold', $q$SELECT unnest(ARRAY['1', '2', 'x']) AS code$q$, on_missing => 'unknown', rejects => 'refused', max_rejects => 1)$$,
             'staged=3 inserted=2 rejected=1 missing={"item_sk": 1}', 'a key that does not convert is no miss');

SELECT * FROM finish();
ROLLBACK;
