-- refresh_period: reloading with and without keys, and what it refuses.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

SELECT is(rpt.refresh(rpt.loads(), 200901), 'rpt.customer -0 +3 ~0 =0 next 4; rpt.sale -0 +4 ~0 =0 next 5');
UPDATE app.customer SET name = 'Anna' WHERE customer_id = 'a';
SELECT is(rpt.refresh(rpt.loads(), 200902), 'rpt.customer -0 +3 ~0 =0 next 7; rpt.sale -0 +4 ~0 =0 next 9');
SELECT is(rpt.refresh(rpt.loads(), 200902), 'rpt.customer -3 +3 ~0 =0 next 7; rpt.sale -4 +4 ~0 =0 next 9',
          'the keys do not run away');
SELECT is(rpt.sales(200902), '1Anna 2Bo 3Cy 4Cy', 'lookups stay within the period');

CREATE TEMP TABLE before AS SELECT ctid AS place, * FROM rpt.sale;
SELECT is(rpt.refresh(rpt.loads('customer_id', 'sale_id'), 200902),
          'rpt.customer -0 +0 ~0 =3 next 7; rpt.sale -0 +0 ~0 =4 next 9');
SELECT set_eq('SELECT ctid AS place, * FROM rpt.sale', 'TABLE before', 'with a key, an unchanged row is not rewritten');

DELETE FROM app.customer WHERE customer_id = 'c';
INSERT INTO app.customer VALUES ('d', 'Di');
UPDATE app.customer SET name = NULL WHERE customer_id = 'b';
SELECT matches(rpt.error_of($$SELECT rpt.refresh(rpt.loads('customer_id', 'sale_id'), 200902)$$),
               '^23503 ', 'a sale whose customer is gone');
UPDATE app.sale SET customer_id = 'a' WHERE sale_id = 3;
UPDATE app.sale SET customer_id = 'd' WHERE sale_id = 2;
DELETE FROM app.sale WHERE sale_id = 4;

SELECT results_eq(
    $$SELECT period, deleted, inserted, updated, unchanged, next_key
      FROM starload.refresh_period(rpt.loads('customer_id', 'sale_id'), 'quarter', 200902, dry_run => true)$$,
    'VALUES (200902, 1::bigint, 1::bigint, 1::bigint, 1::bigint, 8::bigint), (200902, 1, 0, 2, 1, 8)',
    'a dry run counts');
SELECT set_eq('SELECT ctid AS place, * FROM rpt.sale', 'TABLE before', 'and changes no row');
SELECT is(nextval('rpt.sale_sale_sk_seq'), 9::bigint, 'nor a sequence');

SELECT is(rpt.refresh(rpt.loads('customer_id', 'sale_id'), 200902),
          'rpt.customer -1 +1 ~1 =1 next 8; rpt.sale -1 +0 ~2 =1 next 8');
SELECT is(rpt.sales(200902), '1Anna 2Di 3Anna', 'children follow their parents');
SELECT results_eq('SELECT sale_sk::int FROM rpt.sale WHERE quarter = 200902 ORDER BY sale_id',
                  'VALUES (5), (6), (7)', 'surviving rows keep their surrogates');

DELETE FROM app.customer WHERE customer_id = 'b';
SELECT is(rpt.refresh(rpt.loads(NULL, 'sale_id'), 200902),
          'rpt.customer -3 +2 ~0 =0 next 6; rpt.sale -0 +0 ~3 =0 next 8', 'a key on the child alone');
SELECT is(rpt.sales(200902), '1Anna 2Di 3Anna');
SELECT is(rpt.refresh(rpt.loads('customer_id', ''), 200902),
          'rpt.customer -0 +0 ~0 =2 next 6; rpt.sale -3 +3 ~0 =0 next 8', 'a key on the parent alone');

SELECT is(
    rpt.refresh('{"RPT.Customer": {"Source": "SELECT 99 AS customer_sk, 200902 AS quarter, * FROM app.customer"},
                  "rpt.sale": "SELECT 99 AS sale_sk, 1 AS customer_sk, * FROM app.sale"}', 200902),
    'rpt.customer -2 +2 ~0 =0 next 6; rpt.sale -3 +3 ~0 =0 next 8');
SELECT is(rpt.sales(200902), '1Anna 2Di 3Anna', 'a source''s surrogate and foreign key are not copied');

SELECT is(rpt.refresh(rpt.loads() || '{"rpt.customer": "SELECT * FROM rpt.customer WHERE quarter = 200902"}', 200902),
          'rpt.customer -2 +2 ~0 =0 next 6; rpt.sale -3 +3 ~0 =0 next 8', 'a source sees the targets as they were');

