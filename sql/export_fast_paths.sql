-- Each fast path of exports and sequences runs, and starload.bulk turns it off.
BEGIN;
\set ECHO none
\i test/fixtures/export.sql
\set ECHO all
CREATE TABLE fast (id serial PRIMARY KEY, label text, list int[]);
INSERT INTO fast (label, list) VALUES ('a,b', '{1}');
SET LOCAL client_min_messages = debug1;

SELECT convert_from(pg_temp.exported('fast'), 'UTF8');
SELECT new_next FROM starload.reseed('fast', dry_run => true);

SET LOCAL starload.bulk = off;
SELECT convert_from(pg_temp.exported('fast'), 'UTF8');
SELECT new_next FROM starload.reseed('fast', dry_run => true);

RESET client_min_messages;
COPY (SELECT WHERE false) TO PROGRAM :'remove_dir';
ROLLBACK;
