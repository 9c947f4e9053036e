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

CREATE FUNCTION warehouse_catalog.check_restored_row() RETURNS trigger
    AS 'MODULE_PATHNAME', 'warehouse_check_restored_row' LANGUAGE c;
REVOKE ALL ON FUNCTION warehouse_catalog.check_restored_row() FROM PUBLIC;
COMMENT ON FUNCTION warehouse_catalog.check_restored_row() IS
    'admits a catalog row only from the owner of its table';

-- The table's first column is "target table_id", and leads its primary key.
-- Everyone may insert, because a restore need not run as a superuser.
CREATE PROCEDURE warehouse_catalog.register_table(catalog_table regclass)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE pg_catalog.format('CREATE TRIGGER check_owner BEFORE INSERT ON %s FOR EACH ROW '
                              'EXECUTE FUNCTION warehouse_catalog.check_restored_row()', catalog_table);
    EXECUTE pg_catalog.format('ALTER TABLE %s ENABLE ALWAYS TRIGGER check_owner', catalog_table);
    EXECUTE pg_catalog.format('GRANT SELECT, INSERT ON %s TO PUBLIC', catalog_table);
    PERFORM pg_extension_config_dump(catalog_table,
        'WHERE target::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_class)');
END
$$;
REVOKE ALL ON PROCEDURE warehouse_catalog.register_table(regclass) FROM PUBLIC;
COMMENT ON PROCEDURE warehouse_catalog.register_table(regclass) IS
    'prepares a catalog table for dump and restore';

CREATE FUNCTION warehouse_forget(target regclass, check_name text DEFAULT NULL) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_forget(regclass, text) IS
    'removes the definitions and ledger of a table, or one of its checks, and keeps its rows';

CREATE FUNCTION warehouse_catalog.forget_dropped() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'warehouse_forget_dropped' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.forget_dropped() IS 'forgets tables as they are dropped';
CREATE EVENT TRIGGER warehouse_forget_dropped ON sql_drop
    EXECUTE FUNCTION warehouse_catalog.forget_dropped();
ALTER EVENT TRIGGER warehouse_forget_dropped ENABLE ALWAYS;

