-- An error shows a key's values only to a role that could select them.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

CREATE ROLE fkey_user;
CREATE SCHEMA s AUTHORIZATION fkey_user;
SET ROLE fkey_user;
CREATE TABLE s.parent (code text PRIMARY KEY, quarter int);
CREATE TABLE s.child (code text REFERENCES s.parent);
INSERT INTO s.parent VALUES ('secret', 1);
INSERT INTO s.child VALUES ('secret');

CREATE FUNCTION s.detail(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE statement;
    RETURN NULL;
EXCEPTION WHEN foreign_key_violation THEN
    GET STACKED DIAGNOSTICS result = PG_EXCEPTION_DETAIL;
    RETURN result;
END $$;

PREPARE clear AS SELECT starload.clear_period('s.parent', 'quarter', 1);
PREPARE load AS SELECT starload.load_fact('s.child', 'SELECT ''absent'' AS code FROM generate_series(1, 2000)');

SELECT matches(s.detail('EXECUTE clear'), '^Key \(code\)=\(secret\) is still referenced', 'a parent''s key is shown');
SELECT matches(s.detail('EXECUTE load'), '^Key \(code\)=\(absent\) is not present', 'a child''s key is shown');

ALTER TABLE s.parent ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY all_rows ON s.parent USING (true);
SELECT matches(s.detail('EXECUTE clear'), '^Key is still referenced', 'row security hides a parent''s key');

RESET ROLE;
SELECT finish();
ROLLBACK;
