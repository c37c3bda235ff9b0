# A copy reads under one snapshot, and copies to one table queue.

setup
{
    CREATE SCHEMA src;
    CREATE SCHEMA dst;
    CREATE TABLE src.parent (id int PRIMARY KEY);
    CREATE TABLE src.child (parent int REFERENCES src.parent);
    CREATE VIEW src.member AS SELECT parent AS sk, parent AS id FROM src.child;
    INSERT INTO src.parent VALUES (1);
    INSERT INTO src.child VALUES (1);
    CREATE FUNCTION src.pause(n int) RETURNS int LANGUAGE sql
        AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT n';
}

teardown
{
    SET client_min_messages = warning;
    DROP SCHEMA src, dst CASCADE;
}

session a
step a_begin { BEGIN; }
step a_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step a_copy { SELECT target_table, rows FROM starload.copy_tables('src.child', 'dst', if_exists => 'replace'); }
step a_slow_copy
{
    SELECT target_table, rows
    FROM starload.copy_tables('src.child', 'dst',
        mask => jsonb_build_object('src.parent', jsonb_build_object('id', 'src.pause(id)'),
                                   'src.child', jsonb_build_object('parent', 'parent')));
}
step a_subset
{
    SELECT target_table, rows
    FROM starload.copy_tables('src.parent', 'dst', 'children', filter => 'id = 1', dry_run => true);
}
step a_lookup
{
    CREATE TABLE dst.fact (sk int);
    SELECT inserted, missing FROM starload.load_fact('dst.fact', 'SELECT 1 AS id', on_missing => 'null',
        lookups => jsonb_build_object('sk',
            jsonb_build_object('dimension', 'src.member', 'match', jsonb_build_object('id', 'id'))));
}
step a_commit { COMMIT; }

session b
step b_hold { SELECT count(*) FROM pg_advisory_lock(1); }
step b_insert { INSERT INTO src.parent VALUES (2); INSERT INTO src.child VALUES (2); }
step b_release { SELECT pg_advisory_unlock(1); }
step b_begin { BEGIN; }
step b_commit { COMMIT; }
step b_truncate { TRUNCATE src.child; INSERT INTO src.child VALUES (1); }
step b_copy { SELECT target_table, rows FROM starload.copy_tables('src.child', 'dst'); }
step b_replace { SELECT target_table, rows FROM starload.copy_tables('src.child', 'dst', if_exists => 'replace'); }

# Rows committed between the parent's read and the child's leave no orphan.
permutation b_hold a_slow_copy b_insert b_release

permutation a_begin a_copy b_copy a_commit
permutation a_copy a_begin a_copy b_replace a_commit

# An old snapshot would read a truncated table as empty.
permutation a_repeatable b_truncate a_copy a_commit
permutation a_repeatable b_truncate a_subset a_commit

# A lookup waits for the table behind a view, and sees its new rows.
permutation b_begin b_truncate a_lookup b_commit
