
CREATE FUNCTION import(
    target text,
    path text,
    if_exists text DEFAULT 'error',
    columns strict_json DEFAULT NULL,
    parse strict_json DEFAULT NULL,
    rejects regclass DEFAULT NULL,
    max_rejects bigint DEFAULT NULL,
    jobs int DEFAULT NULL,
    dry_run bool DEFAULT false)
RETURNS TABLE (file_no int, file text, rows bigint, rejected bigint, bytes bigint)
AS 'MODULE_PATHNAME', 'starload_import' LANGUAGE C ROWS 10;

COMMENT ON FUNCTION import IS 'load files on the server into a table, as they are';

CREATE FUNCTION read_file(path text, parse strict_json DEFAULT NULL)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'starload_read_file' LANGUAGE C;

COMMENT ON FUNCTION read_file IS 'the rows of files on the server, with the names and types that the query gives';
