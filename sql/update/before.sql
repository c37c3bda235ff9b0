\echo Use "ALTER EXTENSION pg_starload UPDATE" to load this file. \quit

-- PostgreSQL cannot change a function's arguments or result columns in place.
-- The functions listed here step aside under another name, until the end of
-- this script has given their owners and privileges to their successors.  All
-- others are replaced in place, so the views and defaults that call them stay.

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    changed CONSTANT name[] := ARRAY[
        'load_order', 'diagram', 'ddl', 'copy_tables', 'load_dimension', 'load_fact',
        'clear_period', 'refresh_period', 'snapshot', 'export'];
    functions oid[];
    dependents text;
    old record;
BEGIN
    SELECT array_agg(p.oid) INTO functions
    FROM pg_proc AS p
    JOIN pg_depend AS d ON d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e'
    JOIN pg_extension AS e ON e.oid = d.refobjid
    WHERE e.extname = 'pg_starload' AND p.proname = ANY (changed);

    -- A view depends on a function through its rule, which users do not know by name.
    SELECT string_agg(DISTINCT format('%s depends on %s.',
               coalesce(pg_describe_object('pg_class'::regclass, r.ev_class, 0),
                        pg_describe_object(d.classid, d.objid, d.objsubid)),
               d.refobjid::regproc), E'\n') INTO dependents
    FROM pg_depend AS d
    LEFT JOIN pg_rewrite AS r ON r.tableoid = d.classid AND r.oid = d.objid AND r.rulename = '_RETURN'
    WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = ANY (functions);

    IF dependents IS NOT NULL THEN
        RAISE dependent_objects_still_exist USING
            MESSAGE = 'cannot update pg_starload because other objects depend on functions whose arguments change',
            DETAIL = dependents,
            HINT = 'In one transaction, drop these objects, update the extension, and create them again.';
    END IF;

    FOR old IN SELECT oid, proname FROM pg_proc WHERE oid = ANY (functions) LOOP
        EXECUTE format('ALTER ROUTINE %s RENAME TO %I', old.oid::regprocedure, old.proname || ' (replaced)');
    END LOOP;
END
$$;

SET LOCAL search_path = @extschema@, pg_temp;
