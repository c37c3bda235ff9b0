-- snapshot: history tables, and how they follow their sources.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

CREATE FUNCTION rpt.snap(tables text, quarter int, dry_run bool DEFAULT false) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(format('%s -%s +%s ~%s =%s %s', s.table_name, s.deleted, s.inserted, s.updated,
                                 s.unchanged, array_to_string(s.schema_changes, ', ', '')), '; ' ORDER BY s.step)
        FROM starload.snapshot(tables, 'hist', quarter, dry_run => dry_run) AS s);
CREATE FUNCTION rpt.columns(t regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, atttypmod),
                                    CASE WHEN attnotnull THEN 'not null' END), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = t AND attnum > 0);

SELECT is(rpt.snap('app.*', 1, true), 'hist.customer -0 +3 ~0 =0 created table; hist.sale -0 +4 ~0 =0 created table');
SELECT hasnt_schema('hist', 'a dry run creates nothing');
SELECT is(rpt.snap('app.*', 1), 'hist.customer -0 +3 ~0 =0 created table; hist.sale -0 +4 ~0 =0 created table');
SELECT is(rpt.columns('hist.customer'),
          'snapshot_sk bigint not null, snapshot_period integer not null, customer_id text, name text');
SELECT is(rpt.snap('app.customer', 2), 'hist.customer -0 +3 ~0 =0 ');
SELECT is(rpt.snap('app.customer', 2), 'hist.customer -0 +0 ~0 =3 ', 'the primary key is the key');

ALTER TABLE app.customer ADD city text;
SELECT rpt.snap('app.customer', 2) \gset
ALTER TABLE app.customer ADD "e-mail" text, DROP name;
UPDATE app.customer SET "e-mail" = 'a@x' WHERE customer_id = 'a';
COMMENT ON COLUMN hist.customer.name IS 'As signed';
ALTER TABLE hist.customer ADD loaded date DEFAULT '2009-01-01';
SELECT is(rpt.snap('app.customer', 2, true),
          'hist.customer -0 +0 ~3 =0 added column "e-mail" text, dropped column name is NULL from now on');
SELECT hasnt_column('hist', 'customer', 'e-mail', 'a dry run alters nothing');
SELECT is(rpt.snap('app.customer', 2),
          'hist.customer -0 +0 ~3 =0 added column "e-mail" text, dropped column name is NULL from now on');
SELECT results_eq($$SELECT name, "e-mail", loaded::text FROM hist.customer WHERE customer_id = 'a' ORDER BY snapshot_period$$,
                  $$VALUES ('Ann', NULL, '2009-01-01'), (NULL, 'a@x', '2009-01-01')$$);
SELECT is(rpt.snap('app.customer', 2), 'hist.customer -0 +0 ~0 =3 ', 'a change is reported once');
ALTER TABLE app.customer ADD name text;
ALTER TABLE app.customer RENAME "e-mail" TO "E-Mail";
SELECT alike(rpt.error_of($$SELECT rpt.snap('app.customer', 2)$$),
             '42702 % renamed It has lost "e-mail", and gained "E-Mail". %RENAME COLUMN "e-mail" TO "E-Mail";% ADD COLUMN "E-Mail" text;',
             'a renamed column is not split in two');
ALTER TABLE hist.customer RENAME COLUMN "e-mail" TO "E-Mail";
SELECT is(rpt.snap('app.customer', 2), 'hist.customer -0 +0 ~0 =3 dropped column name is back');
ALTER TABLE app.customer DROP name, DROP "E-Mail", ADD phone text;
SELECT alike(rpt.error_of($$SELECT rpt.snap('app.customer', 2)$$), '42702 %', 'the last column may have been renamed');
ALTER TABLE hist.customer ADD COLUMN phone text;
SELECT alike(rpt.snap('app.customer', 2), '%dropped column "E-Mail" is NULL from now on', 'until its successor is added');
ALTER TABLE app.customer ADD name text;
SELECT rpt.snap('app.customer', 2) \gset
SELECT is(col_description('hist.customer'::regclass, 4), 'As signed', 'a comment survives');

