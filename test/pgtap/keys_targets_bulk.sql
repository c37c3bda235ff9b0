-- Constraints, partitions, triggers and rules with starload.bulk on.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();
SET LOCAL starload.bulk = on;
\ir ../fixtures/keys_targets.sql
SELECT * FROM finish();
ROLLBACK;
