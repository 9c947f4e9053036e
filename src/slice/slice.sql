CREATE TABLE warehouse_catalog.source_settings (
    target warehouse_catalog.table_id,
    role text COLLATE "C",  -- whose tables they hold for; '' if the source's owner set them for all
    past text NOT NULL CHECK (past IN ('careful', 'follow', 'freeze')),
    watch_days integer CHECK (watch_days BETWEEN 0 AND 36525),
    inherited boolean NOT NULL, -- a table model took them from its sources
    PRIMARY KEY (target, role)
);
CALL warehouse_catalog.register_table('warehouse_catalog.source_settings');
COMMENT ON TABLE warehouse_catalog.source_settings IS 'the arguments of source_define';

CREATE FUNCTION source_define(source regclass, past text DEFAULT 'careful', watch_days integer DEFAULT NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'warehouse_source_define' LANGUAGE c;
COMMENT ON FUNCTION source_define(regclass, text, integer) IS
    'says what it means when an old day of a source changes';

CREATE TABLE warehouse_catalog.receipts (
    target warehouse_catalog.table_id, -- the reader
    input text COLLATE "C",            -- the name of the table that it read; '' for itself
    day_column text COLLATE "C",       -- '' for none
    end_column text COLLATE "C",
    part integer,                      -- 0 is a header, and each later one holds a few days
    contents bytea NOT NULL,
    PRIMARY KEY (target, input, day_column, end_column, part)
);
CALL warehouse_catalog.register_table('warehouse_catalog.receipts');
COMMENT ON TABLE warehouse_catalog.receipts IS 'what each table has read of each day of its inputs';

CREATE FUNCTION warehouse_catalog.slices(
    source regclass, day_column text DEFAULT NULL, columns text[] DEFAULT NULL,
    first_day date DEFAULT NULL, last_day date DEFAULT NULL)
    RETURNS TABLE (day date, row_count bigint, fingerprint uuid)
    AS 'MODULE_PATHNAME', 'warehouse_slices' LANGUAGE c;
COMMENT ON FUNCTION warehouse_catalog.slices(regclass, text, text[], date, date) IS
    'the count and fingerprint of each day of a table, as a run finds them';
