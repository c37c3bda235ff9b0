-- A foreign key that a copy marks valid has been checked, whatever its type.
BEGIN;
SET client_min_messages = warning;
SET min_parallel_index_scan_size = 0;
SELECT no_plan();
\ir ../fixtures/copy.sql

CREATE FUNCTION pg_temp.check_key(parent_type text, child_type text, present text[], absent text)
RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    name text := format('%s to %s, %s', child_type, parent_type, present);
BEGIN
    DROP SCHEMA IF EXISTS s, m CASCADE;
    EXECUTE format('CREATE SCHEMA s;
                    CREATE TABLE s.parent (k %1$s PRIMARY KEY);
                    CREATE TABLE s.child (k %2$s REFERENCES s.parent);
                    INSERT INTO s.parent SELECT unnest(%3$L::%1$s[]);
                    INSERT INTO s.child SELECT unnest(%3$L::%2$s[]) UNION ALL SELECT NULL',
                   parent_type, child_type, present);
    RETURN NEXT is(pg_temp.differences($a$ 's.child', 'm', jobs => 2 $a$), '{}', name);
    RETURN NEXT is(pg_temp.differences($a$ 's.child', 'm', if_exists => 'reload', filter => 'true' $a$), '{}', name);

    SET session_replication_role = replica;
    EXECUTE format('INSERT INTO s.child VALUES (%L)', absent);
    RESET session_replication_role;
    RETURN QUERY SELECT throws_ok(format($a$ SELECT starload.copy_tables('s.child', 'm', if_exists => %L) $a$, mode),
                                  '23503', NULL, format('%s: %s is missed by %s', name, absent, mode))
                 FROM unnest(ARRAY['replace', 'reload']) mode;
END $$;

SELECT pg_temp.check_key(parent_type, child_type, present::text[], absent)
FROM (VALUES ('int', 'int', '{-1,0,63,64,20090326}', '65'),
             ('int2', 'int8', '{-1024,1}', '65537'),
             ('int8', 'int2', '{1,2}', '-1025'),
             ('int8', 'int8', '{-9223372036854775808,9223372036854775807,1}', '2'),
             ('int', 'int', '{}', '0'),
             ('numeric', 'int', '{1,2}', '3'),
             ('char(4)', 'text', '{a,b}', 'c'),
             ('text', 'varchar', '{a,b}', 'a ')) AS v (parent_type, child_type, present, absent);

-- The constraints that a key gets for each partition must leave a later key its name.
CREATE TABLE s.parted (k int PRIMARY KEY) PARTITION BY LIST (k);
CREATE TABLE s.twice (k int REFERENCES s.parted,
                      CONSTRAINT twice_k_fkey1 FOREIGN KEY (k) REFERENCES s.parted,
                      CONSTRAINT twice_k_fkey_1 FOREIGN KEY (k) REFERENCES s.parted);
CREATE TABLE s.parted_1 PARTITION OF s.parted FOR VALUES IN (1);
SELECT is(pg_temp.differences($$ 's.twice', 'm' $$), '{}', 'several keys to one partitioned table');
SELECT set_eq($$ SELECT conname || contype::text FROM pg_constraint WHERE conrelid = 'm.twice'::regclass AND conparentid = 0 $$,
              ARRAY['twice_k_fkeyf', 'twice_k_fkey1f', 'twice_k_fkey_1f'], 'keep their names');

SELECT * FROM finish();
ROLLBACK;
