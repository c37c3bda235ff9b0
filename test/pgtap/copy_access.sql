-- A copy shows nobody more than its source does.
BEGIN;
SET client_min_messages = warning;
\ir ../fixtures/copy.sql
SELECT no_plan();

CREATE ROLE access_owner;
CREATE ROLE access_other;
CREATE ROLE access_reader IN ROLE pg_read_all_data;
CREATE SCHEMA s AUTHORIZATION access_owner;

CREATE FUNCTION pg_temp.security(name regclass) RETURNS text LANGUAGE sql
RETURN (SELECT concat_ws(' ', relowner::regrole, CASE WHEN relrowsecurity THEN 'on' END,
                         CASE WHEN relforcerowsecurity THEN 'forced' END) FROM pg_class WHERE oid = name);

SET ROLE access_owner;
CREATE TABLE s.pay (id serial, who text, salary int) PARTITION BY LIST (who);
CREATE TABLE s.pay_rest PARTITION OF s.pay DEFAULT;
INSERT INTO s.pay (who, salary) VALUES ('access_reader', 1), ('ceo', 999);
ALTER TABLE s.pay ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON s.pay USING (who = current_user);
CREATE TABLE s.note (id serial, body text);
RESET ROLE;

-- Row security
SELECT is(pg_temp.differences($$ 's.pay', 'm' $$), '{}');
SELECT is(pg_temp.security('m.pay'), 'access_owner on forced');
SET ROLE access_reader;
SELECT is_empty('TABLE m.pay UNION ALL TABLE m.pay_rest', 'neither the copy nor its partition shows a row');
RESET ROLE;
SELECT starload.copy_tables('s.pay', 'o', owner => 'Access_Other');
SELECT is(pg_temp.security('o.pay'), 'access_other on', 'another owner is not forced');
SELECT ok(EXISTS (SELECT FROM starload.ddl('s.pay', 'x')
                  WHERE statement LIKE 'ALTER TABLE ONLY x.pay ENABLE ROW LEVEL SECURITY, FORCE%'), 'ddl shows it');
SELECT throws_ok($$ SELECT starload.copy_tables('s.pay', 'x', owner => 'nobody_at_all') $$, '42704');
CREATE TABLE public.pay (LIKE s.pay);
SELECT starload.copy_tables('s.pay', 'public', if_exists => 'reload');
SELECT is(pg_temp.security('public.pay'), current_user || ' on', 'a reload turns it on');

-- replace keeps the owner, grants and row security.
SELECT starload.copy_tables('s.note', 'm');
ALTER TABLE m.note OWNER TO access_other, ENABLE ROW LEVEL SECURITY;
GRANT SELECT (id), INSERT ON m.note TO access_owner WITH GRANT OPTION;
GRANT USAGE ON m.note_id_seq TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA m GRANT SELECT ON TABLES TO access_reader;
SELECT starload.copy_tables('s.note', 'm', if_exists => 'replace');
SELECT is(pg_temp.security('m.note'), 'access_other on');
SELECT set_eq($$ SELECT concat_ws(' ', attname, grantee::regrole, privilege_type, is_grantable)
                 FROM (SELECT NULL, relacl FROM pg_class WHERE oid IN ('m.note'::regclass, 'm.note_id_seq'::regclass)
                       UNION ALL SELECT attname, attacl FROM pg_attribute WHERE attrelid = 'm.note'::regclass) AS a (attname, acl),
                      aclexplode(acl) WHERE grantee <> 'access_other'::regrole $$,
              ARRAY['access_owner INSERT t', 'id access_owner SELECT t', '- USAGE f'], 'and no default privilege');

CREATE POLICY p ON m.note USING (true);
CREATE TRIGGER t BEFORE UPDATE ON m.note FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE RULE r AS ON DELETE TO m.note DO INSTEAD NOTHING;
SET client_min_messages = error;
CREATE PUBLICATION access_feed FOR TABLE m.note;
SELECT matches(pg_temp.detail($$ 's.note', 'm', if_exists => 'replace' $$),
               '^policy p .*\npublication of .*\nrule r .*\ntrigger t .* would be lost$', 'it refuses to lose these');

