-- Loads into tables with what PostgreSQL 18 adds, in bulk and by INSERT.
BEGIN;
SELECT no_plan();
SELECT current_setting('server_version_num')::int >= 180000 AS supported \gset
\if :supported
\ir ../fixtures/keys.sql
\ir ../fixtures/safety_loads_18.sql
DROP TABLE stg, item, sale, loose, lease, stay, required;
SET LOCAL starload.bulk = off;
\ir ../fixtures/safety_loads_18.sql
\else
SELECT skip('needs PostgreSQL 18', 1);
\endif
SELECT * FROM finish();
ROLLBACK;
