# Snapshots beside each other and beside changes to their source.

setup
{
    CREATE TABLE source (id int PRIMARY KEY);
    INSERT INTO source VALUES (1), (2);
}

teardown
{
    SET client_min_messages = warning;
    DROP TABLE source;
    DROP SCHEMA hist CASCADE;
}

session a
step a_begin { BEGIN; }
step a_snapshot { SELECT inserted, updated, unchanged, schema_changes FROM starload.snapshot('source', 'hist', 1); }
step a_add_column { ALTER TABLE source ADD extra int DEFAULT 7; }
step a_read { SELECT count(*) FROM hist.source; }
step a_commit { COMMIT; }

session b
step b_snapshot { SELECT inserted, updated, unchanged, schema_changes FROM starload.snapshot('source', 'hist', 1); }
step b_dry_run { SELECT updated, schema_changes FROM starload.snapshot('source', 'hist', 1, dry_run => true); }
step b_read { SELECT count(*) FROM hist.source; }

# Two first runs queue, though there is no table to lock.
permutation a_begin a_snapshot b_snapshot a_commit

permutation a_snapshot a_begin a_snapshot b_read a_commit
permutation a_snapshot a_begin a_add_column b_snapshot a_commit

# A dry run leaves readers alone, even when it reports a change.
permutation a_snapshot a_add_column a_begin a_read b_dry_run a_commit
