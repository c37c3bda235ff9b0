# A refresh beside readers, writers and other refreshes.

setup
{
    CREATE TABLE source AS SELECT generate_series(1, 3) AS id;
    CREATE TABLE member (sk serial PRIMARY KEY, quarter int, id int);
    CREATE TABLE note (sk int REFERENCES member ON DELETE CASCADE);
    CREATE TABLE parted (quarter int, id int, PRIMARY KEY (quarter, id)) PARTITION BY LIST (quarter);
    CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
    CREATE TABLE parted_2 PARTITION OF parted FOR VALUES IN (2);
    INSERT INTO member (quarter, id) VALUES (1, 1), (1, 2);
    INSERT INTO parted VALUES (1, 1);

    CREATE FUNCTION refresh(target text, key text, quarter int)
    RETURNS TABLE (deleted bigint, inserted bigint, unchanged bigint, next_key bigint) LANGUAGE sql AS $$
        SELECT deleted, inserted, unchanged, next_key
        FROM starload.refresh_period(
            jsonb_build_object(target, jsonb_build_object('source', 'source', 'key', key)), 'quarter', quarter)
    $$;
}

teardown
{
    DROP TABLE source, member, note, parted;
    DROP FUNCTION refresh;
}

session a
setup { BEGIN; }
step a_refresh { SELECT * FROM refresh('member', NULL, 1); }
step a_next_quarter { SELECT * FROM refresh('member', NULL, 2); }
step a_grow { INSERT INTO source SELECT generate_series(4, 5000); }
step a_empty_partition { SELECT * FROM refresh('parted', NULL, 2); }
step a_new_partition { SELECT * FROM refresh('parted', NULL, 3); }
step a_two_sources
{
    SELECT table_name, inserted FROM starload.refresh_period(
        jsonb_build_object('member', 'SELECT source.* FROM source, pg_advisory_xact_lock(1)', 'parted', 'source'),
        'quarter', 2);
}
step a_commit { COMMIT; }

session b
step b_begin { BEGIN; }
step b_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM source; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM source; }
step b_impatient { SET lock_timeout = '10ms'; }
step b_patient { RESET lock_timeout; }
step b_refresh { SELECT * FROM refresh('member', NULL, 1); }
step b_next_quarter { SELECT * FROM refresh('member', NULL, 2); }
step b_keyed { SELECT * FROM refresh('member', 'id', 2); }
step b_read { SELECT count(*), max(sk) FROM member; }
step b_read_parted { SELECT count(*) FROM parted; }
step b_note { INSERT INTO note VALUES (2); }
step b_grow { INSERT INTO source SELECT 4 FROM pg_advisory_xact_lock(1); }
step b_commit { COMMIT; }

# A reader sees the old rows or the new, and neither waits for the other.
permutation a_refresh b_read a_commit b_read
permutation b_begin b_read_parted a_grow a_empty_partition a_new_partition b_read_parted a_commit b_read_parted b_commit
permutation a_grow a_empty_partition a_new_partition b_read_parted a_commit

# Refreshes queue, and the second sees what the first did.
permutation a_refresh b_refresh a_commit b_read
permutation a_next_quarter b_keyed a_commit b_read
permutation a_next_quarter b_refresh a_commit
permutation b_impatient a_refresh b_refresh(*) b_patient a_commit

# The second source is read as it was when the first was.
permutation b_begin b_grow a_two_sources b_commit a_commit

# An older snapshot must not double the period.
permutation b_repeatable a_next_quarter a_commit b_next_quarter b_commit b_read
permutation b_serializable a_next_quarter a_commit b_keyed b_commit b_read
permutation b_repeatable a_refresh a_commit b_refresh b_commit b_read

# A row from outside is neither deleted nor pointed at another member.
permutation b_begin b_note a_refresh b_commit a_commit
permutation a_refresh b_note a_commit
