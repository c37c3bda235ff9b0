# Rows of a partition that is being detached do not satisfy a foreign key,
# though the load's snapshot is older than the detach.

setup
{
    CREATE TABLE parent (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE staying PARTITION OF parent FOR VALUES FROM (0) TO (10);
    CREATE TABLE leaving PARTITION OF parent FOR VALUES FROM (10) TO (20);
    INSERT INTO parent VALUES (1), (11);
    CREATE TABLE child (id int REFERENCES parent);
    CREATE FUNCTION load_after_pause(id int) RETURNS bigint LANGUAGE sql AS $$
        SELECT starload.load_fact('child', format('SELECT %s AS id FROM generate_series(1, 2000)', id)) IS NULL
        FROM pg_advisory_xact_lock_shared(1);
        SELECT count(*) FROM child
    $$;
}

teardown
{
    DROP FUNCTION load_after_pause;
    DROP TABLE child, parent, leaving;
}

# The detach stays pending for as long as this session has its lock.
session reader
step hold { BEGIN; LOCK ONLY parent IN ACCESS SHARE MODE; SELECT count(*) FROM pg_advisory_lock(1); }
step resume { SELECT pg_advisory_unlock(1); }
step release { COMMIT; }

session ddl
step detach { ALTER TABLE parent DETACH PARTITION leaving CONCURRENTLY; }

session loader
step repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step load { SELECT load_after_pause(11); }
step load_valid { SELECT load_after_pause(1); }
step finish { COMMIT; }

permutation hold load detach resume release(load)
permutation hold resume repeatable detach load finish release
permutation hold resume repeatable detach load_valid finish release