-- Snapshot one value, change the column's type and the value, and snapshot again.
CREATE FUNCTION rpt.retyped(old text, first text, new text, second text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    error text;
BEGIN
    DROP TABLE IF EXISTS app.t, hist.t;
    EXECUTE format('CREATE TABLE app.t AS SELECT %L::%s AS v', first, old);
    PERFORM rpt.snap('app.t', 1);
    EXECUTE format('ALTER TABLE app.t ALTER v TYPE %s USING %L', new, second);
    error := rpt.error_of($q$SELECT rpt.snap('app.t', 2)$q$);
    IF error LIKE '42804%' THEN
        EXECUTE substring(error FROM 'ALTER TABLE.*');
        PERFORM rpt.snap('app.t', 2);
    END IF;
    RETURN concat(CASE WHEN error <> 'no error' THEN 'after the ALTER: ' END,
                  substring(rpt.columns('hist.t') FROM ', v (.*)'), ' ',
                  (SELECT string_agg(v::text, ' ' ORDER BY snapshot_period) FROM hist.t));
END
$$;
SET LOCAL datestyle = 'ISO';
SELECT is(rpt.retyped(old, first, new, second), expected, old || ' to ' || new)
FROM (VALUES
    ('int', '2', 'numeric', '2.6', 'numeric 2 2.6'),
    ('smallint', '2', 'bigint', '9000000000', 'bigint 2 9000000000'),
    ('int', '2', 'float8', '2.5', 'double precision 2 2.5'),
    ('numeric(4,2)', '1.25', 'numeric(6,3)', '1.125', 'numeric(6,3) 1.250 1.125'),
    ('varchar(2)', 'ab', 'varchar(3)', 'abc', 'character varying(3) ab abc'),
    ('char(2)', 'ab', 'text', 'abc', 'text ab abc'),
    ('int[]', '{1}', 'bigint[]', '{2}', 'bigint[] {1} {2}'),
    ('date', '2009-03-26', 'timestamp(0)', '2009-04-02 10:00', 'timestamp(0) without time zone 2009-03-26 00:00:00 2009-04-02 10:00:00'),
    ('numeric', '2.6', 'int', '3', 'numeric 2.6 3'),
    ('text', 'abc', 'varchar(1)', 'a', 'text abc a'),
    ('numeric(4,2)', '99.25', 'numeric(4,3)', '1.125', 'after the ALTER: numeric 99.25 1.125'),
    ('int', '1000', 'numeric(3,1)', '2.6', 'after the ALTER: numeric 1000 2.6'),
    ('bigint', '2', 'float8', '2.5', 'after the ALTER: double precision 2 2.5'),
    ('int', '2', 'text', 'two', 'after the ALTER: text 2 two'),
    ('text', '2', 'int', '3', 'after the ALTER: integer 2 3')
) AS cases (old, first, new, second, expected);

CREATE DOMAIN app.code AS varchar(3) NOT NULL CHECK (VALUE <> '');
CREATE DOMAIN app.short_code AS app.code;
CREATE TYPE app.mood AS ENUM ('glad');
CREATE TABLE app."Odd, ""name""" (
    "desc" int GENERATED ALWAYS AS IDENTITY, code app.short_code DEFAULT 'x', mood app.mood,
    word text COLLATE "C" CHECK (word <> ''), twice int GENERATED ALWAYS AS ("desc" * 2) STORED, doc json);
INSERT INTO app."Odd, ""name""" (doc) VALUES ('{}'), ('{}');
\set odd 'app."Odd, ""name"""'
SELECT matches(rpt.snap(:'odd', 1), '-0 \+2');
SELECT matches(rpt.snap(:'odd', 1), '-2 \+2', 'without a primary key, the rows are replaced');
SELECT is(rpt.columns('hist."Odd, ""name"""'),
          'snapshot_sk bigint not null, snapshot_period integer not null, desc integer, code character varying(3), '
          'mood text, word text, twice integer, doc json', 'columns are plain and nullable');
SELECT is((SELECT pg_collation_for(word) FROM hist."Odd, ""name""" LIMIT 1), '"C"', 'and keep their collation');

CREATE TABLE app.twin AS SELECT 1 AS id FROM generate_series(1, 2);
SELECT matches(rpt.snap('app.twin', 1), '-0 \+2');
DELETE FROM app.twin WHERE ctid = '(0,1)';
ALTER TABLE app.twin ADD PRIMARY KEY (id);
SELECT is(rpt.snap('app.twin', 1), 'hist.twin -1 +0 ~0 =1 ', 'a source gains its primary key');
CREATE TABLE app.twin_heir () INHERITS (app.twin);
INSERT INTO app.twin_heir VALUES (1);
SELECT is(rpt.snap('app.twin', 1), 'hist.twin -1 +2 ~0 =0 ', 'an inheritance child may repeat a key');

DELETE FROM app.sale;
SELECT throws_ok($$SELECT rpt.snap('app.sale', 1)$$, 'P0002');
SELECT lives_ok(format($$SELECT starload.snapshot('app.sale', 'hist', 1, %L)$$, name), 'allow_empty ' || name)
FROM unnest('{sale, app.sale, hist.sale, *}'::text[]) AS name;

CREATE TABLE app.clash (snapshot_period int);
SELECT matches(rpt.error_of('SELECT starload.snapshot(' || arguments || ')'), expected, arguments)
FROM (VALUES
    ($$'app.customer', 'hist', 1$$, '^55000 period 1 is closed'),
    ($$'app.sale, rpt.sale', 'hist'$$, '^42P07 (?=.*app.sale)(?=.*rpt.sale)'),
    ($$'app.sale', 'app'$$, '^22023 .*its own history table'),
    ($$'app.sale', 'rpt'$$, '^42P07 rpt.sale exists and is not a history table'),
    ($$'app.clash', 'hist'$$, '^42701 '),
    ($$'app.sale', 'a.b'$$, '^42602 '),
    ($$'app.sale', NULL$$, '^22004 ')
) AS cases (arguments, expected);

CREATE TABLE app.version (id int PRIMARY KEY, valid_from date, valid_to date, is_current bool, is_inferred bool);
INSERT INTO app.version VALUES (1, NULL, '2002-01-01', true, true);
SELECT is(rpt.snap('app.version', 1), 'hist.version -0 +1 ~0 =0 created table');
SELECT is(rpt.snap('app.version', 1), 'hist.version -0 +0 ~0 =1 ');
SELECT results_eq('SELECT id, valid_from, valid_to, is_current, is_inferred FROM hist.version', 'TABLE app.version',
    'the columns that a dimension maintains are ordinary in a history');

SELECT * FROM finish();
ROLLBACK;
