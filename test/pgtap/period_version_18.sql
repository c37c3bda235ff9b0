-- Periods with what PostgreSQL 18 adds.
BEGIN;
SELECT no_plan();
SELECT current_setting('server_version_num')::int >= 180000 AS supported \gset
\if :supported
\ir ../fixtures/period.sql

ALTER TABLE app.sale ADD twice numeric GENERATED ALWAYS AS (amount * 2) VIRTUAL;
SELECT lives_ok($$SELECT starload.snapshot('app.sale', 'hist')$$);
SELECT is((SELECT sum(twice) FROM hist.sale), 200.00, 'a history stores a virtual column''s values');

CREATE TABLE rpt.parted (quarter int, amount int NOT NULL, twice int GENERATED ALWAYS AS (amount * 2) VIRTUAL)
PARTITION BY LIST (quarter);
SELECT is(rpt.refresh('{"rpt.parted": "app.sale"}', 1), 'rpt.parted -0 +4 ~0 =0 next ',
          'a new partition takes its parent''s virtual column');

SELECT lives_ok('SELECT rpt.refresh(rpt.loads(), 1)');
CREATE TABLE app.note (customer_sk int REFERENCES rpt.customer NOT ENFORCED);
INSERT INTO app.note VALUES (1);
SELECT lives_ok('SELECT rpt.refresh(rpt.loads(), 1)', 'a key that is not enforced holds nothing back');

CREATE TABLE rpt.lease (quarter int, id int4range, during int4range, PRIMARY KEY (id, during WITHOUT OVERLAPS));
CREATE TABLE app.stay (id int4range, during int4range, FOREIGN KEY (id, PERIOD during) REFERENCES rpt.lease);
INSERT INTO rpt.lease VALUES (1, '[1,2)', '[0,10)'), (2, '[1,2)', '[10,20)');
INSERT INTO app.stay VALUES ('[1,2)', '[5,11)');
SELECT throws_ok($$SELECT starload.clear_period('rpt.lease', 'quarter', 2)$$, '23503', NULL,
                 'a temporal key that reaches into the period');
UPDATE app.stay SET during = '[5,10)';
SELECT lives_ok($$SELECT starload.clear_period('rpt.lease', 'quarter', 2)$$, 'and one that does not');
\else
SELECT skip('needs PostgreSQL 18', 1);
\endif
SELECT * FROM finish();
ROLLBACK;
