CREATE FUNCTION warehouse_catalog.table_id_recv(internal) RETURNS warehouse_catalog.table_id
    AS 'MODULE_PATHNAME', 'warehouse_table_id_recv' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.table_id_send(warehouse_catalog.table_id) RETURNS bytea
    AS 'MODULE_PATHNAME', 'warehouse_table_id_send' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.table_id_recv(internal) IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.table_id_send(warehouse_catalog.table_id) IS 'I/O';
ALTER TYPE warehouse_catalog.table_id
    SET (RECEIVE = warehouse_catalog.table_id_recv, SEND = warehouse_catalog.table_id_send);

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
    EXECUTE pg_catalog.format('CREATE OR REPLACE TRIGGER check_owner BEFORE INSERT ON %s FOR EACH ROW '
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
CREATE FUNCTION warehouse_catalog.follow_topic_owner() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'warehouse_follow_topic_owner' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.follow_topic_owner() IS
    'hands the private table of a topic or an upsert to its new owner';
CREATE EVENT TRIGGER warehouse_follow_topic_owner ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
    EXECUTE FUNCTION warehouse_catalog.follow_topic_owner();
