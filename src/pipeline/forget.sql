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
