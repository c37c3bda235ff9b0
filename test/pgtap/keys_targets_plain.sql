-- Constraints, partitions, triggers and rules with starload.bulk off.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();
SET LOCAL starload.bulk = off;
\ir ../fixtures/keys_targets.sql
SELECT * FROM finish();
ROLLBACK;
