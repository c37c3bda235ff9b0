-- A keyed refresh deletes every row that its source lacks, or fails.
BEGIN;
SELECT no_plan();

CREATE TABLE plain (quarter int, id int, note text);
CREATE TABLE parted (LIKE plain) PARTITION BY LIST (id);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE parted_rest PARTITION OF parted DEFAULT;
INSERT INTO plain VALUES (1, 1), (1, 2), (1, 3);
INSERT INTO parted SELECT * FROM plain;

CREATE FUNCTION keep_first(target text) RETURNS bigint LANGUAGE sql
RETURN (SELECT r.deleted FROM starload.refresh_period(
    jsonb_build_object(target, '{"source": "SELECT 1 AS id", "key": "id"}'::jsonb), 'quarter', 1) AS r);

-- The rule runs first, and gives one of the rows another TID.
CREATE RULE touch AS ON DELETE TO plain DO ALSO UPDATE plain SET note = 'seen' WHERE id = 2;
CREATE RULE touch AS ON DELETE TO parted DO ALSO UPDATE parted SET note = 'seen' WHERE id = 2;
SELECT throws_ok($$SELECT keep_first('plain')$$, '27000', NULL, 'a row that a rule moves');
SELECT throws_ok($$SELECT keep_first('parted')$$, '27000', NULL, 'in a partition too');
DROP RULE touch ON plain;
DROP RULE touch ON parted;

CREATE FUNCTION soft_delete() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %s SET note = ''deleted'' WHERE id = $1', TG_RELID::regclass) USING OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER soft BEFORE DELETE ON plain FOR EACH ROW EXECUTE FUNCTION soft_delete();
CREATE TRIGGER soft BEFORE DELETE ON parted_rest FOR EACH ROW EXECUTE FUNCTION soft_delete();
SELECT throws_ok($$SELECT keep_first('plain')$$, '27000', NULL, 'a trigger that updates in place of deleting');
SELECT throws_ok($$SELECT keep_first('parted')$$, '27000', NULL, 'on one partition');
SELECT throws_ok($$SELECT starload.clear_period('parted', 'quarter', 1)$$, '55000', NULL, 'or for a whole period');
DROP TRIGGER soft ON plain;
DROP TRIGGER soft ON parted_rest;

SELECT is(keep_first('plain'), 2::bigint);
SELECT is(keep_first('parted'), 2::bigint);
SELECT results_eq('SELECT id FROM parted', 'VALUES (1)', 'the same TID in another partition stays');

SELECT * FROM finish();
ROLLBACK;
