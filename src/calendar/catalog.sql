CREATE FUNCTION warehouse_catalog.calendar_owner_recv(internal) RETURNS warehouse_catalog.calendar_owner
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
CREATE FUNCTION warehouse_catalog.calendar_owner_send(warehouse_catalog.calendar_owner) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION warehouse_catalog.calendar_owner_recv IS 'I/O';
COMMENT ON FUNCTION warehouse_catalog.calendar_owner_send IS 'I/O';
ALTER TYPE warehouse_catalog.calendar_owner
    SET (RECEIVE = warehouse_catalog.calendar_owner_recv, SEND = warehouse_catalog.calendar_owner_send);

CREATE FUNCTION warehouse_catalog.calendar_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE c STRICT;
COMMENT ON FUNCTION warehouse_catalog.calendar_support IS
    'refuses a query that Citus workers would answer from outdated calendars';

CREATE FUNCTION warehouse_catalog.calendar_rows_changing() RETURNS trigger
    AS 'MODULE_PATHNAME' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.calendar_rows_changing IS
    'lets only administrators write calendar rows directly, and announces the change';

-- INSERT is granted for pg_restore; the trigger decides who may use it.
DO $$
DECLARE
    stored regclass;
BEGIN
    FOREACH stored IN ARRAY '{warehouse_catalog.calendar_definitions,
                              warehouse_catalog.calendar_amendments,
                              warehouse_catalog.fiscal_definitions}'::regclass[] LOOP
        EXECUTE pg_catalog.format('
            CREATE TRIGGER changing BEFORE INSERT OR UPDATE OR DELETE ON %1$s
                FOR EACH ROW EXECUTE FUNCTION warehouse_catalog.calendar_rows_changing();
            CREATE TRIGGER emptying BEFORE TRUNCATE ON %1$s
                EXECUTE FUNCTION warehouse_catalog.calendar_rows_changing();
            ALTER TABLE %1$s ENABLE ALWAYS TRIGGER changing, ENABLE ALWAYS TRIGGER emptying;
            GRANT SELECT, INSERT ON %1$s TO PUBLIC', stored);
        PERFORM pg_catalog.pg_extension_config_dump(stored, '');
    END LOOP;
END
$$;

CREATE FUNCTION warehouse_catalog.calendar_list(
    OUT name text, OUT base text, OUT weekend integer[], OUT first_day date, OUT last_day date,
    OUT built_in boolean, OUT owner text) RETURNS SETOF record
    AS 'MODULE_PATHNAME' LANGUAGE c STABLE PARALLEL SAFE ROWS 1000;
COMMENT ON FUNCTION warehouse_catalog.calendar_list IS 'the rows of warehouse_catalog.calendars';

CREATE VIEW warehouse_catalog.calendars AS
    SELECT * FROM warehouse_catalog.calendar_list() ORDER BY name COLLATE "C";
COMMENT ON VIEW warehouse_catalog.calendars IS 'every holiday calendar, and the days it knows';
GRANT SELECT ON warehouse_catalog.calendars TO PUBLIC;
