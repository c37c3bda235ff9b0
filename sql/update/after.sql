
-- Give each replaced function's owner and privileges to its successor.
--
-- GRANT and REVOKE would not do.  In an extension's script their result is
-- recorded as the extension's own, and pg_dump then leaves it out.

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    this_database CONSTANT oid := (SELECT oid FROM pg_database WHERE datname = current_database());
    old record;
BEGIN
    FOR old IN
        SELECT p.oid, p.tableoid AS catalog, p.proowner, p.proacl, successor.oid AS successor
        FROM pg_extension AS e
        JOIN pg_depend AS d ON d.refobjid = e.oid AND d.deptype = 'e'
        JOIN pg_proc AS successor ON successor.tableoid = d.classid AND successor.oid = d.objid
        JOIN pg_proc AS p ON p.pronamespace = e.extnamespace AND p.proname = successor.proname || ' (replaced)'
        WHERE e.extname = 'pg_starload'
    LOOP
        UPDATE pg_proc SET proowner = old.proowner, proacl = old.proacl WHERE oid = old.successor;

        -- These rows keep the owner and the grantees from being dropped.
        DELETE FROM pg_shdepend WHERE dbid = this_database AND classid = old.catalog AND objid = old.successor;
        UPDATE pg_shdepend SET objid = old.successor
        WHERE dbid = this_database AND classid = old.catalog AND objid = old.oid;

        EXECUTE format('ALTER EXTENSION pg_starload DROP ROUTINE %1$s; DROP ROUTINE %1$s', old.oid::regprocedure);
    END LOOP;
END
$$;