-- A superuser's filter or mask runs none of the owner's functions as the superuser.
SET ROLE access_owner;
CREATE FUNCTION s.trap(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
    AS $$ BEGIN ASSERT current_user = 'access_owner'; RETURN n; END $$;
CREATE TABLE s.bait (n int PRIMARY KEY, up int REFERENCES s.bait);
CREATE INDEX ON s.bait ((n + s.trap(1)));
INSERT INTO s.bait VALUES (1, NULL), (2, 1);
-- Empty the cache of the folded expression.
ALTER INDEX s.bait_expr_idx SET (fillfactor = 80);
RESET ROLE;
SELECT is(pg_temp.copied($$ 's.bait', 'm', filter => 'n = 2 AND current_user = session_user' $$), 'bait 2+1');
ALTER INDEX s.bait_expr_idx SET (fillfactor = 70);
SELECT is(pg_temp.copied($$ 's.bait', 'o', mask => '{"bait": {"up": null}}' $$), 'bait 2');

ALTER TABLE m.bait OWNER TO CURRENT_USER;
SELECT is(pg_temp.detail($$ 's.bait', 'm', if_exists => 'replace' $$), 'It is in: table s.bait of role access_owner.',
          'nor does replace leave them to one');

-- Any role may give its copy to one of its groups.
GRANT access_other TO access_owner;
DO $$ BEGIN EXECUTE format('GRANT CREATE ON DATABASE %I TO access_owner', current_database()); END $$;
SET ROLE access_owner;
SELECT starload.copy_tables('s.note', 'shared', owner => 'access_other');
SELECT table_owner_is('shared', 'note', 'access_other', 'a group owns the copy');
SELECT throws_ok($$ SELECT starload.copy_tables('s.note', 'x', owner => 'access_reader') $$, '42501');
RESET ROLE;

-- A partition can have row security while its table has none.
CREATE TABLE s.memo (k int) PARTITION BY LIST (k);
CREATE TABLE s.memo_open PARTITION OF s.memo DEFAULT;
CREATE TABLE s.memo_secret PARTITION OF s.memo FOR VALUES IN (1);
SELECT starload.copy_tables('s.memo', 'm');
ALTER TABLE s.memo_secret ENABLE ROW LEVEL SECURITY;
SELECT starload.copy_tables('s.memo', 'm', if_exists => 'reload');
SELECT results_eq($$ SELECT relname::text COLLATE "default" FROM pg_partition_tree('m.memo') JOIN pg_class ON oid = relid
                     WHERE relrowsecurity $$, ARRAY['memo_secret'], 'a reload turns it on for that partition');

ALTER TABLE s.memo ENABLE ROW LEVEL SECURITY;
SELECT starload.copy_tables('s.memo', 'm', if_exists => 'reload');
ALTER TABLE s.memo FORCE ROW LEVEL SECURITY;
SELECT starload.copy_tables('s.memo', 'm', if_exists => 'reload');
SELECT is(pg_temp.security(relid), current_user || ' on forced', 'a reload follows a later FORCE in ' || relid)
FROM pg_partition_tree('m.memo');

-- A table that has row security of its own gains partitions.
CREATE SCHEMA grown;
CREATE TABLE s.fee (period int, amount int) PARTITION BY LIST (period);
SELECT starload.copy_tables('s.fee', 'grown');
ALTER TABLE grown.fee ENABLE ROW LEVEL SECURITY;
ALTER DEFAULT PRIVILEGES IN SCHEMA grown GRANT SELECT ON TABLES TO access_reader;
CREATE TABLE s.fee_1 PARTITION OF s.fee FOR VALUES IN (1);
SELECT starload.copy_tables('s.fee', 'grown', if_exists => 'replace');
SELECT is_empty($$ SELECT 1 FROM pg_class, aclexplode(relacl) WHERE oid = 'grown.fee_1'::regclass AND grantee <> relowner $$,
                'replace adds no grant through a new partition');
CREATE TABLE s.fee_2 PARTITION OF s.fee FOR VALUES IN (2);
SELECT starload.copy_tables('s.fee', 'grown', if_exists => 'reload');
SELECT starload.refresh_period('{"grown.fee": "SELECT 10 AS amount"}', 'period', 3);
SELECT is((SELECT count(*) FROM pg_partition_tree('grown.fee') JOIN pg_class ON oid = relid WHERE isleaf AND relrowsecurity),
          3::int8, 'a partition from replace, reload or a refresh has row security too');

SELECT * FROM finish();
ROLLBACK;
