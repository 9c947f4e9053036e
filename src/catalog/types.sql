-- Like regclass, except that a missing table reads as 0.
CREATE TYPE warehouse_catalog.table_id;
CREATE FUNCTION warehouse_catalog.table_id_in(cstring) RETURNS warehouse_catalog.table_id
    AS 'MODULE_PATHNAME', 'warehouse_table_id_in' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.table_id_out(warehouse_catalog.table_id) RETURNS cstring
    AS 'regclassout' LANGUAGE internal STABLE STRICT PARALLEL SAFE;
CREATE TYPE warehouse_catalog.table_id (
    INPUT = warehouse_catalog.table_id_in,
    OUTPUT = warehouse_catalog.table_id_out,
    LIKE = pg_catalog.oid,
    CATEGORY = 'N'
);
CREATE CAST (warehouse_catalog.table_id AS oid) WITHOUT FUNCTION AS IMPLICIT;
CREATE CAST (warehouse_catalog.table_id AS regclass) WITHOUT FUNCTION AS ASSIGNMENT;
CREATE CAST (regclass AS warehouse_catalog.table_id) WITHOUT FUNCTION AS ASSIGNMENT;
COMMENT ON TYPE warehouse_catalog.table_id IS 'a table, dumped by name';
COMMENT ON FUNCTION warehouse_catalog.table_id_in(cstring) IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.table_id_out(warehouse_catalog.table_id) IS 'I/O';