SELECT is(rpt.refresh(rpt.loads('quarter, customer_id', 'Quarter'), 200902),
          'rpt.customer -0 +0 ~0 =2 next 6; rpt.sale -3 +3 ~0 =0 next 8', 'the period column adds nothing to a key');

-- Failures leave the rows and the sequences.
INSERT INTO app.customer VALUES ('e', 'Ed');
INSERT INTO app.sale VALUES (9, 'a', -1);
SELECT throws_ok('SELECT rpt.refresh(rpt.loads(), 200902)', '23514', NULL, 'the reload fails after the delete');
SELECT throws_ok($$SELECT rpt.refresh(rpt.loads('customer_id', 'sale_id'), 200902)$$, '23514');
SELECT is(nextval('rpt.customer_customer_sk_seq'), 6::bigint, 'the parent''s sequence has rolled back');
SELECT matches(rpt.error_of('SELECT rpt.refresh(rpt.loads(), 200901)'), '^55000 period 200901 is closed');
SELECT matches(rpt.error_of($$SELECT rpt.refresh('{"rpt.customer": "app.customer"}', 200902)$$),
               '^23503 .*not in this call', 'a reused key re-points no outside row');

DELETE FROM app.sale;
SELECT matches(rpt.error_of(format('SELECT rpt.refresh(rpt.loads(NULL, %L), %s, %L)', key, quarter, allowed)),
               '^P0002 the source of rpt.sale is empty.*allow_empty')
FROM (VALUES (NULL, 200902, NULL), ('sale_id', 200902, 'rpt.customer'), (NULL, 200903, '')) AS c (key, quarter, allowed);
SELECT is(rpt.sales(200902), '1Anna 2Di 3Anna', 'the old period remains');
SELECT matches(rpt.error_of($$SELECT rpt.refresh(rpt.loads(), 200902, 'app.sale')$$), '^22023 allow_empty names');
SELECT matches(rpt.refresh(rpt.loads(NULL, 'sale_id'), 200902, ' RPT.sale '), 'rpt.sale -3 \+0 ~0 =0 next 5');
SELECT matches(rpt.refresh(rpt.loads(), 200902, allowed), 'rpt.sale -0 \+0', 'allow_empty ' || allowed)
FROM unnest('{*, rpt.*}'::text[]) AS allowed;
SELECT is(rpt.sales(200901), '1Ann 2Bo 3Cy 4Cy', 'the earlier quarter never changed');

INSERT INTO app.sale VALUES (1, 'e', 1);
SELECT lives_ok($$SELECT starload.refresh_period(rpt.loads(), 'quarter', 200901, backfill => true)$$);
SELECT is(rpt.sales(200901), '1Ed', 'backfill replaces an older period');

-- Each reading of this clock gives the next quarter.
CREATE SEQUENCE rpt.clock START 200903;
SELECT results_eq($$SELECT period FROM starload.refresh_period(rpt.loads(), 'quarter', nextval('rpt.clock')::int)$$,
                  'VALUES (200903), (200903)', 'a call has one period throughout');
SELECT is(rpt.sales(200903), '1Ed');

SELECT throws_ok(format('SELECT rpt.refresh(%L, 200903)', loads), state, NULL, coalesce(loads, 'NULL'))
FROM (VALUES
    (NULL, '22004'), ('null', '22023'), ('[]', '22023'), ('"rpt.sale"', '22023'), ('{}', '22023'),
    ('{"rpt.sale": null}', '22023'), ('{"rpt.sale": 1}', '22023'), ('{"rpt.sale": ["app.sale"]}', '22023'),
    ('{"rpt.sale": {}}', '22023'), ('{"rpt.sale": ""}', '22023'),
    ('{"rpt.sale": {"source": "app.sale", "keys": "sale_id"}}', '22023'),
    ('{"rpt.sale": {"source": "app.sale", "SOURCE": "app.sale"}}', '22023'),
    ('{"rpt.sale": {"source": "app.sale", "key": 1}}', '22023'),
    ('{"rpt.sale": {"source": "app.sale", "lookups": "x"}}', '22023'),
    ('{"rpt.sale": {"source": "app.sale", "key": "missing"}}', '42703'),
    ('{"rpt.sale": "DELETE FROM app.sale RETURNING *"}', '22023'),
    ('{"rpt.sale": "app.missing"}', '42P01'), ('{"rpt.missing": "app.sale"}', '42P01'),
    ('{"rpt.*": "app.sale"}', '42602'), ('{"": "app.sale"}', '42602'),
    ('{"rpt.sale": "app.sale", "RPT.SALE": "app.sale"}', '42P07'),
    ('{"rpt.sale_pkey": "app.sale"}', '42809')
) AS cases (loads, state);

SELECT * FROM finish();
ROLLBACK;
