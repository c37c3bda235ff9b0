
CREATE FUNCTION load_order(tables text, follow text DEFAULT 'parents',
                           server text DEFAULT NULL, exclude text DEFAULT NULL,
                           links strict_json DEFAULT NULL)
RETURNS TABLE (step int, table_name text, level int, cycle int, depends_on text[])
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_load_order';

COMMENT ON FUNCTION load_order IS
    'list tables in foreign key order, parents first';

CREATE FUNCTION diagram(tables text, follow text DEFAULT 'parents',
                        format text DEFAULT 'mermaid', server text DEFAULT NULL,
                        exclude text DEFAULT NULL, links strict_json DEFAULT NULL)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_diagram';

COMMENT ON FUNCTION diagram IS
    'draw tables and their foreign keys for Mermaid or Graphviz';

CREATE FUNCTION ddl(tables text, target_schema text DEFAULT NULL,
                    follow text DEFAULT 'parents', with_drop bool DEFAULT false,
                    server text DEFAULT NULL, exclude text DEFAULT NULL,
                    links strict_json DEFAULT NULL)
RETURNS TABLE (step int, phase text, table_name text, statement text)
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_ddl';

COMMENT ON FUNCTION ddl IS
    'write the statements that create a copy of tables, in order';
