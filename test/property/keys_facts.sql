-- Under every on_missing, facts get the members that joins in plain SQL find,
-- in the source's order, also from dimensions that do not fit in memory.
BEGIN;
\ir ../fixtures/keys.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.73) \gset

CREATE TABLE item (item_sk serial PRIMARY KEY, maker int, code text, UNIQUE (code, maker));
INSERT INTO item (maker, code)
SELECT nullif(n % 3, 0), repeat('c', 40) || n / 3 FROM generate_series(0, 17999) AS n WHERE pick(10) > 0;

-- Versions last 10 days; some members are missing, and some have gaps.
CREATE TABLE customer (customer_sk serial PRIMARY KEY, id numeric, valid_from date, valid_to date, UNIQUE (id, valid_from));
INSERT INTO customer (id, valid_from, valid_to)
SELECT id, date '1999-12-15' + 10 * v, date '1999-12-25' + 10 * nullif(v, 2)
FROM generate_series(1, 9000) AS id, generate_series(0, 2) AS v WHERE pick(4) > 0 ORDER BY random();
INSERT INTO item VALUES (-1);
INSERT INTO customer VALUES (-1);
ANALYZE item, customer;

CREATE TABLE stg AS
SELECT line, nullif(pick(3), 0) AS maker, repeat('c', 40) || nullif(pick(6000), 7) AS code,
       CASE WHEN pick(40) > 0 THEN pick(9000) || '.0' END AS id, date '1999-12-10' + pick(40) AS sold
FROM generate_series(1, 5000) AS line;

CREATE TABLE model AS
SELECT line, item_sk, customer_sk, item_sk IS NULL AND num_nonnulls(s.maker, s.code) > 0 AS no_item,
       customer_sk IS NULL AND s.id IS NOT NULL AS no_customer
FROM stg AS s
LEFT JOIN item AS i ON i.code = s.code AND i.maker IS NOT DISTINCT FROM s.maker
LEFT JOIN (SELECT *, min(valid_from) OVER (PARTITION BY id) AS born FROM customer) AS c
    ON c.id = s.id::numeric AND daterange(c.valid_from, c.valid_to) @> greatest(s.sold, c.born);

CREATE TABLE sale (sk serial, line int, item_sk int REFERENCES item, customer_sk int REFERENCES customer);
CREATE TABLE bad (LIKE stg, reason text);

CREATE FUNCTION load_lines(lines int, policy text, lookups jsonb DEFAULT NULL) RETURNS jsonb LANGUAGE sql AS $$
    TRUNCATE sale, bad RESTART IDENTITY;
    SELECT missing FROM load_fact('sale', 'SELECT * FROM stg WHERE line <= ' || lines, lookups => lookups,
                                  event_time => 'sold', on_missing => policy, rejects => 'bad');
$$;

CREATE FUNCTION check_policies(mode text, lines int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    policy text;
    expected text;
    label text;
    few text := format('WITH m AS (SELECT * FROM model WHERE line <= %s) ', lines);
BEGIN
    PERFORM use_mode(mode);
    FOR policy, expected IN VALUES
        ('null', 'SELECT line, line, item_sk, customer_sk FROM m'),
        ('unknown', 'SELECT line, line, CASE WHEN no_item THEN -1 ELSE item_sk END, CASE WHEN no_customer THEN -1 ELSE customer_sk END FROM m'),
        ('reject', 'SELECT row_number() OVER (ORDER BY line), line, item_sk, customer_sk FROM m WHERE NOT (no_item OR no_customer)')
    LOOP
        label := format('%s, %s rows, %s: ', mode, lines, policy);
        RETURN NEXT is(load_lines(lines, policy),
            (SELECT jsonb_build_object('item_sk', sum(no_item::int), 'customer_sk', sum(no_customer::int)) FROM model WHERE line <= lines),
            label || 'the misses');
        RETURN NEXT is(differences('TABLE sale', few || expected), 0::bigint, label || 'the facts');
    END LOOP;
    RETURN NEXT is(differences('SELECT line, maker, code, id, sold FROM bad', few || 'SELECT stg.* FROM stg JOIN m USING (line) WHERE no_item OR no_customer'),
        0::bigint, label || 'the rejects');
END
$$;
SELECT check_policies(mode, lines) FROM modes, unnest('{60,5000}'::int[]) AS lines;

SELECT use_mode('spilled') \gset
CREATE TABLE old_item AS TABLE item;
SELECT is(load_lines(5000, 'infer', '{"customer_sk": null}'), (SELECT jsonb_build_object('item_sk', sum(no_item::int)) FROM model), 'infer: the misses');
SELECT is(differences('SELECT line, maker, code FROM sale LEFT JOIN item USING (item_sk)', 'SELECT line, maker, code FROM stg'),
    0::bigint, 'infer: each fact has a member with its key');
SELECT is(differences('TABLE item', 'TABLE old_item'),
    (SELECT count(*) FROM (SELECT DISTINCT maker, code FROM stg INNER JOIN model USING (line) WHERE no_item) AS missed), 'infer: each missing member is added once');

-- One member with many versions, which leave gaps and overlap.
CREATE TABLE rate (rate_sk serial PRIMARY KEY, id int, valid_from date, valid_to date);
INSERT INTO rate (id, valid_from, valid_to)
SELECT 1, day, day + pick(8) FROM (SELECT date '1999-09-01' + pick(300) AS day FROM generate_series(1, 100)) AS r;
CREATE TABLE quote (rate_sk int REFERENCES rate);
CREATE FUNCTION rate_on(day date) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM quote;
    PERFORM load_fact('quote', format('SELECT 1 AS id, %L AS day', day), lookups => '{"rate_sk": {"match": "id", "history": {"inclusive": false}}}',
                      event_time => 'day', on_missing => 'null');
    RETURN (TABLE quote);
EXCEPTION WHEN cardinality_violation THEN
    RETURN 'several';
END
$$;
CREATE VIEW days AS SELECT date '1999-09-01' + n AS day FROM generate_series(30, 320) AS n;
SELECT is(differences('SELECT day, rate_on(day) FROM days',
    $$SELECT day, CASE WHEN count(rate_sk) > 1 THEN 'several' ELSE max(rate_sk)::text END
      FROM days LEFT JOIN rate ON daterange(valid_from, valid_to) @> day GROUP BY day$$), 0::bigint, 'each day has its version, none, or several');

SELECT * FROM finish();
ROLLBACK;
