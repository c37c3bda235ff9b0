\echo Use "CREATE EXTENSION pg_starload" to load this file. \quit

-- Every function runs with the caller's rights, so any role may call them.
GRANT USAGE ON SCHEMA @extschema@ TO PUBLIC;
