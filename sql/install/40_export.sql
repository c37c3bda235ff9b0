
CREATE FUNCTION export(
    source text,
    path text,
    max_rows bigint DEFAULT NULL,
    files int DEFAULT NULL,
    max_bytes bigint DEFAULT NULL,
    format text DEFAULT NULL,
    header bool DEFAULT true,
    delimiter text DEFAULT NULL,
    null_as text DEFAULT NULL,
    compression text DEFAULT NULL,
    checksum text DEFAULT 'crc32c',
    if_exists text DEFAULT 'error',
    jobs int DEFAULT NULL,
    server text DEFAULT NULL)
RETURNS TABLE (file_no int, file text, rows bigint, bytes bigint, digest text)
AS 'MODULE_PATHNAME', 'starload_export' LANGUAGE C ROWS 10;

COMMENT ON FUNCTION export IS
    'split a table or query into numbered files on the server, with a manifest';

CREATE PROCEDURE download(
    source text,
    name text,
    max_rows bigint DEFAULT NULL,
    files int DEFAULT NULL,
    max_bytes bigint DEFAULT NULL,
    format text DEFAULT NULL,
    header bool DEFAULT true,
    delimiter text DEFAULT NULL,
    null_as text DEFAULT NULL,
    compression text DEFAULT NULL,
    checksum text DEFAULT 'crc32c',
    jobs int DEFAULT NULL,
    server text DEFAULT NULL)
AS 'MODULE_PATHNAME', 'starload_download' LANGUAGE C;

COMMENT ON PROCEDURE download IS
    'send the files of an export to the client, as a tar stream in a COPY response';
