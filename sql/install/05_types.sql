
-- The type of JSON arguments: jsonb, except that a repeated key is an error.

CREATE TYPE strict_json;

CREATE FUNCTION strict_json_in(cstring) RETURNS strict_json
AS 'MODULE_PATHNAME', 'starload_strict_json_in'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION strict_json_out(strict_json) RETURNS cstring
AS 'jsonb_out'
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION strict_json_recv(internal) RETURNS strict_json
AS 'MODULE_PATHNAME', 'starload_strict_json_recv'
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;

CREATE FUNCTION strict_json_send(strict_json) RETURNS bytea
AS 'jsonb_send'
LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;

CREATE TYPE strict_json (
    INPUT = strict_json_in, OUTPUT = strict_json_out,
    RECEIVE = strict_json_recv, SEND = strict_json_send, LIKE = pg_catalog.jsonb);

CREATE CAST (pg_catalog.jsonb AS strict_json) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (pg_catalog.json AS strict_json) WITH INOUT AS IMPLICIT;

COMMENT ON TYPE strict_json IS 'JSON in which no object repeats a key';
COMMENT ON FUNCTION strict_json_in IS 'I/O';
COMMENT ON FUNCTION strict_json_out IS 'I/O';
COMMENT ON FUNCTION strict_json_recv IS 'I/O';
COMMENT ON FUNCTION strict_json_send IS 'I/O';
