-- Random days of changes and refreshes, with random keys, against a model in plain SQL.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

CREATE TABLE rpt.model (quarter int, sale_id int, customer_id text, name text, amount numeric(7, 2));
CREATE VIEW rpt.actual AS
SELECT c.quarter, s.sale_id, c.customer_id, c.name, s.amount
FROM rpt.customer AS c FULL JOIN rpt.sale AS s ON s.customer_sk = c.customer_sk AND s.quarter = c.quarter;

CREATE PROCEDURE app.live_a_day(day int) LANGUAGE sql AS $$
    DELETE FROM app.customer WHERE random() < 0.15 AND customer_id <> 'a';
    INSERT INTO app.customer SELECT day || '-' || n, 'new' FROM generate_series(1, (random() * 20)::int) AS n;
    UPDATE app.customer SET name = nullif((random() * 3)::int, 0) WHERE random() < 0.2;
    DELETE FROM app.sale WHERE random() < 0.1 AND sale_id <> 1;
    INSERT INTO app.sale SELECT day * 100 + n, NULL, 1 FROM generate_series(1, (random() * 60)::int) AS n;
    UPDATE app.sale AS s
    SET customer_id = (SELECT c.customer_id FROM app.customer AS c ORDER BY random() + s.sale_id * 0 LIMIT 1)
    WHERE random() < 0.1 OR NOT EXISTS (SELECT FROM app.customer AS c WHERE c.customer_id = s.customer_id);
$$;

-- The first day on which the tables and the model differ, if any.
CREATE FUNCTION rpt.first_bad_day(seed float8) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    PERFORM setseed(seed);
    TRUNCATE rpt.customer, rpt.sale, rpt.model;
    FOR day IN 1..25 LOOP
        CALL app.live_a_day(day + (seed * 1000)::int);
        PERFORM set_config('starload.bulk', (random() < 0.7)::text, true);
        PERFORM rpt.refresh(rpt.loads(CASE WHEN random() < 0.6 THEN 'customer_id' END,
                                      CASE WHEN random() < 0.6 THEN 'sale_id' END), day / 7);

        DELETE FROM rpt.model WHERE quarter = day / 7;
        INSERT INTO rpt.model
        SELECT day / 7, sale_id, customer_id, name, amount FROM app.customer LEFT JOIN app.sale USING (customer_id);
        IF EXISTS ((TABLE rpt.model EXCEPT ALL TABLE rpt.actual) UNION ALL (TABLE rpt.actual EXCEPT ALL TABLE rpt.model))
           OR nextval('rpt.sale_sale_sk_seq') <> (SELECT max(sale_sk) + 1 FROM rpt.sale) THEN
            RETURN day;
        END IF;
    END LOOP;
    RETURN NULL;
END
$$;

SELECT is(rpt.first_bad_day(seed), NULL, 'seed ' || seed) FROM unnest('{0.1, 0.2, 0.3}'::float8[]) AS seed;

-- Any loads and allow_empty give a result or a proper error, and a dry run changes nothing.
CREATE FUNCTION rpt.any_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))];
CREATE FUNCTION rpt.any_member(depth int) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 OR random() < 0.3 THEN
        RETURN rpt.any_of('"app.sale"', '"app.sale"', '"sale_id"', '"customer_id"', '""', '"\""', '"*"', '"a.b.c.d"',
                          'null', '1', '[]', '{}', to_jsonb(repeat('é', 99))::text);
    END IF;
    RETURN jsonb_build_object('source', 'app.sale',
                              rpt.any_of('source', 'key', 'surrogate', 'lookups', 'event_time', 'customer_sk', ''),
                              rpt.any_member(depth - 1));
END
$$;
CREATE TEMP TABLE fuzzed AS
SELECT rpt.error_of(format($$SELECT starload.refresh_period(%L, 'quarter', 3, %L, dry_run => true)$$,
                           jsonb_build_object(rpt.any_of('rpt.sale', 'rpt.sale', 'rpt.customer', '"', 'a.b.c', 'rpt.actual'),
                                              rpt.any_member(3)),
                           rpt.any_of(NULL, NULL, NULL, '*', 'rpt.*', 'a.b.*', ',', 'sale'))) AS outcome
FROM generate_series(1, 1000);
SELECT is_empty($$SELECT * FROM fuzzed WHERE outcome LIKE 'XX%'$$, 'no internal error');
SELECT isnt_empty($$SELECT * FROM fuzzed WHERE outcome = 'no error'$$, 'some of the calls are valid');
SELECT bag_eq('TABLE rpt.actual', 'TABLE rpt.model', 'the rows are as they were');

SELECT * FROM finish();
ROLLBACK;
