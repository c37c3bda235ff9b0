
CREATE FUNCTION copy_tables(tables text, target_schema text DEFAULT NULL,
                            follow text DEFAULT 'parents', if_exists text DEFAULT 'error',
                            filter text DEFAULT NULL, whole text DEFAULT NULL,
                            mask strict_json DEFAULT NULL, server text DEFAULT NULL,
                            jobs int DEFAULT NULL, dry_run bool DEFAULT false,
                            exclude text DEFAULT NULL, links strict_json DEFAULT NULL,
                            unmasked text DEFAULT 'copy', triggers text DEFAULT NULL,
                            owner text DEFAULT NULL, allow_empty bool DEFAULT false)
RETURNS TABLE (step int, source_table text, target_table text, rows bigint, pulled_in bigint,
               elapsed interval)
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_copy_tables';

COMMENT ON FUNCTION copy_tables IS
    'copy tables and those that they reference, whole or in part, from this or another database';
